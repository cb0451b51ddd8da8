#include "ledger.h"

#include <troupe/scene.h>

struct ledger ledger;

static void trace(uint64_t number)
{
    ledger.messages++;
    ledger.trace = (ledger.trace ^ number ^ trp_now_ns()) * UINT64_C(0x100000001b3);
}

void ledger_receive(struct stream *stream, uint64_t number)
{
    CHECK(number > stream->received && number <= stream->sent);
    if (!ledger.stopping && !ledger.lossy) /* When stopping, a call may be cancelled unsent. */
        CHECK_EQ(number, stream->received + 1);
    stream->received = number;
    trace(number);
}

/* A new member may or may not get what was on its way when it joined. */
void ledger_hear(struct walker_record *walker, uint32_t group, uint32_t from, uint64_t number)
{
    uint64_t *heard = &walker->heard[group][from], joined_at = walker->joined_at[group][from];
    CHECK(walker->is_member[group]);
    CHECK(number > *heard);
    CHECK(ledger.lossy || ledger.stopping || number <= joined_at ||
          number == (*heard > joined_at ? *heard : joined_at) + 1);
    *heard = number;
    trace(number);
}

static void audit_walker(const struct walker_record *walker)
{
    CHECK_EQ(walker->copies, !walker->ended);
    if (walker->ended)
        return;
    CHECK_EQ(walker->alarms_rung, walker->alarms_set);
    for (uint32_t other = 0; other < ledger.walker_count; other++) {
        CHECK_EQ(walker->from[other].received, walker->from[other].sent);
        CHECK_EQ(walker->notices[other], walker->watches[other] && ledger.walkers[other].ended);
        for (int group = 0; group < GROUPS; group++)
            if (walker->is_member[group] &&
                ledger.shouted[group][other] > walker->joined_at[group][other])
                CHECK_EQ(walker->heard[group][other], ledger.shouted[group][other]);
    }
}

/* Whatever has failed, a watch on a walker that is gone has fired. */
static void audit_watches(const struct walker_record *watcher)
{
    for (uint32_t other = 0; watcher->copies && other < ledger.walker_count; other++)
        if (watcher->watches[other] && !ledger.walkers[other].copies)
            CHECK_EQ(watcher->notices[other], 1);
}

void ledger_audit(void)
{
    CHECK_EQ(ledger.waits_open, 0);
    for (uint32_t i = 0; i < ledger.walker_count; i++)
        audit_watches(&ledger.walkers[i]);
    if (ledger.lossy)
        return;
    CHECK_EQ(ledger.arrivals, ledger.departures);
    for (uint32_t i = 0; i < ledger.walker_count; i++) {
        if (ledger.walkers[i].born)
            audit_walker(&ledger.walkers[i]);
        for (int post = 0; post < POSTS; post++)
            CHECK_EQ(ledger.to_post[post][i].received, ledger.to_post[post][i].sent);
    }
}
