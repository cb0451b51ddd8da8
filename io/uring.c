/* The io_uring back end. It needs Linux 6.1.
 *
 * The kernel does its work only when this thread asks (DEFER_TASKRUN), and raises a flag in shared
 * memory when there is some (TASKRUN_FLAG). So an idle poll makes no system call.
 *
 * A quiet socket has one multishot receive standing. That would let a flooding one take every
 * buffer, so a socket that fills a buffer, or finds none, is *metered*: it reads one buffer at a
 * time and queues behind the others for each. */
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "io/channel.h"

#ifndef IORING_FEAT_NO_IOWAIT /* Linux 6.15 */
#define IORING_FEAT_NO_IOWAIT (1U << 17)
#define IORING_ENTER_NO_IOWAIT (1U << 7)
#endif

enum {
    COMPLETIONS_PER_ENTRY = 4,
    MAX_BUFFER_COUNT = 1 << 15, /* The kernel's limit. */
    BUFFER_GROUP = 0,
    METERED_READS = 16, /* Short reads in a row that earn a socket its multishot back. */
    MAX_EXTRA_ENTERS = 6,
    COMPLETIONS_PER_POLL = 64,
    LEAST_READS_STARTED = 8, /* So that the queue moves however busy the other sockets are. */
    MAX_SEND_BYTES = 1 << 30,
};

/* A request's user data is its channel's address plus one of these. */
enum request {
    REQUEST_CANCEL,
    REQUEST_WAKE,
    REQUEST_INPUT,
    REQUEST_SEND,
    REQUEST_MASK = 3,
};

struct uring {
    struct io io;
    struct io_uring ring;
    unsigned wait_flags; /* For io_uring_enter, when it blocks. */

    struct io_uring_buf_ring *free_buffers; /* One mapping: this ring, then the buffers. */
    uint8_t *buffers;
    size_t mapped_bytes;
    uint32_t buffer_count, buffer_bytes;
};

static struct uring *uring_of(struct io *io)
{
    return container_of(io, struct uring, io);
}

/* Buffers */

static uint8_t *buffer_at(const struct uring *uring, uint16_t id)
{
    return uring->buffers + (size_t)id * uring->buffer_bytes;
}

static void provide_buffer(struct uring *uring, uint16_t id)
{
    io_uring_buf_ring_add(uring->free_buffers, buffer_at(uring, id), uring->buffer_bytes, id,
                          io_uring_buf_ring_mask(uring->buffer_count), 0);
    io_uring_buf_ring_advance(uring->free_buffers, 1);
}

static int set_up_buffers(struct uring *uring, const struct io_options *options)
{
    uint32_t count = 1;
    while (count < options->buffer_count && count < MAX_BUFFER_COUNT)
        count *= 2;
    uring->buffer_count = count;
    uring->buffer_bytes = options->buffer_bytes;

    size_t ring_bytes = count * sizeof(struct io_uring_buf);
    uring->mapped_bytes = ring_bytes + (size_t)count * uring->buffer_bytes;
    void *memory = mmap(nullptr, uring->mapped_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return errno;
    uring->free_buffers = memory;
    uring->buffers = (uint8_t *)memory + ring_bytes;
    for (uint32_t id = 0; id < count; id++)
        provide_buffer(uring, (uint16_t)id);

    struct io_uring_buf_reg registration = {
        .ring_addr = (uintptr_t)memory, .ring_entries = count, .bgid = BUFFER_GROUP};
    return -io_uring_register_buf_ring(&uring->ring, &registration, 0);
}

/* Requests */

static void check_enter(int result)
{
    /* After any of these, whatever was not submitted is still queued for the next try. */
    if (likely(result >= 0) || result == -ETIME || result == -EINTR || result == -EAGAIN ||
        result == -EBUSY || result == -ENOMEM)
        return;
    trp__panic("io_uring_enter: %s", strerror(-result));
}

static struct io_uring_sqe *next_entry(struct uring *uring)
{
    struct io_uring_sqe *entry;
    while (unlikely(!(entry = io_uring_get_sqe(&uring->ring))))
        check_enter(io_uring_submit(&uring->ring));
    return entry;
}

static uint64_t user_data(const struct channel *channel, enum request request)
{
    return (uintptr_t)channel | request;
}

static void watch_wakes(struct uring *uring, int wake_fd)
{
    struct io_uring_sqe *entry = next_entry(uring);
    io_uring_prep_poll_multishot(entry, wake_fd, POLLIN);
    entry->user_data = REQUEST_WAKE;
}

static void cancel(struct channel *channel, enum request request)
{
    struct io_uring_sqe *entry = next_entry(uring_of(channel->io));
    io_uring_prep_cancel64(entry, user_data(channel, request), 0);
    entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
    entry->user_data = REQUEST_CANCEL;
}

static void start_reading(struct uring *uring, struct channel *channel)
{
    struct io_uring_sqe *entry = next_entry(uring);
    if (channel->role->accepted) {
        io_uring_prep_multishot_accept(entry, channel->fd, nullptr, nullptr, SOCK_CLOEXEC);
    } else {
        if (channel->uring.metered_reads > 0)
            io_uring_prep_recv(entry, channel->fd, nullptr, uring->buffer_bytes, 0);
        else
            io_uring_prep_recv_multishot(entry, channel->fd, nullptr, 0, 0);
        entry->flags |= IOSQE_BUFFER_SELECT;
        entry->buf_group = BUFFER_GROUP;
    }
    entry->user_data = user_data(channel, REQUEST_INPUT);
    channel->reading = true;
    channel->uring.cancelled = false;
    channel->requests++;
}

static void stop_reading(struct channel *channel)
{
    if (channel->reading && !channel->uring.cancelled) {
        channel->uring.cancelled = true;
        cancel(channel, REQUEST_INPUT);
    }
}

/* A read holds its buffer until it is reaped, so one that starts far ahead of the reaping finds
 * none and must queue again. Nor do more start than there are buffers, or the same sockets could
 * lose the race for them every time. */
static void start_queued_reads(struct uring *uring)
{
    int room = COMPLETIONS_PER_POLL - (int)io_uring_cq_ready(&uring->ring);
    uint32_t most = MIN((uint32_t)MAX(room, LEAST_READS_STARTED), uring->buffer_count);
    for (uint32_t i = 0; i < most && !list_empty(&uring->io.queued); i++)
        start_reading(uring, container_of(list_pop(&uring->io.queued), struct channel, queued));
}

static void queue_read(struct channel *channel)
{
    if (!channel->reading && list_empty(&channel->queued))
        list_append(&channel->io->queued, &channel->queued);
}

static void uring_update(struct channel *channel)
{
    if (channel->wants_input) {
        queue_read(channel);
        return;
    }
    list_remove(&channel->queued);
    stop_reading(channel);
    if (channel->released && channel->uring.sending)
        cancel(channel, REQUEST_SEND);
}

static void uring_send(struct channel *channel, const uint8_t *bytes, size_t size)
{
    struct io_uring_sqe *entry = next_entry(uring_of(channel->io));
    io_uring_prep_send(entry, channel->fd, bytes, size < MAX_SEND_BYTES ? size : MAX_SEND_BYTES,
                       MSG_NOSIGNAL);
    entry->user_data = user_data(channel, REQUEST_SEND);
    channel->uring.sending = true;
    channel->requests++;
}

/* Completions */

static void finish_request(struct channel *channel)
{
    channel->requests--;
    if (unlikely(!channel->wants_input)) /* It may be waiting to be freed or withdrawn. */
        channel_mark_due(channel);
}

static void meter(struct uring *uring, struct channel *channel, int result)
{
    if (unlikely(result == -ENOBUFS || result == (int)uring->buffer_bytes)) {
        channel->uring.metered_reads = METERED_READS;
        stop_reading(channel);
    } else if (channel->uring.metered_reads > 0) {
        channel->uring.metered_reads--;
    }
}

static void complete_receive(struct uring *uring, struct channel *channel, int result,
                             uint32_t flags)
{
    uint16_t id = (uint16_t)(flags >> IORING_CQE_BUFFER_SHIFT);
    meter(uring, channel, result);
    if (result != -ENOBUFS && !channel->released)
        channel->role->received(channel, buffer_at(uring, id), result);
    if (flags & IORING_CQE_F_BUFFER)
        provide_buffer(uring, id);
}

static void complete_input(struct uring *uring, struct channel *channel, int result, uint32_t flags)
{
    /* A multishot also ends when the completion queue overflows, and then with data. */
    if (!(flags & IORING_CQE_F_MORE)) {
        channel->reading = false;
        finish_request(channel);
        if (channel->wants_input)
            queue_read(channel);
    }
    if (result == -ECANCELED || result == -EINTR || result == -EAGAIN)
        return;
    if (channel->role->accepted)
        channel->role->accepted(channel, result);
    else
        complete_receive(uring, channel, result, flags);
}

static void complete_send(struct channel *channel, int result)
{
    channel->uring.sending = false;
    finish_request(channel);
    if (!channel->released)
        channel->role->sent(channel, result);
}

static void complete(struct uring *uring, const struct io_uring_cqe *completion)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel keeps the address as a number. */
    struct channel *channel = (void *)(uintptr_t)(completion->user_data & ~(uint64_t)REQUEST_MASK);
    switch (completion->user_data & REQUEST_MASK) {
    case REQUEST_INPUT:
        complete_input(uring, channel, completion->res, completion->flags);
        break;
    case REQUEST_SEND:
        complete_send(channel, completion->res);
        break;
    case REQUEST_WAKE:
        if (!(completion->flags & IORING_CQE_F_MORE))
            watch_wakes(uring, uring->io.wake_fd);
        break;
    default: /* A cancellation came too late, and its target's completion tells all. */
        break;
    }
}

/* Takes only a few at a time. Their mail is then handled while it is in the cache, and their
 * answers keep the clients at work meanwhile. */
static void reap(struct uring *uring)
{
    struct io_uring_cq *queue = &uring->ring.cq;
    for (unsigned left = MIN(io_uring_cq_ready(&uring->ring), COMPLETIONS_PER_POLL); left > 0;
         left--) {
        complete(uring, &queue->cqes[*queue->khead & queue->ring_mask]);
        io_uring_cq_advance(&uring->ring, 1);
    }
}

/* Polling */

static bool kernel_has_work(const struct uring *uring)
{
    return IO_URING_READ_ONCE(*uring->ring.sq.kflags) & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW);
}

static inline bool uring_ready(struct io *io)
{
    struct uring *uring = uring_of(io);
    return kernel_has_work(uring) || !list_empty(&uring->io.queued) ||
           io_uring_sq_ready(&uring->ring) > 0 || io_uring_cq_ready(&uring->ring) > 0;
}

/* Calls io_uring_enter directly, because liburing 2.3 cannot pass IORING_ENTER_NO_IOWAIT. */
static int wait_for_completion(struct uring *uring, uint64_t wait_ns)
{
    struct io_uring_sq *queue = &uring->ring.sq;
    queue->sqe_head = queue->sqe_tail;
    /* Release: publishes the prepared entries to the kernel. */
    io_uring_smp_store_release(queue->ktail, queue->sqe_tail);

    struct __kernel_timespec timeout = {.tv_sec = (int64_t)(wait_ns / NS_PER_SECOND),
                                        .tv_nsec = (int64_t)(wait_ns % NS_PER_SECOND)};
    struct io_uring_getevents_arg argument = {.ts = wait_ns == WAIT_FOREVER ? 0
                                                                            : (uintptr_t)&timeout};
    return io_uring_enter2((unsigned)uring->ring.enter_ring_fd, io_uring_sq_ready(&uring->ring), 1,
                           uring->wait_flags, (sigset_t *)&argument, sizeof argument);
}

static int submit_and_wait(struct uring *uring, uint64_t wait_ns)
{
    if (wait_ns == 0 || !list_empty(&uring->io.queued))
        return io_uring_submit_and_get_events(&uring->ring);
    if (io_uring_cq_ready(&uring->ring) > 0)
        return io_uring_submit(&uring->ring);
    return wait_for_completion(uring, wait_ns);
}

/* Recent kernels serve only 20 sockets a call, too few for a worker whose steps are long. */
static void collect_more(struct uring *uring)
{
    for (int round = 0; round < MAX_EXTRA_ENTERS; round++) {
        if (!kernel_has_work(uring) || io_uring_cq_ready(&uring->ring) >= COMPLETIONS_PER_POLL)
            return;
        check_enter(io_uring_get_events(&uring->ring));
    }
}

static void uring_poll(struct io *io, uint64_t wait_ns)
{
    if (wait_ns == 0 && !uring_ready(io))
        return;
    struct uring *uring = uring_of(io);
    start_queued_reads(uring);
    check_enter(submit_and_wait(uring, wait_ns));
    collect_more(uring);
    reap(uring);
}

static void uring_destroy(struct io *io)
{
    struct uring *uring = uring_of(io);
    io_uring_queue_exit(&uring->ring);
    if (uring->free_buffers)
        munmap(uring->free_buffers, uring->mapped_bytes);
    free(uring);
}

static const struct backend uring_backend = {
    .kind = IO_URING,
    .poll = uring_poll,
    .ready = uring_ready,
    .destroy = uring_destroy,
    .update = uring_update,
    .send = uring_send,
};

int trp__uring_create(const struct io_options *options, int wake_fd, struct io **io)
{
    struct uring *uring = must(calloc(1, sizeof *uring));
    struct io_uring_params parameters = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE |
                 IORING_SETUP_CLAMP,
        .cq_entries = options->ring_entries * COMPLETIONS_PER_ENTRY,
    };
    int refusal = -io_uring_queue_init_params(options->ring_entries, &uring->ring, &parameters);
    if (refusal) {
        free(uring);
        return refusal;
    }
    refusal = set_up_buffers(uring, options);
    if (refusal) {
        uring_destroy(&uring->io);
        return refusal;
    }
    uring->wait_flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    if (parameters.features & IORING_FEAT_NO_IOWAIT) /* Otherwise idle time counts as iowait. */
        uring->wait_flags |= IORING_ENTER_NO_IOWAIT;
    if (io_uring_register_ring_fd(&uring->ring) == 1) /* Only a saving, so it may fail. */
        uring->wait_flags |= IORING_ENTER_REGISTERED_RING;
    uring->io.backend = &uring_backend;
    watch_wakes(uring, wake_fd);
    *io = &uring->io;
    return 0;
}
