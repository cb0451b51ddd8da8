/* The epoll back end, for where io_uring is missing or forbidden.
 *
 * Sockets are level-triggered and get one read a poll. The kernel moves a reported socket to the
 * back of its list, so they take turns. */
#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/channel.h"

enum {
    EVENTS_PER_POLL = 128,
    ACCEPTS_PER_POLL = 64,
    SMALL_SEND_BYTES = 16 << 10, /* Up to here, the system call costs more than the bytes. */
};

struct epoll {
    struct io io;
    int fd;
    uint32_t watched;  /* Sockets in the kernel's set. */
    bool coarse_waits; /* The kernel has refused epoll_pwait2. */
    struct epoll_event events[EVENTS_PER_POLL];
    uint32_t buffer_bytes;
    uint8_t buffer[];
};

static struct epoll *epoll_of(struct io *io)
{
    return container_of(io, struct epoll, io);
}

static void report_error(struct channel *channel, int error)
{
    if (channel->role->accepted)
        channel->role->accepted(channel, -error);
    else
        channel->role->received(channel, nullptr, -error);
}

static void epoll_update(struct channel *channel)
{
    struct epoll *epoll = epoll_of(channel->io);
    uint32_t before = channel->epoll.interest;
    uint32_t after = (channel->wants_input ? EPOLLIN : 0) |
                     (channel->epoll.awaits_room && !channel->released ? EPOLLOUT : 0);
    if (after == before)
        return;

    /* With no interest a socket leaves the set, where a hang-up would be reported without end. */
    int operation = !before ? EPOLL_CTL_ADD : after ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    struct epoll_event event = {.events = after, .data.ptr = channel};
    if (epoll_ctl(epoll->fd, operation, channel->fd, &event) < 0 && after) {
        report_error(channel, errno);
        return;
    }
    channel->epoll.interest = after;
    epoll->watched += !before - !after;
}

static void await_room(struct channel *channel, bool awaited)
{
    channel->epoll.awaits_room = awaited;
    epoll_update(channel);
}

static void epoll_send(struct channel *channel, const uint8_t *bytes, size_t size)
{
    ssize_t sent = send(channel->fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (would_block(sent)) {
        await_room(channel, true);
    } else if (sent < 0 || sent > SMALL_SEND_BYTES) {
        channel->role->sent(channel, sent < 0 ? -errno : sent);
    } else {
        channel->epoll.sent_bytes = (uint16_t)sent;
        list_append(&channel->io->queued, &channel->queued);
    }
}

/* Only a few at a time, as io_uring's are reaped. The other sockets' output gathers meanwhile, so a
 * run of pushes to a crowd does not cost a system call for each push and member. */
static void report_small_sends(struct io *io)
{
    for (int i = 0; i < EVENTS_PER_POLL && !list_empty(&io->queued); i++) {
        struct channel *channel = container_of(list_pop(&io->queued), struct channel, queued);
        channel->role->sent(channel, channel->epoll.sent_bytes);
    }
}

static void accept_some(struct channel *channel)
{
    for (int i = 0; i < ACCEPTS_PER_POLL && channel->wants_input; i++) {
        int fd = accept4(channel->fd, nullptr, nullptr, SOCK_CLOEXEC);
        if (would_block(fd))
            return;
        channel->role->accepted(channel, fd < 0 ? -errno : fd);
    }
}

static void handle(struct epoll *epoll, struct channel *channel, uint32_t events)
{
    if (channel->wants_input && (events & (EPOLLIN | EPOLLERR | EPOLLHUP))) {
        if (channel->role->accepted)
            accept_some(channel);
        else
            trp__channel_receive(channel, epoll->buffer, epoll->buffer_bytes);
    }
    if (channel->epoll.awaits_room && (events & (EPOLLOUT | EPOLLERR | EPOLLHUP))) {
        await_room(channel, false);
        channel->role->sent(channel, 0); /* So the stream offers the bytes again. */
    }
}

static int collect_events(struct epoll *epoll, uint64_t wait_ns)
{
    if (wait_ns == 0 || wait_ns == WAIT_FOREVER)
        return epoll_wait(epoll->fd, epoll->events, EVENTS_PER_POLL, wait_ns == 0 ? 0 : -1);

    if (!epoll->coarse_waits) {
        struct timespec timeout = {.tv_sec = (time_t)(wait_ns / NS_PER_SECOND),
                                   .tv_nsec = (long)(wait_ns % NS_PER_SECOND)};
        int count = epoll_pwait2(epoll->fd, epoll->events, EVENTS_PER_POLL, &timeout, nullptr);
        if (count >= 0 || errno == EINTR)
            return count;
        epoll->coarse_waits = true;
    }
    uint64_t wait_ms = (wait_ns + NS_PER_MS - 1) / NS_PER_MS;
    return epoll_wait(epoll->fd, epoll->events, EVENTS_PER_POLL,
                      wait_ms < INT_MAX ? (int)wait_ms : INT_MAX);
}

static void epoll_poll(struct io *io, uint64_t wait_ns)
{
    struct epoll *epoll = epoll_of(io);
    if (!list_empty(&io->queued)) {
        report_small_sends(io);
        wait_ns = 0;
    }
    if (wait_ns == 0 && epoll->watched == 0)
        return;
    int count = collect_events(epoll, wait_ns);
    for (int i = 0; i < count; i++) {
        struct channel *channel = epoll->events[i].data.ptr; /* A wake has none. */
        if (channel && !channel->released)
            handle(epoll, channel, epoll->events[i].events);
    }
}

static bool epoll_ready(struct io *io)
{
    struct epoll *epoll = epoll_of(io);
    struct epoll_event event;
    return !list_empty(&io->queued) ||
           (epoll->watched > 0 && epoll_wait(epoll->fd, &event, 1, 0) > 0);
}

static void epoll_destroy(struct io *io)
{
    struct epoll *epoll = epoll_of(io);
    close(epoll->fd);
    free(epoll);
}

static const struct backend epoll_backend = {
    .kind = IO_EPOLL,
    .poll = epoll_poll,
    .ready = epoll_ready,
    .destroy = epoll_destroy,
    .update = epoll_update,
    .send = epoll_send,
};

int trp__epoll_create(const struct io_options *options, int wake_fd, struct io **io)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return errno;
    struct epoll_event wake = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(fd, EPOLL_CTL_ADD, wake_fd, &wake) < 0) {
        int refusal = errno;
        close(fd);
        return refusal;
    }
    struct epoll *epoll = must(calloc(1, sizeof *epoll + options->buffer_bytes));
    epoll->io.backend = &epoll_backend;
    epoll->fd = fd;
    epoll->buffer_bytes = options->buffer_bytes;
    *io = &epoll->io;
    return 0;
}
