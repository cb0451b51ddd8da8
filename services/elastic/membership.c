#include "services/elastic/membership.h"

#include <jansson.h>
#include <unistd.h>

#include "runtime/network.h"
#include "services/cluster/cluster.h"
#include "services/elastic/deal.h"
#include "services/elastic/enrolment.h"
#include "services/elastic/fence.h"
#include "services/elastic/records.h"
#include "services/elastic/simulated_notary.h"
#include "services/elastic/steward.h"
#include "services/etcd/etcd.h"
#include "services/location/shard.h"

enum {
    RESTOCK_PAUSE_US = 100000,
};

struct membership {
    trp_node *node;
    struct notary *notary;
    uint64_t first_place;
    struct fence fence;

    pthread_mutex_t lock; /* Held through each of the notary's events. */
    bool following;
    struct roster *roster; /* The latest. */

    struct pool *pool; /* Null in a simulation. */
    struct pool_work plea, restock;
    struct petition *_Atomic petition; /* While one is under way. */
    _Atomic uint64_t spare_ids;        /* The first of a block, or 0. */
};

/* The lease */

bool trp__membership_has_lease(struct membership *self)
{
    return !self || trp__fence_has_lease(&self->fence);
}

void trp__membership_evict(struct membership *self)
{
    trp__fence_terminate(&self->fence,
                         "this node is evicted: it reaches etcd, but not all other members");
}

bool trp__membership_has_terminated(const struct membership *self)
{
    return self && self->fence.exit_reason;
}

static void expel(struct membership *self)
{
    trp__fence_terminate(&self->fence, "this node has lost its lease");
}

static void renewed(void *context, uint64_t until_ns)
{
    trp__fence_extend_lease(&((struct membership *)context)->fence, until_ns);
}

static void lapsed(void *context)
{
    struct membership *self = context;
    pthread_mutex_lock(&self->lock);
    if (self->following)
        trp__fence_suspend_workers(&self->fence);
    pthread_mutex_unlock(&self->lock);
}

static void lost(void *context)
{
    struct membership *self = context;
    pthread_mutex_lock(&self->lock);
    if (self->following)
        expel(self);
    pthread_mutex_unlock(&self->lock);
}

/* The members */

static struct roster *next_roster(const struct membership *self, const struct snapshot *snapshot,
                                  const struct seat *seats)
{
    uint32_t shard_count = self->node->plan.config.location_shards;
    struct roster *roster = trp__roster_create(SEAT_COUNT, shard_count);
    roster->serial = self->roster->serial + 1;
    for (uint32_t node = 0; node < SEAT_COUNT; node++) {
        roster->members[node] = seats[node].first_place;
        roster->is_joining[node] =
            roster->members[node] && !trp__snapshot_find(snapshot, ACTIVE_KEY, node);
    }
    for (uint32_t i = 0; i < shard_count; i++) {
        struct post_lot lot = trp__post_lot(snapshot, SHARD_GROUP, i);
        roster->shards[i] = (struct tenure){lot.holder, lot.term ?: self->roster->shards[i].term};
    }
    return roster;
}

static void pass_on(struct membership *self, struct snapshot *snapshot)
{
    struct seat *seats = trp__seats_read(snapshot);
    struct roster *roster = next_roster(self, snapshot, seats);
    trp__roster_release(self->roster);
    self->roster = roster;
    if (!roster_has(roster, self->first_place)) {
        free(seats);
        expel(self);
        return;
    }
    if (self->node->cluster) {
        trp__cluster_follow(self->node->cluster, seats, roster_share(roster));
    } else {
        free(seats);
        trp__network_follow(self->node->host, roster_share(roster));
    }
    trp__steward_inform(self->node->host, *snapshot);
    *snapshot = (struct snapshot){};
}

static void changed(void *context, struct snapshot snapshot)
{
    struct membership *self = context;
    pthread_mutex_lock(&self->lock);
    if (self->following && !self->fence.exit_reason)
        pass_on(self, &snapshot);
    pthread_mutex_unlock(&self->lock);
    trp__snapshot_free(&snapshot);
}

/* Work for the notary, off the workers */

static void plead(struct pool_work *work, bool closing)
{
    struct membership *self = container_of(work, struct membership, plea);
    const struct petition *petition = self->petition;
    if (!closing && petition->removing_count)
        self->notary->remove(self->notary, petition->removing, petition->removing_count);
    if (!closing && petition->making_count)
        self->notary->make(self->notary, petition->making, petition->making_count);
}

static void end_plea(struct pool_work *work)
{
    trp__petition_free(
        atomic_exchange(&container_of(work, struct membership, plea)->petition, nullptr));
}

bool trp__membership_petition(struct membership *self, struct petition *petition)
{
    if (self->petition) {
        trp__petition_free(petition);
        return false;
    }
    self->petition = petition;
    if (self->pool)
        trp__pool_submit(self->pool, &self->plea);
    else
        trp__simulation_defer(self->node->simulation, &self->plea);
    return true;
}

static void restock(struct pool_work *work, bool closing)
{
    struct membership *self = container_of(work, struct membership, restock);
    uint64_t first = 0;
    while (!closing && !self->fence.is_stopping &&
           trp__reserve_ids(self->notary, place_node(self->first_place), &first) != TRP_OK)
        usleep(RESTOCK_PAUSE_US);
    self->spare_ids = first;
}

static void end_restock(struct pool_work *)
{
}

/* On a worker, which must not wait for the notary. */
static bool take_spare_ids(void *context, struct id_range *block)
{
    struct membership *self = context;
    uint64_t first = atomic_exchange(&self->spare_ids, 0);
    *block = (struct id_range){first, first + IDS_PER_BLOCK};
    if (first && self->pool)
        trp__pool_submit(self->pool, &self->restock);
    return first;
}

/* Joining and leaving */

static trp_status stock_ids(struct membership *self, trp_error *error)
{
    struct id_source *ids = &self->node->ids;
    uint32_t number = place_node(self->first_place);
    uint64_t first, spare;
    trp_status status = trp__reserve_ids(self->notary, number, &first)
                            ?: trp__reserve_ids(self->notary, number, &spare);
    if (status != TRP_OK)
        return trp__fail(error, is_transient_error(status) ? TRP_UNREACHABLE : TRP_FAILED,
                         "cannot reserve ids in etcd: %s", trp_status_text(status));
    self->spare_ids = spare;
    ids->block = (struct id_range){first, first + IDS_PER_BLOCK};
    ids->reserve = take_spare_ids;
    ids->context = self;
    return TRP_OK;
}

static trp_status open_notary(trp_node *node, const trp_node *beside, struct notary **notary,
                              trp_error *error)
{
    const struct etcd_config *config = &node->plan.config.cluster.etcd;
    if (node->simulation) {
        *notary = trp__simulated_notary_open(
            node->simulation, beside ? beside->membership->notary : nullptr, config->lease_ms);
        return TRP_OK;
    }
    trp_status status = trp__etcd_open(config, node->log, notary, error);
    if (status == TRP_OK)
        return TRP_OK;
    trp__blame(config->urls.origin, error);
    return is_transient_error(status) ? TRP_UNREACHABLE : TRP_INVALID_ARGUMENT;
}

static trp_status register_member(struct membership *self, struct host_options *options,
                                  trp_error *error)
{
    TRP_TRY(trp__enrol(self->node, self->notary, options->run, &options->node, error));
    self->first_place = place_first(options->node, options->run);
    TRP_TRY(stock_ids(self, error));
    self->roster->serial = 1;
    self->roster->members[options->node] = self->first_place;
    self->roster->is_joining[options->node] = true;
    options->node_count = SEAT_COUNT;
    options->roster = self->roster;
    return TRP_OK;
}

trp_status trp__membership_join(trp_node *node, const trp_node *beside,
                                struct host_options *options, struct membership **joined,
                                trp_error *error)
{
    const struct config *config = &node->plan.config;
    struct notary *notary;
    *joined = nullptr;
    TRP_TRY(open_notary(node, beside, &notary, error));
    struct membership *self = must(malloc(sizeof *self));
    *self = (struct membership){
        .node = node,
        .notary = notary,
        /* Nothing is served or saved before it is followed. */
        .fence = {node, notary, .lease_end_ns = NEVER},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .roster = trp__roster_create(SEAT_COUNT, config->location_shards),
        .pool = node->simulation ? nullptr : trp__pool_open("troupe-notary", 1, 2),
        .plea = {.run = plead, .done = end_plea},
        .restock = {.run = restock, .done = end_restock},
    };
    trp_status status = register_member(self, options, error);
    if (status == TRP_OK) {
        *joined = self;
        return TRP_OK;
    }
    trp__membership_end(self);
    /* Records of this attempt may outlive it, and the next must not take them for its own. */
    options->run = random_bits(node->simulation) | 1;
    return status;
}

void trp__membership_follow(struct membership *self)
{
    static const struct notary_events events = {changed, renewed, lapsed, lost};
    self->following = true;
    self->notary->follow(self->notary, &events, self);
}

bool trp__membership_give_notice(struct membership *self)
{
    trp__fence_begin_stop(&self->fence);
    pthread_mutex_lock(&self->lock);
    bool following = self->following;
    pthread_mutex_unlock(&self->lock);
    return following && !self->fence.exit_reason;
}

void trp__membership_unfollow(struct membership *self)
{
    pthread_mutex_lock(&self->lock);
    self->following = false;
    pthread_mutex_unlock(&self->lock);
}

void trp__membership_end(struct membership *self)
{
    if (!self)
        return;
    trp__fence_close(&self->fence);
    if (self->pool)
        trp__pool_close(self->pool);
    if (self->petition) { /* A chore that the simulation has not come to. */
        list_remove(&self->plea.link);
        end_plea(&self->plea);
    }
    self->notary->close(self->notary);
    trp__roster_release(self->roster);
    free(self);
}

struct notary *trp__membership_notary(const struct membership *self)
{
    return self->notary;
}
