#include "scheduler/mailbox.h"

#include "scheduler/sanitizers.h"

bool trp__mailbox_push(struct mailbox *mailbox, ck_stack_entry_t *entry)
{
    /* Release: publishes the entry's contents to the acquire in trp__mailbox_take. */
    ck_pr_fence_release();
    UNDER_TSAN(__tsan_release(mailbox));
    UNDER_TSAN(AnnotateIgnoreWritesBegin(__FILE__, __LINE__));
    ck_stack_push_upmc(&mailbox->stack, entry);
    UNDER_TSAN(AnnotateIgnoreWritesEnd(__FILE__, __LINE__));

    /* Pairs with the fence in mailbox_sleep_begin. */
    ck_pr_fence_atomic_load();
    return ck_pr_load_uint(&mailbox->sleeping) && ck_pr_fas_uint(&mailbox->sleeping, false);
}

ck_stack_entry_t *trp__mailbox_take(struct mailbox *mailbox)
{
    if (mailbox_empty(mailbox))
        return nullptr;
    ck_stack_entry_t *newest = ck_stack_batch_pop_upmc(&mailbox->stack);
    ck_pr_fence_acquire();
    UNDER_TSAN(__tsan_acquire(mailbox));

    /* A lone entry is not written to, which would cost one more trip of its cache line. */
    if (!newest->next)
        return newest;
    ck_stack_entry_t *oldest = nullptr;
    while (newest) {
        ck_stack_entry_t *entry = newest;
        newest = entry->next;
        entry->next = oldest;
        oldest = entry;
    }
    return oldest;
}
