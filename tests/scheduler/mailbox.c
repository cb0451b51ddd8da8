#include "scheduler/mailbox.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "support/seed.h"

TestSuite(mailbox, .timeout = 120);

enum {
    PRODUCERS = 4,
    EACH = 50000
};

struct item {
    ck_stack_entry_t entry;
    int producer, number;
};

static struct mailbox mailbox;
static sem_t wake;
static struct item items[PRODUCERS][EACH];

static void *produce(void *argument)
{
    struct item *own = argument;
    int producer = own->producer;
    for (int i = 0; i < EACH; i++) {
        own[i] = (struct item){.producer = producer, .number = i};
        if (trp__mailbox_push(&mailbox, &own[i].entry))
            sem_post(&wake);
        if (random() % 1024 == 0)
            sched_yield();
    }
    return nullptr;
}

Test(mailbox, a_consumer_that_sleeps_gets_all_of_each_producer_in_order)
{
    seed_random();
    sem_init(&wake, 0, 0);
    pthread_t threads[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++) {
        items[i][0].producer = i;
        pthread_create(&threads[i], nullptr, produce, items[i]);
    }

    int next[PRODUCERS] = {}, out_of_order = 0;
    for (int taken = 0; taken < PRODUCERS * EACH;) {
        if (mailbox_sleep_begin(&mailbox))
            sem_wait(&wake);
        mailbox_sleep_end(&mailbox);
        for (ck_stack_entry_t *entry = trp__mailbox_take(&mailbox); entry; entry = entry->next) {
            const struct item *item = container_of(entry, struct item, entry);
            out_of_order += item->number != next[item->producer]++;
            taken++;
        }
    }
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(threads[i], nullptr);
    cr_assert_eq(out_of_order, 0);
    cr_assert(mailbox_empty(&mailbox));
}

Test(mailbox, only_the_first_push_of_a_sleep_wakes)
{
    cr_assert_not(trp__mailbox_push(&mailbox, &items[0][0].entry));
    trp__mailbox_take(&mailbox);
    cr_assert(mailbox_sleep_begin(&mailbox));
    cr_assert(trp__mailbox_push(&mailbox, &items[0][1].entry));
    cr_assert_not(trp__mailbox_push(&mailbox, &items[0][2].entry));
}

Test(mailbox, a_consumer_with_mail_does_not_sleep)
{
    trp__mailbox_push(&mailbox, &items[0][0].entry);
    cr_assert_not(mailbox_sleep_begin(&mailbox));
}
