/* Echoing streams under random splits, pauses, closes and resets, in callbacks and out. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rig.h"
#include "support/seed.h"

TestSuite(random_use, .timeout = 120, .fini = rig_stop);

enum {
    ROUNDS = 40,
    PAIRS = 24
};

enum fate {
    FINISHES,
    IS_CLOSED,
    IS_RESET,
    FATES
};

static struct pair {
    struct stream *stream; /* Null once closed. */
    int peer;              /* -1 once closed. */
    enum fate fate;
    bool paused, ended;
    size_t total, fatal_offset;
    size_t sent, consumed, received;
} pairs[PAIRS];

static size_t below(size_t bound)
{
    return (size_t)random() % bound;
}

/* Mostly small, sometimes large, never 0. */
static size_t some_size(void)
{
    return 1 + below((size_t)1 << below(16));
}

static void close_stream(struct pair *pair)
{
    trp__stream_close(pair->stream);
    pair->stream = nullptr;
}

static void set_paused(struct pair *pair, bool paused)
{
    pair->paused = paused;
    (paused ? trp__stream_pause : trp__stream_resume)(pair->stream);
}

static void meddle(struct pair *pair)
{
    if (!pair->stream)
        return;
    if (pair->fate == IS_CLOSED && pair->consumed >= pair->fatal_offset)
        close_stream(pair);
    else
        set_paused(pair, below(4) == 0);
}

static size_t on_received(void *context, const uint8_t *bytes, size_t size)
{
    struct pair *pair = context;
    if (!pair->stream || pair->paused || pair->ended)
        cr_assert_fail("bytes were offered to a stream that is closed, paused or ended");

    /* Leaving bytes is right only with more to come, or with a resume to follow. */
    size_t taken = below(2) ? size : below(size + 1);
    if (taken < size && (pair->consumed + size == pair->total || below(2)))
        set_paused(pair, true);
    pattern_check(bytes, taken, pair->consumed);
    memcpy(trp__stream_write(pair->stream, taken), bytes, taken);
    pair->consumed += taken;
    meddle(below(2) ? pair : &pairs[below(PAIRS)]);
    return taken;
}

static void on_ended(void *context, int error)
{
    struct pair *pair = context;
    cr_assert(pair->stream && !pair->ended);
    if (pair->fate != IS_RESET)
        cr_assert(error == 0 && !pair->paused && pair->consumed == pair->total);
    pair->ended = true;
    if (below(2))
        close_stream(pair);
}

static void step_peer(struct pair *pair)
{
    if (pair->fate == IS_RESET && pair->sent >= pair->fatal_offset) {
        peer_reset(pair->peer);
        pair->peer = -1;
    } else if (peer_at_end(pair->peer)) {
        cr_assert_eq(pair->received, pair->consumed, "output was lost in the close");
        close(pair->peer);
        pair->peer = -1;
    } else if (pair->sent < pair->total && below(2)) {
        size_t size = some_size(), left = pair->total - pair->sent;
        peer_send_pattern(pair->peer, &pair->sent, size < left ? size : left);
        if (pair->sent == pair->total)
            shutdown(pair->peer, SHUT_WR);
    } else {
        peer_receive_pattern(pair->peer, &pair->received, some_size());
    }
}

/* Returns whether anything is left of the pair. */
static bool step(struct pair *pair)
{
    if (pair->peer >= 0)
        step_peer(pair);
    if (pair->stream && pair->ended)
        close_stream(pair);
    if (below(4) == 0)
        meddle(pair);
    return pair->stream || pair->peer >= 0;
}

static void open_pair(struct pair *pair)
{
    static const struct stream_events events = {.received = on_received, .ended = on_ended};
    *pair = (struct pair){.fate = below(FATES), .total = some_size() + some_size()};
    pair->fatal_offset = below(pair->total);
    int fd;
    rig_pair(&fd, &pair->peer);
    pair->stream = trp__stream_open(rig.io, fd, &events, pair);
}

static void run_round(void)
{
    rig_start((struct io_options){.ring_entries = 1 << below(7),
                                  .buffer_count = 1 + below(32),
                                  .buffer_bytes = 16 + below(2000)});
    for (int i = 0; i < PAIRS; i++)
        open_pair(&pairs[i]);
    for (bool busy = true; busy; rig_poll(0)) {
        busy = false;
        for (int i = 0; i < PAIRS; i++)
            busy |= step(&pairs[i]);
    }
    POLL_UNTIL(trp__io_stream_count(rig.io) == 0);
    rig_settle();
    rig_stop();
    close(rig.listening_fd);
}

TestOnBoth(random_use, every_byte_is_echoed_once_and_every_stream_is_freed)
{
    seed_random();
    for (int round = 0; round < ROUNDS; round++)
        run_round();
}
