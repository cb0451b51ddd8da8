/* An io_uring with provided receive buffers, for the load generator and the bare echo. */
#pragma once

#include <liburing.h>
#include <stdint.h>

/* For one thread. */
struct ring {
    struct io_uring uring;
    struct io_uring_buf_ring *provided;
    uint8_t *buffers;
};

/* Says why before it returns false. */
bool bench_ring_open(struct ring *ring);
void bench_ring_close(struct ring *ring);

/* The next submission, whose completions will carry `tag`. */
struct io_uring_sqe *bench_ring_entry(struct ring *ring, uint64_t tag);
/* Receives into provided buffers until a completion lacks IORING_CQE_F_MORE. */
void bench_ring_receive(struct ring *ring, int socket, uint64_t tag);
/* Sends at the next submit, and never waits: a full socket is an error. So sends keep their order,
 * and `bytes` can be reused once submitted. Only a failure has a completion. */
void bench_ring_send(struct ring *ring, int socket, const void *bytes, size_t size, uint64_t tag);

static inline uint16_t bench_ring_buffer_of(const struct io_uring_cqe *completion)
{
    return (uint16_t)(completion->flags >> IORING_CQE_BUFFER_SHIFT);
}

uint8_t *bench_ring_bytes(const struct ring *ring, uint16_t buffer);
void bench_ring_recycle(struct ring *ring, uint16_t buffer);
