#include "harness/ring.h"

#include <stdlib.h>
#include <string.h>

#include "harness/harness.h"
#include "harness/machine.h"

enum {
    RING_ENTRIES = 2048,
    BUFFER_COUNT = 1024, /* Four for each connection. */
    BUFFER_BYTES = 1024, /* All that one connection can have in flight. */
    BUFFER_GROUP = 0,
};

bool bench_ring_open(struct ring *ring)
{
    unsigned flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
    int result = io_uring_queue_init(RING_ENTRIES, &ring->uring, flags);
    if (result < 0)
        return bench_fail("the TCP workloads need io_uring: %s", strerror(-result));

    ring->provided = bench_allocate(BUFFER_COUNT, sizeof(struct io_uring_buf));
    ring->buffers = bench_allocate(BUFFER_COUNT, BUFFER_BYTES);
    struct io_uring_buf_reg registration = {
        .ring_addr = (uintptr_t)ring->provided, .ring_entries = BUFFER_COUNT, .bgid = BUFFER_GROUP};
    result = io_uring_register_buf_ring(&ring->uring, &registration, 0);
    if (result < 0) {
        bench_ring_close(ring);
        return bench_fail("the TCP workloads need provided buffers: %s", strerror(-result));
    }
    for (uint32_t buffer = 0; buffer < BUFFER_COUNT; buffer++)
        bench_ring_recycle(ring, (uint16_t)buffer);
    return true;
}

void bench_ring_close(struct ring *ring)
{
    /* A ring closes in the background, so first take the buffers away from it. */
    io_uring_unregister_buf_ring(&ring->uring, BUFFER_GROUP);
    io_uring_queue_exit(&ring->uring);
    free(ring->buffers);
    free(ring->provided);
}

struct io_uring_sqe *bench_ring_entry(struct ring *ring, uint64_t tag)
{
    if (io_uring_sq_space_left(&ring->uring) == 0)
        io_uring_submit(&ring->uring);
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring->uring);
    io_uring_sqe_set_data64(entry, tag);
    return entry;
}

void bench_ring_receive(struct ring *ring, int socket, uint64_t tag)
{
    struct io_uring_sqe *entry = bench_ring_entry(ring, tag);
    io_uring_prep_recv_multishot(entry, socket, nullptr, 0, 0);
    entry->flags |= IOSQE_BUFFER_SELECT;
    entry->buf_group = BUFFER_GROUP;
}

void bench_ring_send(struct ring *ring, int socket, const void *bytes, size_t size, uint64_t tag)
{
    struct io_uring_sqe *entry = bench_ring_entry(ring, tag);
    io_uring_prep_send(entry, socket, bytes, size, MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL);
    entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
}

uint8_t *bench_ring_bytes(const struct ring *ring, uint16_t buffer)
{
    return ring->buffers + (size_t)buffer * BUFFER_BYTES;
}

void bench_ring_recycle(struct ring *ring, uint16_t buffer)
{
    io_uring_buf_ring_add(ring->provided, bench_ring_bytes(ring, buffer), BUFFER_BYTES, buffer,
                          io_uring_buf_ring_mask(BUFFER_COUNT), 0);
    io_uring_buf_ring_advance(ring->provided, 1);
}
