/* A lock-free queue with many producers and one consumer, who may sleep.
 *
 * Producers push onto a stack; the consumer takes all of it at once and reverses it.
 *
 * No wake-up is lost. The consumer announces sleep, fences, and then looks for entries. A producer
 * pushes, fences, and then looks for the announcement. So at least one sees the other. */
#pragma once

#include <ck_pr.h>
#include <ck_stack.h>

#include "scheduler/base.h"

/* On a line of its own, which a producer already holds when it reads `sleeping`. */
struct mailbox {
    alignas(CACHE_LINE) ck_stack_t stack;
    unsigned sleeping;
};

/* Any thread. Returns whether the caller must wake the consumer; one caller is told per sleep. */
bool trp__mailbox_push(struct mailbox *mailbox, ck_stack_entry_t *entry);

/* Any thread. If so, the consumer has yet to call mailbox_sleep_end. */
static inline bool mailbox_consumer_sleeps(const struct mailbox *mailbox)
{
    return ck_pr_load_uint(&mailbox->sleeping);
}

/* The rest is the consumer's. */

/* Every entry, oldest first, or null. */
ck_stack_entry_t *trp__mailbox_take(struct mailbox *mailbox);

static inline bool mailbox_empty(const struct mailbox *mailbox)
{
    return !ck_pr_load_ptr(&mailbox->stack.head);
}

/* Returns whether it is safe to sleep. Either way, mailbox_sleep_end follows. */
static inline bool mailbox_sleep_begin(struct mailbox *mailbox)
{
    ck_pr_store_uint(&mailbox->sleeping, true);
    ck_pr_fence_memory();
    return mailbox_empty(mailbox);
}

static inline void mailbox_sleep_end(struct mailbox *mailbox)
{
    ck_pr_store_uint(&mailbox->sleeping, false);
}
