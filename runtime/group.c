#include "runtime/group.h"

#include "runtime/backlog.h"
#include "runtime/host.h"
#include "runtime/task.h"

enum {
    BUCKET_BITS = 14,
    WORKERS_PER_WORD = 64
};

struct group_tie {
    struct tie tie;
    struct group *group;
    uint32_t index;
};

struct bucket {
    uint64_t key; /* Its number plus one. */
    uint64_t group_count;
};

static size_t words_for(uint32_t workers)
{
    return howmany(workers, WORKERS_PER_WORD);
}

_Atomic uint64_t *trp__group_bitmap_create(uint32_t workers)
{
    return must(calloc(words_for(workers) << BUCKET_BITS, sizeof(uint64_t)));
}

static uint64_t bucket_of(uint64_t key)
{
    return XXH3_64bits(&key, sizeof key) >> (64 - BUCKET_BITS);
}

static _Atomic uint64_t *bits_of(const struct host *host, uint64_t key)
{
    return &host->group_bitmap[bucket_of(key) * words_for(host->options.workers)];
}

/* Relaxed: a sender can know of a join only by mail, which orders the two. */
static void count_group(struct runtime *runtime, uint64_t key, int change)
{
    struct table *buckets = &runtime->groups.buckets;
    struct bucket *bucket = table_find(buckets, bucket_of(key) + 1, sizeof *bucket)
                                ?: trp__table_add(buckets, bucket_of(key) + 1, sizeof *bucket);
    bool had_any = bucket->group_count;
    bucket->group_count += (uint64_t)change;
    uint32_t worker = runtime->worker.index;
    if (!had_any || !bucket->group_count)
        atomic_fetch_xor_explicit(&bits_of(runtime->host, key)[worker / WORKERS_PER_WORD],
                                  UINT64_C(1) << worker % WORKERS_PER_WORD, memory_order_relaxed);
    if (!bucket->group_count)
        trp__table_remove(buckets, bucket, sizeof *bucket);
}

static void move_member(struct group *group, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    group->members[to] = group->members[from];
    group->members[to].membership->index = to;
}

static void leave(struct runtime *runtime, struct tie *tie)
{
    struct groups *groups = &runtime->groups;
    struct group_tie *membership = container_of(tie, struct group_tie, tie);
    struct group *group = membership->group;
    uint32_t hole = membership->index;
    if (group == groups->walked && hole < groups->unvisited) {
        move_member(group, --groups->unvisited, hole);
        hole = groups->unvisited;
    }
    move_member(group, --group->count, hole);
    tie_undo(tie);
    free(membership);
    if (group->count)
        return;

    table_drop(&groups->by_key, group->key);
    count_group(runtime, group->key, -1);
    if (group == groups->walked) {
        static struct group finished;
        groups->walked = &finished; /* So that the delivery ends, rather than begins again. */
    }
    free(group->members);
    free(group);
}

/* It looks from both ends at once, since an actor may have many ties, or a group many members. */
static struct tie *membership_in(const struct entity *actor, trp_group key)
{
    const struct group *group = table_get(&runtime_here()->groups.by_key, key.key);
    struct tie *tie = actor->ties;
    for (uint32_t i = 0; group && i < group->count && tie; i++, tie = tie->next) {
        if (group->members[i].actor == actor)
            return &group->members[i].membership->tie;
        if (tie->sever == leave && container_of(tie, struct group_tie, tie)->group == group)
            return tie;
    }
    return nullptr;
}

bool trp__group_has(uint64_t group, const struct entity *actor)
{
    return membership_in(actor, (trp_group){group});
}

trp_status trp_group_join(void *data, trp_group key)
{
    struct runtime *runtime = runtime_here();
    struct entity *actor = entity_of(data);
    if (!key.key || (actor->state & (ENTITY_ACTOR | ENTITY_GONE)) != ENTITY_ACTOR)
        return TRP_INVALID_ARGUMENT;
    if (membership_in(actor, key))
        return TRP_OK;
    if (actor->state & ENTITY_SEALED)
        return TRP_CANCELLED;

    struct group *group = table_get(&runtime->groups.by_key, key.key);
    if (!group) {
        group = must(calloc(1, sizeof *group));
        group->key = key.key;
        table_put(&runtime->groups.by_key, key.key, group);
        count_group(runtime, key.key, 1);
    }
    struct group_tie *membership = must(malloc(sizeof *membership));
    membership->group = group;
    membership->index = group->count;
    tie_to(actor, &membership->tie, leave);
    group->members = array_make_room(group->members, group->count, sizeof *group->members);
    group->members[group->count++] =
        (struct member_slot){actor, membership, runtime->groups.sent_here};
    return TRP_OK;
}

void trp_group_leave(void *actor, trp_group group)
{
    struct tie *tie = membership_in(entity_of(actor), group);
    if (!tie)
        return;
    leave(runtime_here(), tie);
    trp__backlog_admit_group(runtime_here(), entity_of(actor), group.key);
}

uint64_t *trp__groups_of(const struct entity *actor, size_t *count)
{
    *count = 0;
    for (struct tie *tie = actor->ties; (tie = tie_of_kind(tie, leave)); tie = tie->next)
        ++*count;
    uint64_t *keys = *count ? trp_alloc(*count * sizeof *keys) : nullptr, *key = keys;
    for (struct tie *tie = actor->ties; key && (tie = tie_of_kind(tie, leave)); tie = tie->next)
        *key++ = container_of(tie, struct group_tie, tie)->group->key;
    return keys;
}

trp_group trp_group_named(const char *name)
{
    return (trp_group){XXH3_64bits(name, strlen(name)) | 1};
}

static bool is_closed_to(struct peer *peer, trp_group group)
{
    return peer_refuses(peer, group.key) || !peer_window_open(peer);
}

/* Which workers of other nodes have members is not known here. One gets nothing until it has been
 * heard from: its rounds would miss that mail, and an actor that moves there could have it twice.
 */
static struct peer *next_listener(const struct post *post, struct peer *peer)
{
    while (post->far && (peer = trp__post_next_far(post, peer)) && !peer->group_mark)
        continue;
    return peer;
}

static bool has_greetings_from_all_workers(const struct far_node *far)
{
    uint32_t listener_count = 0;
    while (listener_count < far->count && far->peers[listener_count].group_mark)
        listener_count++;
    return far->count && listener_count == far->count;
}

/* Whether the nodes that a send cannot reach have members is not known, so it counts as lost. */
static void count_if_incomplete(struct runtime *runtime, uint16_t opcode)
{
    const struct roster *roster = runtime->roster;
    for (uint32_t node = 0; node < runtime->host->options.node_count; node++) {
        if (node == runtime->host->options.node ||
            (roster->serial && (!roster->members[node] || roster->is_joining[node])) ||
            has_greetings_from_all_workers(&runtime->worker.post.far[node]))
            continue;
        runtime->undelivered++;
        trp__worker_warn(&runtime->worker, &runtime->undelivered_log,
                         "%s was not delivered to any group members on node number %u: it is out "
                         "of reach",
                         trp__registry_message_name(runtime->registry, opcode), node);
        return;
    }
}

trp_status trp__group_send(trp_group group, const trp_message_type *type, const void *message)
{
    struct runtime *runtime = runtime_here();
    struct post *post = &runtime->worker.post;
    struct envelope envelope =
        mail_addressed(task_sender(runtime), (trp__address){.instance.handle = group.key},
                       type->opcode, type->measure(message));
    envelope.flags |= MAIL_TO_GROUP;
    envelope.call = ++runtime->serial;
    if (!group.key)
        return TRP_NOT_FOUND;
    if (envelope.size > TRP_MAX_MESSAGE_BYTES)
        return TRP_TOO_LARGE;

    struct peer *peers[MAX_WORKERS];
    size_t count = 0;
    _Atomic uint64_t *bits = bits_of(runtime->host, group.key);
    for (size_t word = 0; word < words_for((uint32_t)post->peer_count); word++) {
        for (uint64_t set = atomic_load_explicit(&bits[word], memory_order_relaxed); set;
             set &= set - 1) {
            struct peer *peer = peers[count++] =
                &post->peers[word * WORKERS_PER_WORD + __builtin_ctzll(set)];
            if (is_closed_to(peer, group))
                return TRP_OVERLOADED;
        }
    }
    for (struct peer *peer = nullptr; (peer = next_listener(post, peer));)
        if (is_closed_to(peer, group))
            return TRP_OVERLOADED;
    for (struct peer *peer = nullptr; (peer = next_listener(post, peer));) {
        envelope.to.place = peer->place;
        type->flatten(message, trp__mail_post_accepted(runtime, &envelope).body);
    }
    for (size_t i = 0; i < count; i++) {
        envelope.to.place = peers[i]->place;
        runtime->groups.sent_here += peers[i] == post->self;
        type->flatten(message, trp__mail_post(runtime, &envelope, ALWAYS_ACCEPTED).body);
    }
    count_if_incomplete(runtime, type->opcode);
    return TRP_OK;
}

void trp__groups_free(struct groups *groups)
{
    trp__table_free(&groups->by_key);
    trp__table_free(&groups->buckets);
}
