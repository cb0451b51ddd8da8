/* Batches between workers: filling, sending, receiving, and the credit that bounds them.
 *
 * A send appends bytes to the open batch for its target's worker, with no allocation, lock or
 * atomic. A batch goes out when it is full or the worker ends a slice of work. Batches from one
 * worker to another arrive in order.
 *
 * A batch's memory counts against the window between its two workers until the receiver has read
 * it and returned credit. Credit travels in batches too, and in large amounts. */
#pragma once

#include <stdint.h>

#include "scheduler/mailbox.h"
#include "scheduler/table.h"

/* A *place* names a worker of one run of one node: from the top, 40 random bits, 12 for the node
 * and 12 for the worker. So the places of a node's workers are consecutive. */
enum {
    PLACE_WORKER_BITS = 12,
    PLACE_NODE_BITS = 12,
    PLACE_OUTSIDE = 0, /* A thread that is not a worker. */
};

static inline uint32_t place_node(uint64_t place)
{
    return place >> PLACE_WORKER_BITS & ((1 << PLACE_NODE_BITS) - 1);
}

/* The random bits of a real place are odd. */
static inline uint64_t place_first(uint32_t node, uint64_t run)
{
    return (run << PLACE_NODE_BITS | node) << PLACE_WORKER_BITS;
}

static inline uint64_t place_run(uint64_t place)
{
    return place >> (PLACE_NODE_BITS + PLACE_WORKER_BITS);
}

/* Stands for a place on a node that has not been heard from. */
static inline uint64_t place_unheard_of(uint32_t node)
{
    return place_first(node, 2);
}

struct batch {
    ck_stack_entry_t entry;
    uint64_t source;
    uint32_t size, capacity; /* Of `bytes`. */
    uint32_t credit;         /* What it returns, if it is empty; otherwise what it has cost. */
    uint32_t contact;        /* If it is from another node. */
    alignas(8) char bytes[];
};

/* Carries batches between places, in order for each pair of them. */
struct transport {
    /* Any thread. Takes the batch. */
    void (*carry)(struct transport *transport, uint64_t place, struct batch *batch);
};

/* A receiver on a peer that takes no more mail for now, and how many times it has said so. */
struct refusal {
    uint64_t receiver, count;
};

/* What this worker keeps about another, or itself. */
struct peer {
    char *next, *end;      /* The free part of the open batch. */
    struct table refusing; /* struct refusal */
    bool window_was_hit;
    bool mailed, owes_round; /* See runtime/round.h. */
    uint32_t window_bytes;
    struct batch *open;
    struct peer *next_unflushed;
    uint64_t in_flight_bytes;
    uint64_t owed_bytes;
    uint64_t place;
    uint64_t
        group_mark; /* Its mail to groups has come here up to this serial; 0 if that is unknown. */
};

/* The workers of another node. Zero while there is no contact. */
struct far_node {
    struct peer *peers;
    uint32_t count;
    uint32_t contact;
};

struct batch_queue {
    struct batch *first, *last;
};

struct post {
    uint64_t first_place;
    uint64_t peer_count;
    struct peer *peers, *self;
    struct peer *unflushed;
    struct far_node *far; /* By node number, in a cluster. */
    uint32_t node_count;
    uint32_t far_end; /* No node from this number on has ever been in contact. */

    struct batch *reading;
    char *cursor, *end;       /* The unread part of `reading`. */
    struct batch *collected;  /* To read next, oldest first. */
    struct batch_queue local; /* From this worker to itself, not yet collected. */
    struct batch *lent;       /* See post_read_own. */
    char *lent_end;           /* How far that has been given out. */
    bool has_room;            /* Credit has come for a window that was hit. */

    struct batch *spare;
    uint32_t spare_count;
    uint64_t window_bytes;
    struct transport *transport, *far_transport;
    uint64_t batches_sent, batches_read; /* Within the node. */

    struct mailbox mailbox;
};

void trp__post_init(struct post *post, uint64_t first_place, uint32_t worker_count, uint32_t index,
                    uint64_t window_bytes, struct transport *transport);
/* Drops whatever is unsent or unread. */
void trp__post_free(struct post *post);

/* Null unless `place` is a worker of this node. */
static inline struct peer *post_near_peer(const struct post *post, uint64_t place)
{
    uint64_t index = place - post->first_place;
    return likely(index < post->peer_count) ? &post->peers[index] : nullptr;
}

/* Null unless it is one of a node that is in contact. */
struct peer *trp__post_far_peer(const struct post *post, uint64_t place);

static inline struct peer *post_peer(const struct post *post, uint64_t place)
{
    return post_near_peer(post, place) ?: trp__post_far_peer(post, place);
}

/* Why a place has no peer: TRP_UNREACHABLE if it may yet have one, or else TRP_NOT_FOUND. */
trp_status trp__post_absence(const struct post *post, uint64_t place);

/* Once, for a worker in a cluster. */
void trp__post_join(struct post *post, uint32_t node_count, struct transport *far_transport);
/* A contact begins or ends. Nothing may be unflushed. */
void trp__post_meet(struct post *post, uint64_t first_place, uint32_t count, uint32_t contact);
void trp__post_part(struct post *post, uint32_t node);

/* The next of the peers on other nodes that are in contact, starting from null. */
struct peer *trp__post_next_far(const struct post *post, const struct peer *after);

static inline bool peer_fits(const struct peer *peer, size_t size)
{
    return size <= (size_t)(peer->end - peer->next);
}

/* Follows peer_fits or trp__post_open. The bytes must be written before any other call here. */
static inline void *peer_append(struct peer *peer, size_t size)
{
    char *bytes = peer->next;
    peer->next = bytes + size;
    return bytes;
}

/* Whether another batch may be opened for new mail. If not, `has_room` is set once it may. */
static inline bool peer_window_open(struct peer *peer)
{
    if (likely(peer->in_flight_bytes < peer->window_bytes))
        return true;
    peer->window_was_hit = true;
    return false;
}

/* Sends the peer's open batch, and opens one that fits `size` bytes, whatever the window. */
void trp__post_open(struct post *post, struct peer *peer, size_t size);

/* Sends every open batch. */
void trp__post_flush(struct post *post);
/* Likewise, but for that to one place. */
void trp__post_flush_others(struct post *post, uint64_t place);

/* Flushes, and makes all that has arrived the next to read. The last collection must be used up.
 * Returns whether there is any. */
bool trp__post_collect(struct post *post);

/* Lets go of the batch that has been read, and turns to the next of the collection, if any. */
bool trp__post_read_next(struct post *post);

void trp__post_lend(struct post *post);

/* When a worker's only mail is in its open batch to itself, it reads that while it stays open. So a
 * chain of local messages shares one batch. The batch is *lent* until it has been sent and
 * collected like any other, and is then read on from `lent_end`. The cursor must be at its end.
 * Returns whether there is now more to read. */
static inline bool post_read_own(struct post *post)
{
    struct peer *self = post->self;
    if (!self->open || post->unflushed != self || self->next_unflushed || post->collected ||
        post->local.first || !mailbox_empty(&post->mailbox))
        return false;
    if (!post->lent)
        trp__post_lend(post);
    post->end = post->lent_end = self->next;
    return post->cursor != post->end;
}

static inline bool post_has_mail(const struct post *post)
{
    return post->reading || post->collected || post->local.first || post->unflushed ||
           !mailbox_empty(&post->mailbox);
}

/* Any thread. A batch from outside with `size` bytes to fill in, which counts against no window. */
struct batch *trp__batch_create(size_t size);
