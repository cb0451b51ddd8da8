#include "services/node/store_ids.h"

#include <unistd.h>

#include "runtime/errand.h"
#include "scheduler/pool.h"
#include "services/cluster/cluster.h"
#include "services/node/node.h"
#include "services/node/store_marker.h"
#include "services/store/committer.h"

enum {
    RETRY_INTERVAL_US = 100000
};

struct store_ids {
    trp_node *node;
    struct pool *pool;
    struct pool_work refill; /* Queued or running whenever `spare` is empty. */
    atomic_bool is_stopping;
    struct id_range spare; /* Under the lock of `node->ids`. */

    /* These belong to the thread that is reserving. */
    bool (*reserve_local)(void *context, struct id_range *block);
    void *local_context;
    struct id_range local_block; /* Gives the next floor. Empty once that has been used. */
};

/* On a worker, with the source's lock held. */
static bool take_spare_block(void *context, struct id_range *block)
{
    struct store_ids *self = context;
    if (!self->spare.end)
        return false;
    *block = self->spare;
    self->spare = (struct id_range){};
    trp__pool_submit(self->pool, &self->refill);
    return true;
}

static void discard_cached_range(struct runtime *runtime, struct errand *errand)
{
    runtime->ids = (struct id_range){};
    free(errand);
}

/* One block makes both the first block and its spare, so that a start uses up only one. */
static void install_block(struct store_ids *self, uint64_t block_index)
{
    struct id_source *source = &self->node->ids;
    uint64_t first = block_index * IDS_PER_BLOCK;
    pthread_mutex_lock(&source->lock);
    bool replaces_block = !source->is_reserved;
    uint64_t spare_first = replaces_block ? first + IDS_PER_BLOCK / 2 : first;
    if (replaces_block)
        source->block = (struct id_range){first, spare_first};
    source->is_reserved = true;
    self->spare = (struct id_range){spare_first, first + IDS_PER_BLOCK};
    pthread_mutex_unlock(&source->lock);

    struct host *host = self->node->host;
    for (uint32_t i = 0; replaces_block && i < host->options.workers; i++) {
        struct errand *errand = must(malloc(sizeof *errand));
        errand->arrive = discard_cached_range;
        trp__errand_send(host, host->first_place + i, errand);
    }
}

static bool is_store_in_contact(const trp_node *node)
{
    const struct config *config = &node->plan.config;
    return !config_store_is_elsewhere(config) ||
           trp__cluster_report(node->cluster, config->store.node).state == MEMBER_IN_CONTACT;
}

/* The store alone keeps ids unique, so a failure of the local source only lowers the floor. */
static uint64_t get_floor(struct store_ids *self)
{
    if (!self->local_block.end && !self->reserve_local(self->local_context, &self->local_block))
        self->local_block = (struct id_range){};
    return FIRST_STORE_BLOCK + self->local_block.next / IDS_PER_BLOCK % BLOCKS_PER_REGION;
}

/* Returns false if it should be retried. */
static bool reserve_block(struct store_ids *self)
{
    trp_node *node = self->node;
    if (!is_store_in_contact(node))
        return false;
    struct query query = {SQL_RESERVE_IDS, .id = node->ids.node, .epoch = get_floor(self)};
    if (trp__committer_run_query(node->committer, &query, node->plan.config.store.timeout_ms) !=
        TRP_OK)
        return false;
    self->local_block = (struct id_range){};
    trp__store_marker_write(node);
    uint64_t block_offset = query.number - FIRST_STORE_BLOCK;
    if (block_offset >= BLOCKS_PER_REGION) {
        trp__log(node->log, TRP_WARNING,
                 "the store has no more id blocks for node number %u, so it uses random blocks",
                 node->ids.node);
        return true;
    }
    if (query.number > query.epoch && !node->membership)
        trp__data_folder_skip_ids(&node->data, (block_offset + 1) * IDS_PER_BLOCK);
    install_block(self, query.number);
    return true;
}

static void refill_spare(struct pool_work *work, bool)
{
    struct store_ids *self = container_of(work, struct store_ids, refill);
    while (!self->is_stopping && !reserve_block(self))
        usleep(RETRY_INTERVAL_US);
}

static void finish_refill(struct pool_work *)
{
}

struct store_ids *trp__store_ids_create(trp_node *node)
{
    struct id_source *source = &node->ids;
    struct store_ids *self = must(malloc(sizeof *self));
    struct pool *pool = trp__pool_open("troupe-ids", 1, 1);
    pthread_mutex_lock(&source->lock);
    *self = (struct store_ids){
        .node = node,
        .pool = pool,
        .refill = {.run = refill_spare, .done = finish_refill},
        .reserve_local = source->reserve,
        .local_context = source->context,
        .local_block = source->block,
    };
    source->block = (struct id_range){};
    source->is_reserved = false;
    source->reserve = take_spare_block;
    source->context = self;
    pthread_mutex_unlock(&source->lock);
    return self;
}

void trp__store_ids_start(struct store_ids *self)
{
    if (!reserve_block(self))
        trp__pool_submit(self->pool, &self->refill);
}

void trp__store_ids_free(struct store_ids *self)
{
    if (!self)
        return;
    struct id_source *source = &self->node->ids;
    pthread_mutex_lock(&source->lock);
    source->reserve = nullptr;
    pthread_mutex_unlock(&source->lock);
    self->is_stopping = true;
    trp__pool_close(self->pool);
    free(self);
}
