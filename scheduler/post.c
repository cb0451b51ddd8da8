#include "scheduler/post.h"

#include <assert.h>
#include <string.h>

enum {
    BATCH_ALIGNMENT = 64,
    BATCH_CAPACITY = 8192 - sizeof(struct batch),
    MAX_SPARE_BATCHES = 128,
    CREDITS_PER_WINDOW = 8,
    FAR_WINDOW_BYTES = 4 << 20, /* Fixed, since both ends must agree on it. */
};

static struct batch *next_of(const struct batch *batch)
{
    return (struct batch *)batch->entry.next;
}

static size_t footprint(const struct batch *batch)
{
    return sizeof *batch + batch->capacity;
}

struct batch *trp__batch_create(size_t size)
{
    struct batch *batch =
        must(aligned_alloc(BATCH_ALIGNMENT, roundup(sizeof *batch + size, BATCH_ALIGNMENT)));
    *batch = (struct batch){.source = PLACE_OUTSIDE, .size = (uint32_t)size};
    batch->capacity = batch->size;
    return batch;
}

static struct batch *take_batch(struct post *post, size_t size)
{
    struct batch *batch = post->spare;
    if (unlikely(!batch || size > BATCH_CAPACITY))
        return trp__batch_create(MAX(size, BATCH_CAPACITY));
    post->spare = next_of(batch);
    post->spare_count--;
    return batch;
}

/* The reader keeps a batch for its own sends, since it is in that core's cache by now. */
static void recycle(struct post *post, struct batch *batch)
{
    if (unlikely(batch->capacity != BATCH_CAPACITY || post->spare_count == MAX_SPARE_BATCHES)) {
        free(batch);
        return;
    }
    batch->entry.next = (ck_stack_entry_t *)post->spare;
    post->spare = batch;
    post->spare_count++;
}

/* When a peer stalls, a trickle of lone messages must not fill the window with empty space. */
static TRP__COLD struct batch *shrink(struct post *post, struct batch *batch)
{
    struct batch *small = trp__batch_create(batch->size);
    memcpy(small->bytes, batch->bytes, batch->size);
    recycle(post, batch);
    return small;
}

static inline void hand_over(struct post *post, struct peer *peer, struct batch *batch)
{
    batch->source = post->self->place;
    if (unlikely(!post_near_peer(post, peer->place))) {
        post->far_transport->carry(post->far_transport, peer->place, batch);
        return;
    }
    post->batches_sent++;
    if (peer != post->self) {
        post->transport->carry(post->transport, peer->place, batch);
        return;
    }
    batch->entry.next = nullptr;
    if (post->local.first)
        post->local.last->entry.next = &batch->entry;
    else
        post->local.first = batch;
    post->local.last = batch;
}

static inline void send_open_batch(struct post *post, struct peer *peer)
{
    struct batch *batch = peer->open;
    batch->size = (uint32_t)(peer->next - batch->bytes);
    peer->open = nullptr;
    peer->next = peer->end = nullptr;
    if (unlikely(peer->in_flight_bytes > peer->window_bytes / 4 &&
                 batch->size < batch->capacity / 2 && batch != post->lent))
        batch = shrink(post, batch);
    batch->credit = (uint32_t)footprint(batch);
    batch->contact = 0;
    peer->in_flight_bytes += batch->credit;
    hand_over(post, peer, batch);
}

void trp__post_open(struct post *post, struct peer *peer, size_t size)
{
    if (peer->open) {
        send_open_batch(post, peer);
    } else {
        peer->next_unflushed = post->unflushed;
        post->unflushed = peer;
    }
    peer->open = take_batch(post, size);
    peer->next = peer->open->bytes;
    peer->end = peer->next + MAX(size, BATCH_CAPACITY);
}

void trp__post_flush(struct post *post)
{
    for (struct peer *peer = post->unflushed; peer; peer = peer->next_unflushed)
        send_open_batch(post, peer);
    post->unflushed = nullptr;
}

void trp__post_flush_others(struct post *post, uint64_t place)
{
    for (struct peer **link = &post->unflushed; *link;) {
        struct peer *peer = *link;
        if (peer->place == place) {
            link = &peer->next_unflushed;
        } else {
            *link = peer->next_unflushed;
            send_open_batch(post, peer);
        }
    }
}

bool trp__post_collect(struct post *post)
{
    assert(!post->collected);
    trp__post_flush(post);
    post->collected = (struct batch *)trp__mailbox_take(&post->mailbox);
    if (post->local.first) {
        post->local.last->entry.next = (ck_stack_entry_t *)post->collected;
        post->collected = post->local.first;
        post->local.first = nullptr;
    }
    return post->collected;
}

static void take_credit(struct post *post, struct peer *peer, uint64_t credit)
{
    assert(credit <= peer->in_flight_bytes);
    peer->in_flight_bytes -= credit;
    if (peer->window_was_hit && peer->in_flight_bytes < peer->window_bytes) {
        peer->window_was_hit = false;
        post->has_room = true;
    }
}

static TRP__COLD void return_credit(struct post *post, struct peer *peer)
{
    if (peer == post->self) {
        take_credit(post, peer, peer->owed_bytes);
    } else {
        struct batch *batch = trp__batch_create(0);
        batch->credit = (uint32_t)peer->owed_bytes;
        hand_over(post, peer, batch);
    }
    peer->owed_bytes = 0;
}

static inline void finish(struct post *post, struct batch *batch)
{
    struct peer *peer = post_peer(post, batch->source);
    if (likely(peer)) {
        post->batches_read += !batch->contact;
        if (unlikely(!batch->size))
            take_credit(post, peer, batch->credit);
        else if ((peer->owed_bytes += batch->credit) >= peer->window_bytes / CREDITS_PER_WINDOW)
            return_credit(post, peer);
    }
    recycle(post, batch);
}

static void drop_outdated(struct post *post)
{
    for (struct batch *batch; (batch = post->collected) && batch->contact &&
                              batch->contact != post->far[place_node(batch->source)].contact;
         free(batch))
        post->collected = next_of(batch);
}

/* A lent batch still belongs to whatever is filling or queueing it. */
static bool owns_reading(const struct post *post)
{
    return post->reading && post->reading != post->lent;
}

void trp__post_lend(struct post *post)
{
    if (post->reading)
        finish(post, post->reading);
    post->reading = post->lent = post->self->open;
    post->lent->source = post->self->place;
    post->cursor = post->lent->bytes;
}

bool trp__post_read_next(struct post *post)
{
    if (owns_reading(post))
        finish(post, post->reading);
    if (unlikely(post->far))
        drop_outdated(post);
    struct batch *batch = post->reading = post->collected;
    if (!batch)
        return false;
    post->collected = next_of(batch);
    post->cursor = batch->bytes;
    if (batch == post->lent) {
        post->cursor = post->lent_end;
        post->lent = nullptr;
    }
    post->end = batch->bytes + batch->size;
    return true;
}

void trp__post_init(struct post *post, uint64_t first_place, uint32_t worker_count, uint32_t index,
                    uint64_t window_bytes, struct transport *transport)
{
    size_t size = roundup(worker_count * sizeof(struct peer), CACHE_LINE);
    *post = (struct post){
        .first_place = first_place,
        .peer_count = worker_count,
        .peers = must(aligned_alloc(CACHE_LINE, size)),
        .window_bytes = window_bytes,
        .transport = transport,
    };
    for (uint32_t i = 0; i < worker_count; i++)
        post->peers[i] =
            (struct peer){.place = first_place + i, .window_bytes = (uint32_t)window_bytes};
    post->self = &post->peers[index];
}

static void free_batches(struct batch *first)
{
    while (first) {
        struct batch *batch = first;
        first = next_of(batch);
        free(batch);
    }
}

void trp__post_free(struct post *post)
{
    for (struct peer *peer = post->unflushed; peer; peer = peer->next_unflushed)
        free(peer->open);
    if (owns_reading(post))
        free(post->reading);
    free_batches(post->collected);
    free_batches(post->local.first);
    free_batches((struct batch *)trp__mailbox_take(&post->mailbox));
    free_batches(post->spare);
    for (uint64_t i = 0; i < post->peer_count; i++)
        trp__table_free(&post->peers[i].refusing);
    free(post->peers);

    free(post->far);
}

/* Other nodes */

void trp__post_join(struct post *post, uint32_t node_count, struct transport *far_transport)
{
    post->far = must(calloc(node_count, sizeof *post->far));
    post->node_count = node_count;
    post->far_transport = far_transport;
}

void trp__post_meet(struct post *post, uint64_t first_place, uint32_t count, uint32_t contact)
{
    struct peer *peers = must(calloc(count, sizeof *peers));
    for (uint32_t i = 0; i < count; i++)
        peers[i] = (struct peer){.place = first_place + i, .window_bytes = FAR_WINDOW_BYTES};
    post->far[place_node(first_place)] = (struct far_node){peers, count, contact};
    post->far_end = MAX(post->far_end, place_node(first_place) + 1);
}

void trp__post_part(struct post *post, uint32_t node)
{
    for (uint32_t i = 0; i < post->far[node].count; i++)
        trp__table_free(&post->far[node].peers[i].refusing);
    free(post->far[node].peers);
    post->far[node] = (struct far_node){};
}

struct peer *trp__post_far_peer(const struct post *post, uint64_t place)
{
    const struct far_node *node =
        place_node(place) < post->node_count ? &post->far[place_node(place)] : nullptr;
    return node && node->contact && place - node->peers->place < node->count
               ? &node->peers[place - node->peers->place]
               : nullptr;
}

struct peer *trp__post_next_far(const struct post *post, const struct peer *after)
{
    struct peer *beside = after ? trp__post_far_peer(post, after->place + 1) : nullptr;
    for (uint32_t node = after ? place_node(after->place) + 1 : 0; !beside && node < post->far_end;
         node++)
        beside = post->far[node].peers;
    return beside;
}

trp_status trp__post_absence(const struct post *post, uint64_t place)
{
    uint32_t node = place_node(place);
    bool is_other =
        place_run(place) && node < post->node_count && node != place_node(post->first_place);
    return is_other && (!post->far[node].contact || place == place_unheard_of(node))
               ? TRP_UNREACHABLE
               : TRP_NOT_FOUND;
}
