/* The poller, and the life of a channel: the part that no back end or role differs in. */
#include "io/io.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/channel.h"

enum {
    DEFAULT_RING_ENTRIES = 512,
    DEFAULT_BUFFER_COUNT = 512,
    DEFAULT_BUFFER_BYTES = 4096, /* Also what a flooding peer gets in one turn. */
};

/* Well under what a worker gives its mail, so that the mail from this work does not pile up. */
constexpr uint64_t SLOW_WORK_BUDGET_NS = 80 * NS_PER_US;

/* Beyond this the kernel's own arithmetic on deadlines could overflow. */
constexpr uint64_t CENTURY_NS = NS_PER_SECOND * 3600 * 24 * 365 * 100;

uint64_t trp__io_now_ns(void)
{
    return trp__monotonic_clock.now_ns(&trp__monotonic_clock);
}

void trp__channel_open(struct channel *channel, struct io *io, const struct role *role, int fd)
{
    channel->io = io;
    channel->role = role;
    channel->fd = fd;
    list_init(&channel->timer);
    list_init(&channel->slow_work);
    list_init(&channel->queued);
    list_append(&io->channels, &channel->member);
    list_append(&io->due, &channel->due);
}

void trp__channel_want_input(struct channel *channel, bool wanted)
{
    if (channel->wants_input == wanted)
        return;
    channel->wants_input = wanted;
    channel->io->backend->update(channel);
}

void trp__channel_receive(struct channel *channel, uint8_t *buffer, size_t room)
{
    assert(!channel->reading);
    ssize_t size = recv(channel->fd, buffer, room, MSG_DONTWAIT);
    if (!would_block(size))
        channel->role->received(channel, buffer, size < 0 ? -errno : size);
}

void trp__channel_start_timer(struct channel *channel, uint64_t delay_ns)
{
    struct link *timers = &channel->io->timers;
    list_remove(&channel->timer);
    channel->deadline_ns = trp__io_now_ns() + delay_ns;

    /* Nearly all timers have the same delay, so the search ends at once. */
    struct link *earlier = timers->prev;
    while (earlier != timers &&
           container_of(earlier, struct channel, timer)->deadline_ns > channel->deadline_ns)
        earlier = earlier->prev;
    list_append(earlier->next, &channel->timer);
}

void trp__channel_queue_slow_work(struct channel *channel)
{
    if (list_empty(&channel->slow_work))
        list_append(&channel->io->slow_work, &channel->slow_work);
}

void trp__channel_withdraw(struct channel *channel)
{
    assert(!channel->wants_input && channel->requests == 0 && list_empty(&channel->slow_work));
    list_remove(&channel->member);
    list_remove(&channel->due);
    list_remove(&channel->timer);
    *channel = (struct channel){.fd = channel->fd};
}

void trp__channel_release(struct channel *channel)
{
    if (channel->released)
        return;
    channel->released = true;
    channel->wants_input = false;
    list_remove(&channel->timer);
    list_remove(&channel->slow_work);
    list_remove(&channel->queued);
    channel->io->backend->update(channel);
    channel_mark_due(channel);
}

static void settle(struct channel *channel)
{
    if (!channel->released) {
        channel->role->settle(channel);
    } else if (channel->requests == 0) {
        list_remove(&channel->member);
        channel->role->free(channel);
    }
}

/* A channel that falls due again meanwhile waits for the next poll, so this ends. */
static void settle_due_channels(struct io *io)
{
    struct link due;
    list_init(&due);
    list_splice(&due, &io->due);
    while (!list_empty(&due))
        settle(container_of(list_pop(&due), struct channel, due));
}

static uint64_t next_timer_in_ns(const struct io *io)
{
    if (likely(list_empty(&io->timers)))
        return WAIT_FOREVER;
    uint64_t deadline_ns = container_of(io->timers.next, struct channel, timer)->deadline_ns;
    uint64_t now_ns = trp__io_now_ns();
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

static void expire_timers(struct io *io)
{
    while (next_timer_in_ns(io) == 0) {
        struct channel *channel = container_of(list_pop(&io->timers), struct channel, timer);
        channel->role->expired(channel);
    }
}

static void do_slow_work(struct io *io)
{
    uint64_t end_ns = trp__io_now_ns() + SLOW_WORK_BUDGET_NS;
    do {
        struct channel *channel = container_of(list_pop(&io->slow_work), struct channel, slow_work);
        channel->role->work_slowly(channel);
    } while (!list_empty(&io->slow_work) && trp__io_now_ns() < end_ns);
}

/* Acquire: pairs with the release in `io_wake`, so the caller sees what it was woken for. */
static bool take_wake(struct io *io)
{
    return atomic_exchange_explicit(&io->woken, false, memory_order_acquire);
}

static void wait_for_events(struct io *io, uint64_t wait_ns)
{
    uint64_t timer_ns = next_timer_in_ns(io);
    if (wait_ns > timer_ns)
        wait_ns = timer_ns;
    if (wait_ns > CENTURY_NS)
        wait_ns = WAIT_FOREVER;

    if (take_wake(io)) {
        io->backend->poll(io, 0);
    } else {
        io->backend->poll(io, wait_ns);
        take_wake(io);
    }
}

static bool has_own_work(const struct io *io)
{
    return !list_empty(&io->due) || !list_empty(&io->slow_work) || next_timer_in_ns(io) == 0;
}

static void io_poll(struct poller *poller, uint64_t wait_ns)
{
    struct io *io = container_of(poller, struct io, poller);
    assert(!io->polling);
    io->polling = true;
    if (has_own_work(io)) {
        expire_timers(io);
        if (unlikely(!list_empty(&io->slow_work)))
            do_slow_work(io);
        settle_due_channels(io);
        wait_ns = 0; /* A callback may have given the caller something to do. */
    }
    if (wait_ns == 0)
        io->backend->poll(io, 0);
    else
        wait_for_events(io, wait_ns);
    io->polling = false;
}

static bool io_ready(struct poller *poller)
{
    struct io *io = container_of(poller, struct io, poller);
    return has_own_work(io) || io->backend->ready(io);
}

static void io_wake(struct poller *poller)
{
    struct io *io = container_of(poller, struct io, poller);
    /* Release: pairs with `take_wake`. Nobody reads the counter, and it takes 2^64 to fill. */
    if (!atomic_exchange_explicit(&io->woken, true, memory_order_release))
        eventfd_write(io->wake_fd, 1);
}

static trp_status create_backend(struct io_options options, int wake_fd, struct io **io,
                                 trp_error *error)
{
    options.ring_entries = options.ring_entries ?: DEFAULT_RING_ENTRIES;
    options.buffer_count = options.buffer_count ?: DEFAULT_BUFFER_COUNT;
    options.buffer_bytes = options.buffer_bytes ?: DEFAULT_BUFFER_BYTES;

    if (options.kind != IO_EPOLL) {
        int refusal = trp__uring_create(&options, wake_fd, io);
        if (!refusal)
            return TRP_OK;
        if (options.kind == IO_URING)
            return trp__fail(error, TRP_FAILED, "cannot set up io_uring: %s", strerror(refusal));
    }
    int refusal = trp__epoll_create(&options, wake_fd, io);
    if (refusal)
        return trp__fail(error, TRP_FAILED, "cannot set up epoll: %s", strerror(refusal));
    return TRP_OK;
}

trp_status trp__io_create(const struct io_options *options, struct io **created, trp_error *error)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return trp__fail(error, TRP_FAILED, "cannot create an eventfd: %s", strerror(errno));

    struct io *io = nullptr;
    trp_status status = create_backend(*options, wake_fd, &io, error);
    if (status != TRP_OK) {
        close(wake_fd);
        return status;
    }
    io->poller = (struct poller){.poll = io_poll, .ready = io_ready, .wake = io_wake};
    io->wake_fd = wake_fd;
    list_init(&io->due);
    list_init(&io->timers);
    list_init(&io->slow_work);
    list_init(&io->queued);
    list_init(&io->channels);
    *created = io;
    return TRP_OK;
}

void trp__io_destroy(struct io *io)
{
    LIST_EACH(each, &io->channels)
        trp__channel_release(container_of(each, struct channel, member));
    while (!list_empty(&io->channels))
        io_poll(&io->poller, WAIT_FOREVER);

    int wake_fd = io->wake_fd;
    io->backend->destroy(io);
    close(wake_fd);
}

struct poller *trp__io_poller(struct io *io)
{
    return &io->poller;
}

enum io_kind trp__io_kind(const struct io *io)
{
    return io->backend->kind;
}

uint32_t trp__io_stream_count(const struct io *io)
{
    return io->stream_count;
}

void trp__io_set_linger_extension(struct io *io, bool is_enabled)
{
    io->extends_linger = is_enabled;
}
