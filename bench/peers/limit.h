/* The yardstick: Troupe's way of moving messages with nothing else in the way.
 *
 * It has batches of inline messages, one lock-free mailbox a worker, checked addresses and dispatch
 * through a table. It has no bounds, ordering, metrics, scenes or codec, and it never sleeps. */
#pragma once

#include "harness/harness.h"

enum opcode {
    OP_TOKEN,
    OP_ITEM,
    OP_ACK,
    OP_REQUEST,
    OP_REPLY,
    OP_COUNT
};

struct message {
    uint64_t to, from;
    uint64_t opcode;
    uint64_t value;
};

struct link {
    struct link *previous, *next;
};

struct actor {
    uint64_t address, peer;
    uint64_t total;
    void *coroutine;
    struct link deadline;
};

typedef void limit_handler(struct actor *actor, const struct message *message);
extern limit_handler *const limit_handlers[OP_COUNT];

/* How many of the things that the workload measures this worker has done. */
extern thread_local uint64_t limit_done;

/* The state of a run at the moment when it was stopped. */
struct audit {
    uint64_t done;
    uint64_t actor_totals;
    uint64_t unread[OP_COUNT];
    uint64_t unread_values[OP_COUNT];
};

uint64_t limit_address(const struct run *run, uint32_t index);
void limit_send(uint64_t to, uint64_t from, enum opcode opcode, uint64_t value);

/* Calls `start` for each actor on its worker, then delivers mail for the run's time. */
struct audit limit_run(struct run *run,
                       void (*start)(const struct run *run, uint32_t index, struct actor *actor));
