#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "rig.h"

TestSuite(listener, .timeout = 120, .fini = rig_stop);

static struct listener *listener;
static int accepted;

static size_t echo(void *context, const uint8_t *bytes, size_t size)
{
    struct stream **stream = context;
    memcpy(trp__stream_write(*stream, size), bytes, size);
    return size;
}

static void hang_up(void *context, int)
{
    trp__stream_close(*(struct stream **)context);
}

static void serve(void *context, int fd)
{
    static const struct stream_events events = {.received = echo, .ended = hang_up};
    struct stream **stream = (struct stream **)context + accepted++;
    *stream = trp__stream_open(rig.io, fd, &events, stream);
}

static void round_trip(int peer)
{
    size_t sent = 0, received = 0;
    for (; received < 10; rig_poll(1000000)) {
        peer_send_pattern(peer, &sent, 10 - sent);
        peer_receive_pattern(peer, &received, SIZE_MAX);
    }
}

TestOnBoth(listener, a_crowd_is_served_through_tiny_rings_and_pools)
{
    enum {
        CROWD = 2000,
        BYTES = 300,
        ROUNDS = 3
    };
    static struct stream *streams[CROWD];
    static struct {
        int fd;
        size_t sent, received;
    } peers[CROWD];

    trp__raise_descriptor_limit();
    if (sysconf(_SC_OPEN_MAX) < 2 * CROWD + 100)
        cr_skip_test("too few descriptors");
    rig_start((struct io_options){.ring_entries = 4, .buffer_count = 3, .buffer_bytes = 64});
    trp__listener_open(rig.io, rig.listening_fd, serve, streams);
    for (int i = 0; i < CROWD; i++)
        peers[i].fd = rig_dial();

    for (size_t goal = BYTES; goal <= (size_t)ROUNDS * BYTES; goal += BYTES) {
        for (int waiting = CROWD; waiting > 0; rig_settle()) {
            waiting = 0;
            for (int i = 0; i < CROWD; i++) {
                peer_send_pattern(peers[i].fd, &peers[i].sent, goal - peers[i].sent);
                peer_receive_pattern(peers[i].fd, &peers[i].received, SIZE_MAX);
                waiting += peers[i].received < goal;
            }
        }
    }
    for (int i = 0; i < CROWD; i++)
        close(peers[i].fd);
    POLL_UNTIL(trp__io_stream_count(rig.io) == 0);
}

TestOnBoth(listener, running_out_of_descriptors_neither_spins_nor_ends_accepting)
{
    enum {
        CROWD = 200,
        LIMIT = 64
    };
    static struct stream *streams[CROWD];
    int peers[CROWD];
    rig_start((struct io_options){});
    for (int i = 0; i < CROWD; i++) {
        int fd = rig_dial(); /* The peers move above the limit, so that they take no part of it. */
        peers[i] = fcntl(fd, F_DUPFD_CLOEXEC, LIMIT);
        close(fd);
    }
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = LIMIT, .rlim_max = before.rlim_max});
    trp__listener_open(rig.io, rig.listening_fd, serve, streams);

    int polls = 0;
    for (uint64_t end_ns = trp__io_now_ns() + 300000000; trp__io_now_ns() < end_ns; polls++)
        rig_poll(WAIT_FOREVER);
    round_trip(peers[0]);
    int accepted_at_limit = accepted;

    for (int i = 0; i < CROWD - 1; i++)
        close(peers[i]);
    round_trip(peers[CROWD - 1]);
    setrlimit(RLIMIT_NOFILE, &before);
    cr_assert_lt(polls, 100, "it spun");
    cr_assert_lt(accepted_at_limit, LIMIT);
    cr_assert_eq(accepted, CROWD);
}

static void accept_one_and_close(void *, int fd)
{
    accepted++;
    close(fd);
    trp__listener_close(listener);
    close(rig.listening_fd);
}

TestOnBoth(listener, closing_from_the_callback_stops_it_and_strands_nobody)
{
    enum {
        PEERS = 10
    };
    int peers[PEERS];
    rig_start((struct io_options){});
    for (int i = 0; i < PEERS; i++)
        peers[i] = rig_dial();
    listener = trp__listener_open(rig.io, rig.listening_fd, accept_one_and_close, nullptr);
    for (int i = 0; i < PEERS; i++)
        POLL_UNTIL(recv(peers[i], &(char){}, 1, 0) == 0 || errno != EAGAIN);
    cr_assert_eq(accepted, 1);
}
