/* Private to io/: where streams and listeners meet the back ends.
 *
 * A channel is a socket with a *role* above it (stream.c, listener.c) and a *back end* below it
 * (uring.c, epoll.c). Calls from outside only note what is wanted and mark the channel as due. The
 * next poll *settles* it: the role compares its wishes with its state and instructs the back end.
 * Channels are freed only in that phase, so no callback can pull one from under its caller. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "io/io.h"
#include "scheduler/base.h"
#include "scheduler/clock.h"
#include "scheduler/list.h"

struct channel {
    struct io *io;
    const struct role *role;
    int fd;
    bool wants_input;
    bool reading;     /* The kernel has been asked for input, so a recv() could overtake some. */
    bool released;    /* The role has let go, and hears nothing more but `free`. */
    uint8_t requests; /* That the kernel has yet to finish. They keep the channel's memory alive. */

    struct link queued; /* In the back end: to start reading, or to report a send. */
    union {
        struct {
            bool cancelled, sending;
            uint8_t metered_reads; /* Left to do one at a time. */
        } uring;
        struct {
            uint32_t interest;
            bool awaits_room;
            uint16_t sent_bytes; /* Yet to be reported. */
        } epoll;
    };

    struct link member, due, timer, slow_work;
    uint64_t deadline_ns;
};

/* A negative `result` is an errno. */
struct role {
    void (*settle)(struct channel *channel);
    void (*expired)(struct channel *channel);
    void (*free)(struct channel *channel);

    /* Listeners only. `result` is a descriptor, and is the role's even after a release. */
    void (*accepted)(struct channel *channel, int result);

    /* Streams only. `result` counts bytes; receiving none means that the peer has finished. */
    void (*received)(struct channel *channel, const uint8_t *bytes, ssize_t result);
    void (*sent)(struct channel *channel, ssize_t result);
    void (*work_slowly)(struct channel *channel);
};

struct backend {
    enum io_kind kind;
    /* As in `struct poller`, for the kernel's part. */
    void (*poll)(struct io *io, uint64_t wait_ns);
    bool (*ready)(struct io *io);
    /* Frees `io`, which has no channels left. */
    void (*destroy)(struct io *io);

    /* Acts on a change of `wants_input` or `released`. Input that is already on its way may still
     * arrive. A release also abandons the send. */
    void (*update)(struct channel *channel);
    /* One at a time. The bytes are lent until `sent`, which may report any part of them. */
    void (*send)(struct channel *channel, const uint8_t *bytes, size_t size);
};

/* The first member of a back end's own struct. */
struct io {
    struct poller poller;
    const struct backend *backend;
    struct link due;
    struct link timers; /* Soonest first. */
    struct link slow_work;
    struct link queued;
    struct link channels;
    uint32_t stream_count;
    bool extends_linger;
    bool polling;

    int wake_fd;
    /* Set by `wake`, which then writes to `wake_fd`, and cleared only by a poll that may wait. So a
     * wake outlasts polls that do not wait, even if they swallow the descriptor's event. */
    atomic_bool woken;
};

/* Each returns 0 or an errno. A back end ends its wait on every write to the eventfd `wake_fd`. */
int trp__uring_create(const struct io_options *options, int wake_fd, struct io **io);
int trp__epoll_create(const struct io_options *options, int wake_fd, struct io **io);

/* `channel` must be zeroed. */
void trp__channel_open(struct channel *channel, struct io *io, const struct role *role, int fd);
void trp__channel_want_input(struct channel *channel, bool wanted);
/* Calls the role's `received` now, if the socket has input. The channel must not be `reading`. */
void trp__channel_receive(struct channel *channel, uint8_t *buffer, size_t room);
/* Calls the role's `expired` after `delay_ns`. */
void trp__channel_start_timer(struct channel *channel, uint64_t delay_ns);
/* Calls the role's `work_slowly` in its turn. A poll spends only so long on those calls. */
void trp__channel_queue_slow_work(struct channel *channel);
/* Takes an idle channel that wants no input out of its io. It can be opened again. */
void trp__channel_withdraw(struct channel *channel);
/* Stops everything. The role's `free` follows once the kernel has let go too. */
void trp__channel_release(struct channel *channel);

/* Of a system call on a socket that does not block. */
static inline bool would_block(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static inline void channel_mark_due(struct channel *channel)
{
    if (list_empty(&channel->due))
        list_append(&channel->io->due, &channel->due);
}
