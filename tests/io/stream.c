#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "rig.h"

TestSuite(stream, .timeout = 120, .fini = rig_stop);

enum {
    MIB = 1 << 20
};

/* The owner of a stream whose peer sends the pattern. */
struct owner {
    struct stream *stream;
    int fd, peer;
    size_t unit;      /* It consumes only multiples of this. */
    bool takes_turns; /* After one unit it pauses. */
    size_t sent, consumed, largest_offer;
    size_t received_bytes; /* By the peer. */
    int ends, error;
};

static size_t on_received(void *context, const uint8_t *bytes, size_t size)
{
    struct owner *owner = context;
    if (size > owner->largest_offer)
        owner->largest_offer = size;
    size_t taken = size - size % owner->unit;
    if (taken > 0 && owner->takes_turns) {
        taken = owner->unit;
        trp__stream_pause(owner->stream);
    }
    pattern_check(bytes, taken, owner->consumed);
    owner->consumed += taken;
    return taken;
}

static void on_ended(void *context, int error)
{
    struct owner *owner = context;
    owner->ends++;
    owner->error = error;
}

static const struct stream_events events = {.received = on_received, .ended = on_ended};

static void connect_owner(struct owner *owner)
{
    *owner = (struct owner){.unit = 1};
    rig_pair(&owner->fd, &owner->peer);
    owner->stream = trp__stream_open(rig.io, owner->fd, &events, owner);
}

static void start(struct owner *owner)
{
    rig_start((struct io_options){});
    connect_owner(owner);
}

static void write_pattern(struct owner *owner, size_t size, size_t offset)
{
    pattern_fill(trp__stream_write(owner->stream, size), size, offset);
}

static void receive_to_end(struct owner *owner, size_t expected)
{
    while (!peer_at_end(owner->peer)) {
        peer_receive_pattern(owner->peer, &owner->received_bytes, SIZE_MAX);
        rig_poll(0);
    }
    cr_assert_eq(owner->received_bytes, expected);
}

/* Sends until TCP refuses more. Never returns if the stream goes on reading. */
static void send_until_blocked(struct owner *owner)
{
    for (int refusals = 0; refusals < 20;) {
        size_t before = owner->sent;
        peer_send_pattern(owner->peer, &owner->sent, SIZE_MAX);
        refusals = owner->sent == before ? refusals + 1 : 0;
        rig_settle();
        cr_assert_lt(owner->sent, (size_t)256 * MIB);
    }
}

TestOnBoth(stream, small_writes_are_not_delayed)
{
    struct owner owner;
    start(&owner);
    int enabled = 0;
    getsockopt(owner.fd, IPPROTO_TCP, TCP_NODELAY, &enabled, &(socklen_t){sizeof enabled});
    cr_assert(enabled);
}

TestOnBoth(stream, writes_go_out_at_the_next_poll)
{
    struct owner owner;
    start(&owner);
    rig_settle();
    write_pattern(&owner, 3, 0);
    write_pattern(&owner, 0, 3);
    write_pattern(&owner, 4, 3);
    cr_assert_eq(trp__stream_unsent(owner.stream), 7);
    cr_assert(rig.poller->ready(rig.poller));

    rig_poll(0);
    cr_assert_eq(trp__stream_unsent(owner.stream), 0);
    for (size_t received = 0; received < 7;)
        peer_receive_pattern(owner.peer, &received, SIZE_MAX);
}

/* Quadratic copying would take far longer than the suite's timeout, here and in the next test. */
TestOnBoth(stream, a_large_unit_in_small_pieces_is_offered_whole)
{
    struct owner owner;
    rig_start((struct io_options){.buffer_bytes = 128});
    connect_owner(&owner);
    owner.unit = (size_t)32 * MIB;
    while (owner.consumed == 0) {
        size_t before = owner.sent;
        peer_send_pattern(owner.peer, &owner.sent, owner.unit - owner.sent);
        while (owner.largest_offer < owner.sent)
            rig_poll(before == owner.sent ? 1000000 : 0);
    }
    cr_assert_eq(owner.consumed, owner.unit);
}

TestOnBoth(stream, a_long_unsent_queue_arrives_in_order)
{
    struct owner owner;
    start(&owner);
    size_t written = 0;
    for (; written < (size_t)48 * MIB; written += 100) {
        write_pattern(&owner, 100, written);
        if (written % 10000 == 0)
            rig_poll(0);
    }
    rig_settle();
    cr_assert_gt(trp__stream_unsent(owner.stream), 0);
    for (size_t received = 0; received < written; rig_poll(0))
        peer_receive_pattern(owner.peer, &received, SIZE_MAX);
    POLL_UNTIL(trp__stream_unsent(owner.stream) == 0);
}

TestOnBoth(stream, a_pause_slows_the_peer_and_loses_nothing)
{
    struct owner owner;
    start(&owner);
    rig_settle();
    trp__stream_pause(owner.stream);
    send_until_blocked(&owner);
    cr_assert_eq(owner.largest_offer, 0);

    trp__stream_resume(owner.stream);
    POLL_UNTIL(owner.consumed == owner.sent);
}

TestOnBoth(stream, kept_input_is_bounded_under_a_slow_owner)
{
    struct owner owner;
    rig_start((struct io_options){.buffer_count = 16, .buffer_bytes = 1024});
    connect_owner(&owner);
    owner.unit = 100;
    owner.takes_turns = true;
    while (owner.consumed < MIB) {
        peer_send_pattern(owner.peer, &owner.sent, 1000);
        rig_poll(0);
        trp__stream_resume(owner.stream);
    }
    cr_assert_leq(owner.largest_offer, (size_t)16 * 1024 + owner.unit);
}

TestOnBoth(stream, the_end_follows_the_last_kept_byte)
{
    struct owner owner;
    start(&owner);
    owner.unit = 10;
    owner.takes_turns = true;
    peer_send_pattern(owner.peer, &owner.sent, 35);
    shutdown(owner.peer, SHUT_WR);
    for (size_t expected = 10; expected <= 30; expected += 10) {
        POLL_UNTIL(owner.consumed == expected);
        rig_settle();
        cr_assert(owner.consumed == expected && owner.ends == 0);
        trp__stream_resume(owner.stream);
    }
    POLL_UNTIL(owner.ends > 0);
    cr_assert_eq(owner.error, 0);

    write_pattern(&owner, 5, 0);
    trp__stream_close(owner.stream);
    receive_to_end(&owner, 5);
    POLL_UNTIL(trp__io_stream_count(rig.io) == 0);
    cr_assert_eq(owner.ends, 1);
}

TestOnBoth(stream, a_reset_ends_it_once_and_discards_output)
{
    struct owner owner;
    start(&owner);
    write_pattern(&owner, (size_t)16 * MIB, 0);
    rig_settle();
    peer_reset(owner.peer);
    POLL_UNTIL(owner.ends > 0);

    write_pattern(&owner, 10, 0);
    POLL_UNTIL(trp__stream_unsent(owner.stream) == 0);
    rig_settle();
    cr_assert_eq(owner.ends, 1);
}

TestOnBoth(stream, a_reset_while_paused_does_not_spin)
{
    struct owner owner;
    start(&owner);
    rig_settle();
    trp__stream_pause(owner.stream);
    rig_settle();
    peer_reset(owner.peer);
    rig_settle();
    trp__stream_resume(owner.stream);
    POLL_UNTIL(owner.ends > 0);
    cr_assert_eq(owner.error, ECONNRESET);
}

TestOnBoth(stream, last_words_reach_a_peer_that_is_still_sending)
{
    struct owner owner;
    start(&owner);
    trp__stream_pause(owner.stream);
    send_until_blocked(&owner);
    write_pattern(&owner, 1000, 0);
    trp__stream_close(owner.stream);

    for (size_t goal = owner.sent + MIB; owner.sent < goal; rig_poll(0))
        peer_send_pattern(owner.peer, &owner.sent, SIZE_MAX);
    receive_to_end(&owner, 1000);
    close(owner.peer);
    POLL_UNTIL(trp__io_stream_count(rig.io) == 0);
    cr_assert(owner.largest_offer == 0 && owner.ends == 0);
}

TestOnBoth(stream, a_close_gives_up_on_silent_peers_by_itself)
{
    struct owner idle, stuffed;
    start(&idle);
    connect_owner(&stuffed);
    write_pattern(&stuffed, (size_t)16 * MIB, 0);
    trp__stream_close(idle.stream);
    trp__stream_close(stuffed.stream);
    int polls = 0;
    for (; trp__io_stream_count(rig.io) > 0; polls++)
        rig_poll(WAIT_FOREVER);
    cr_assert_lt(polls, 1000, "it spun");
}

TestOnBoth(stream, a_close_waits_for_a_peer_that_keeps_reading)
{
    struct owner slow, stalled;
    start(&slow);
    connect_owner(&stalled);
    trp__io_set_linger_extension(rig.io, true);
    write_pattern(&slow, (size_t)32 * MIB, 0);
    write_pattern(&stalled, (size_t)32 * MIB, 0);
    trp__stream_close(slow.stream);
    trp__stream_close(stalled.stream);
    /* The second is closed no earlier than the first would be, if its reading did not count. */
    for (; trp__io_stream_count(rig.io) == 2; usleep(10000)) {
        peer_receive_pattern(slow.peer, &slow.received_bytes, 32 << 10);
        rig_poll(0);
    }
    receive_to_end(&slow, (size_t)32 * MIB);
}

TestOnBoth(stream, a_flood_does_not_starve_a_quiet_peer)
{
    enum {
        FLOODERS = 16,
        BUFFERS = 4,
        BUFFER_BYTES = 256
    };
    struct owner flooders[FLOODERS], quiet;
    rig_start((struct io_options){.buffer_count = BUFFERS, .buffer_bytes = BUFFER_BYTES});
    for (int i = 0; i < FLOODERS; i++)
        connect_owner(&flooders[i]);
    connect_owner(&quiet);
    rig_settle();

    for (int i = 0; i < FLOODERS; i++)
        peer_send_pattern(flooders[i].peer, &flooders[i].sent, 60000);
    for (int round = 0; round < 10; round++) {
        peer_send_pattern(quiet.peer, &quiet.sent, 10);
        POLL_UNTIL(quiet.consumed == quiet.sent);
    }
    for (int i = 0; i < FLOODERS; i++)
        cr_assert(flooders[i].consumed > 0 && flooders[i].consumed < flooders[i].sent / 2,
                  "flooder %d got through %zu bytes", i, flooders[i].consumed);
}

TestOnBoth(stream, a_flood_gets_one_buffer_a_poll_after_its_first_burst)
{
    enum {
        BUFFER_BYTES = 256
    };
    struct owner owner;
    rig_start((struct io_options){.buffer_count = 16, .buffer_bytes = BUFFER_BYTES});
    connect_owner(&owner);
    peer_send_pattern(owner.peer, &owner.sent, 30000);
    POLL_UNTIL(owner.consumed > 0);
    while (owner.consumed < owner.sent) {
        size_t before = owner.consumed;
        rig_poll(0);
        cr_assert_leq(owner.consumed - before, BUFFER_BYTES);
    }
}

TestOnBoth(stream, one_poll_serves_dozens_of_sockets)
{
    enum {
        CROWD = 60 /* Just within what io_uring takes in a step. */
    };
    struct owner owners[CROWD];
    rig_start((struct io_options){});
    for (int i = 0; i < CROWD; i++)
        connect_owner(&owners[i]);
    rig_settle();
    for (int i = 0; i < CROWD; i++) {
        peer_send_pattern(owners[i].peer, &owners[i].sent, 1);
        poll(&(struct pollfd){.fd = owners[i].fd, .events = POLLIN}, 1, -1);
    }
    rig_poll(0);
    for (int i = 0; i < CROWD; i++)
        cr_assert_eq(owners[i].consumed, 1, "socket %d", i);
}

TestOnBoth(stream, a_refused_connection_ends_the_stream)
{
    rig_start((struct io_options){});
    close(rig.listening_fd);
    struct owner owner = {.unit = 1};
    owner.stream = trp__stream_open(rig.io, rig_dial(), &events, &owner);
    POLL_UNTIL(owner.ends > 0);
    cr_assert_eq(owner.error, ECONNREFUSED);
}

TestOnBoth(stream, destroying_the_io_closes_it_without_callbacks)
{
    struct owner reading, stuffed;
    start(&reading);
    connect_owner(&stuffed);
    write_pattern(&stuffed, (size_t)16 * MIB, 0);
    rig_settle();
    peer_send_pattern(stuffed.peer, &stuffed.sent, 10);
    rig_stop();
    while (!peer_at_end(reading.peer))
        continue;
    cr_assert(reading.ends == 0 && stuffed.ends == 0 && stuffed.largest_offer == 0);
}
