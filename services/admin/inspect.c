/* Scenes, suspended handlers and single entities, for `troupe ctl`. */
#include "proto/json.h"
#include "runtime/backlog.h"
#include "runtime/lock.h"
#include "runtime/saved.h"
#include "runtime/wait.h"
#include "services/admin/describe.h"

/* What a worker lists in one answer. */
enum {
    LISTED_SCENES = 1000,
    LISTED_WAITS = 500, /* And as many again that hold up an actor's mail. */
    LISTED_LETTERS = 20,
    SHOWN_STATE_BYTES = 65536,
};

/* These bound the time for which it is kept from its work. */
enum {
    SLOTS_PER_TURN = 4096,
    DESCRIBED_PER_TURN = 64,
};

/* Scenes */

static void choose_scenes(struct inquiry *inquiry)
{
    const char *prefix = json_string_value(inquiry->question);
    LIST_EACH(link, &inquiry->runtime->scenes) {
        const struct scene *scene = container_of(link, struct scene, link);
        if (!scene->root || strncmp(scene->info.name, prefix, strlen(prefix)) != 0)
            continue;
        if (inquiry->pending.count < LISTED_SCENES)
            handle_list_add(&inquiry->pending, scene->root->handle);
        else
            inquiry->omitted++;
    }
}

static bool look_at_scenes(struct inquiry *inquiry)
{
    struct runtime *runtime = inquiry->runtime;
    if (!inquiry->cursor)
        choose_scenes(inquiry);
    size_t end = MIN(inquiry->cursor + DESCRIBED_PER_TURN, inquiry->pending.count);
    for (; inquiry->cursor < end; inquiry->cursor++) {
        const struct entity *root =
            slots_find(&runtime->slots, inquiry->pending.handles[inquiry->cursor]);
        if (root && root->store->scene->root)
            json_array_append_new(inquiry->found, trp__describe_scene(runtime, root->store->scene));
    }
    return end == inquiry->pending.count;
}

json_t *trp__observe_scenes(struct observer *observer, const char *prefix)
{
    return trp__survey(observer, look_at_scenes, json_string(prefix ?: ""));
}

/* Waits */

static json_t *describe_edge(const struct runtime *runtime, const struct edge *edge)
{
    if (edge->lock)
        return json_pack("{ss ss so}", "kind", "lock", "holder",
                         edge->lock->holder->declaration->name, "at",
                         trp__describe_entity(runtime, entity_of(edge->lock->holder->self)));
    return json_pack("{ss ss so}", "kind", edge->call ? "reply" : "room", "message",
                     trp__registry_message_name(runtime->registry, edge->opcode), "at",
                     trp__describe_address(runtime, edge->to));
}

static json_t *describe_wait(const struct runtime *runtime, const struct task *task)
{
    const struct wait *wait = task->wait;
    json_t *on = json_array();
    for (uint32_t i = 0; i < wait->edge_count && json_array_size(on) < LISTED_LETTERS; i++)
        if (wait->edges[i].lock || wait->edges[i].opcode)
            json_array_append_new(on, describe_edge(runtime, &wait->edges[i]));
    if (!json_array_size(on))
        json_array_append_new(on, json_pack("{ss}", "kind", wait->awaits ?: "the runtime"));

    const struct entity *held_up =
        task->to_blocked.previous ? slots_find(&runtime->slots, task->mail.to.handle) : nullptr;
    json_t *described = json_pack("{ss so so sb}", "handler", task->declaration->name, "entity",
                                  trp__describe_entity(runtime, held_up ?: entity_of(task->self)),
                                  "on", on, "holds_mail", held_up != nullptr);
    uint64_t now_ns = trp_now_ns(), deadline_ns = ns_after(wait->deadline.due_ns, wait->beyond_ns);
    set_number(described, "waited_ms", (now_ns - wait->started_ns) / NS_PER_MS);
    set_number(described, "backlog_bytes", held_up ? trp__backlog_size(held_up) : 0);
    if (deadline_ns < INT64_MAX)
        set_number(described, "left_ms", (deadline_ns - MIN(deadline_ns, now_ns)) / NS_PER_MS);
    return described;
}

/* Returns how many did not fit. */
static size_t list_waits(const struct runtime *runtime, const struct entity *entity, json_t *list)
{
    size_t omitted = 0;
    for (const struct task *task = nullptr; (task = trp__task_next_on(entity, task));) {
        if (json_array_size(list) >= (size_t)LISTED_WAITS * (task->to_blocked.previous ? 2 : 1))
            omitted++;
        else if (task->wait && !task->cancelled) /* The lock that it was queuing for may be gone. */
            json_array_append_new(list, describe_wait(runtime, task));
    }
    return omitted;
}

static bool look_at_waits(struct inquiry *inquiry)
{
    const struct slots *slots = &inquiry->runtime->slots;
    size_t end = MIN(inquiry->cursor + SLOTS_PER_TURN, slots->count);
    size_t enough = json_array_size(inquiry->found) + DESCRIBED_PER_TURN;
    for (; inquiry->cursor < end && json_array_size(inquiry->found) < enough; inquiry->cursor++) {
        const struct entity *entity = &slots->entities[inquiry->cursor];
        if (!(entity->state & ENTITY_GONE) && entity->tasks)
            inquiry->omitted += list_waits(inquiry->runtime, entity, inquiry->found);
    }
    return inquiry->cursor == slots->count || !inquiry->runtime->worker.fibers.detached;
}

json_t *trp__observe_waits(struct observer *observer)
{
    json_t *answer = trp__survey(observer, look_at_waits, nullptr);
    trp__json_rank(json_object_get(answer, "found"), "waited_ms");
    trp__json_rank(json_object_get(answer, "found"), "backlog_bytes");
    return trp__describe_addresses(observer, answer);
}

/* One entity */

static json_t *describe_component(const struct entity *entity)
{
    const trp_type *type = entity->store->kind->type;
    json_t *component = json_pack("{ss sI}", "type", type->name, "bytes", (json_int_t)type->size);
    const struct trp__saved *saved = kind_saved(entity->store->kind);
    const ProtobufCMessage *state = saved ? saved_state(saved, entity) : nullptr;
    if (state && protobuf_c_message_get_packed_size(state) <= SHOWN_STATE_BYTES)
        json_object_set_new(component, "state", trp__message_to_json(state));
    return component;
}

static json_t *describe_backlog(const struct runtime *runtime, const struct entity *actor)
{
    json_t *first = json_array();
    json_int_t count = 0;
    for (const struct letter *letter = trp__backlog_first(actor); letter; letter = letter->next)
        if (count++ < LISTED_LETTERS)
            json_array_append_new(first,
                                  trp__describe_mail(runtime, &letter->envelope, letter->body));
    return json_pack("{sI sI sb so}", "messages", count, "bytes",
                     (json_int_t)trp__backlog_size(actor), "full", trp__backlog_is_full(actor),
                     "first", first);
}

static json_t *describe_in_full(const struct runtime *runtime, const struct entity *entity,
                                json_int_t children)
{
    json_t *components = json_array(), *waits = json_array();
    for (const struct entity *each = entity; each; each = entity_next_claimant(entity, each)) {
        json_array_append_new(components, describe_component(each));
        list_waits(runtime, each, waits);
    }

    json_t *described = trp__describe_entity(runtime, entity);
    json_object_update_new(
        described,
        json_pack("{sb sb so? sI so so so}", "actor", entity->state & ENTITY_ACTOR, "registered",
                  entity->state & ENTITY_REGISTERED, "parent",
                  entity->parent ? trp__describe_entity(runtime, entity->parent) : nullptr,
                  "children", children, "components", components, "waits", waits, "backlog",
                  describe_backlog(runtime, entity)));
    return described;
}

/* Returns false if they are too many for one turn. */
static bool count_children(const struct entity *parent, json_int_t *count)
{
    *count = 0;
    for (const struct entity *each = parent->first; each && *count < SLOTS_PER_TURN;
         each = each->next)
        *count += !(each->state & ENTITY_COMPONENT);
    return *count < SLOTS_PER_TURN;
}

/* Gives each that is found a handle, which is 0 unless its children are still to be counted.
 * Returns whether none's are. */
static bool describe_matches(struct inquiry *inquiry)
{
    struct matches matches =
        trp__entities_named(inquiry->runtime, json_string_value(inquiry->question));
    bool are_all_counted = true;
    for (size_t i = 0; i < matches.count; i++) {
        json_int_t children;
        bool are_counted = count_children(matches.all[i], &children);
        json_array_append_new(inquiry->found, describe_in_full(inquiry->runtime, matches.all[i],
                                                               are_counted ? children : 0));
        handle_list_add(&inquiry->pending, are_counted ? 0 : matches.all[i]->handle);
        are_all_counted &= are_counted;
    }
    return are_all_counted;
}

/* By slot, since a place in the list of children might not last until the next turn. */
static bool count_more_children(struct inquiry *inquiry)
{
    struct slots *slots = &inquiry->runtime->slots;
    size_t end = MIN(inquiry->cursor + SLOTS_PER_TURN, slots->count);
    for (size_t i = 0; i < inquiry->pending.count; i++) {
        const struct entity *parent = slots_find(slots, inquiry->pending.handles[i]);
        json_t *described = json_array_get(inquiry->found, i);
        uint64_t count = number_at(described, "children");
        for (size_t slot = inquiry->cursor; parent && slot < end; slot++) {
            const struct entity *each = &slots->entities[slot];
            count += !(each->state & (ENTITY_GONE | ENTITY_COMPONENT)) && each->parent == parent;
        }
        set_number(described, "children", count);
    }
    inquiry->cursor = end;
    return end == slots->count;
}

static bool look_at_entity(struct inquiry *inquiry)
{
    return inquiry->pending.count ? count_more_children(inquiry) : describe_matches(inquiry);
}

json_t *trp__observe_entity(struct observer *observer, const char *ref)
{
    return trp__describe_addresses(observer,
                                   trp__survey(observer, look_at_entity, json_string(ref)));
}
