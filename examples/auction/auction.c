/* A house sells three lots to bidders that run by themselves. Each lot goes to the last bidder once
 * the room has been quiet for a while, and each bid and sale is written to ledger.txt first. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "auction.troupe.h"

enum {
    STEP = 10,
    QUIET_MS = 150,
    LOT_LOCK = 1,
};

/* The ledger. Writing it blocks, so that is a job. */

TRP_POOL(disk, .threads = 1);
TRP_VALUE(Entry, { char line[128]; });

static trp_status append(Entry *entry)
{
    int file = open("ledger.txt", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (file < 0)
        return TRP_FAILED;
    bool written = dprintf(file, "%s\n", entry->line) > 0 && fdatasync(file) == 0;
    return close(file) == 0 && written ? TRP_OK : TRP_FAILED;
}
TRP_JOB(Entry, disk, append, nullptr);

static trp_status record(const char *what, const char *lot, uint32_t bidder, uint32_t price)
{
    Entry entry;
    snprintf(entry.line, sizeof entry.line, "%s %s %u %u", what, lot, bidder, price);
    return trp_run_job(Entry, &entry);
}

/* The bidders */

TRP_SCENE(Bidder, {
    uint32_t spent;
    trp_timer paddle;
});

static trp_status raise_paddle(Bidder *self)
{
    uint32_t index = trp_scene_info_of(self)->index, budget = 100 + 20 * index;
    Auction__Bid bid = {.bidder = index, .limit = (budget - self->spent) / 2};
    trp_status status = trp_call(trp_scene_find("house"), &bid, nullptr);
    return status == TRP_DENIED ? TRP_OK : status;
}
TRP_ROUTINE(Bidder, raise_paddle);

static trp_status start_bidding(Bidder *self, const Auction__Open *)
{
    self->paddle = trp_timer_start(self, raise_paddle, .every_ms = 20 + trp_random() % 20);
    return TRP_OK;
}
TRP_HANDLER(Bidder, Auction__Open, start_bidding);

static trp_status stop_bidding(Bidder *self, const Auction__Sold *sold)
{
    const trp_scene_info *scene = trp_scene_info_of(self);
    trp_timer_cancel(self->paddle);
    if (sold->bidder == scene->index) {
        self->spent += sold->price;
        trp_log(TRP_INFO, "%s buys the %s for %u", scene->name, sold->lot, sold->price);
    }
    return TRP_OK;
}
TRP_HANDLER(Bidder, Auction__Sold, stop_bidding);

/* The house */

TRP_SCENE(House, {
    char lot[16]; /* Empty between lots. */
    uint32_t price, leader;
});

TRP_VALUE(Raised, {});

/* The auctioneer runs beside the house's mail. The lock keeps the hammer from falling while a bid
 * is being written down. */
static trp_status take_bid(House *self, const Auction__Bid *bid)
{
    TRP_TRY(trp_lock(LOT_LOCK, nullptr));
    bool leads = self->price && self->leader == bid->bidder;
    if (!self->lot[0] || leads || self->price + STEP > bid->limit)
        return TRP_DENIED;
    TRP_TRY(record("bid", self->lot, bid->bidder, self->price + STEP));
    self->price += STEP;
    self->leader = bid->bidder;
    trp_notify(self, Raised);
    return TRP_OK;
}
TRP_HANDLER(House, Auction__Bid, take_bid);

/* Returns when the price has stood for QUIET_MS, with the lot closed to further bids. */
static trp_status await_last_bid(House *self)
{
    while (self->lot[0]) {
        uint32_t price = self->price;
        trp_status status = trp_await(self, Raised, nullptr, .timeout_ms = QUIET_MS);
        if (status != TRP_OK && status != TRP_TIMED_OUT)
            return status;
        trp_lock_hold hold;
        TRP_TRY(trp_lock(LOT_LOCK, &hold));
        if (price && self->price == price)
            self->lot[0] = '\0';
        trp_unlock(hold);
    }
    return TRP_OK;
}

static trp_status sell(House *self, const char *lot)
{
    uint32_t count = trp_scene_count(Bidder);
    trp_request *requests = trp_alloc(count * sizeof *requests);
    *self = (House){};
    snprintf(self->lot, sizeof self->lot, "%s", lot);
    Auction__Open opened = {};
    for (uint32_t i = 0; i < count; i++)
        requests[i] = TRP_REQUEST(trp_scene_at(Bidder, i), &opened, nullptr);
    TRP_TRY(trp_call_all(requests, count));

    TRP_TRY(await_last_bid(self));
    TRP_TRY(record("sale", lot, self->leader, self->price));
    Auction__Sold sold = {.lot = (char *)lot, .bidder = self->leader, .price = self->price};
    for (uint32_t i = 0; i < count; i++)
        requests[i] = TRP_REQUEST(trp_scene_at(Bidder, i), &sold, nullptr);
    return trp_call_all(requests, count);
}

static trp_status auctioneer(House *self)
{
    TRP_TRY(sell(self, "vase"));
    TRP_TRY(sell(self, "clock"));
    TRP_TRY(sell(self, "violin"));
    trp_log(TRP_INFO, "the auction is over");
    return TRP_OK;
}
TRP_ROUTINE(House, auctioneer);

static trp_status open_doors(House *self)
{
    trp_go(self, auctioneer);
    return TRP_OK;
}
TRP_SCENE_START(House, open_doors);
