/* Generated ids: the node's number plus one, above a 52-bit counter. The node reserves blocks of
 * the counter durably before it uses them, so none is issued twice, whatever the clock does.
 *
 * The counter's 2^20 blocks make four regions, so that no two sources overlap: those of the data
 * directory, of the store, of etcd, and of the random blocks that are used when none can be
 * reserved. */
#pragma once

#include <pthread.h>

#include <troupe/entity.h>

struct id_range {
    uint64_t next, end;
};

/* One for the node. Workers take ranges from it, so they rarely meet at its lock. */
struct id_source {
    pthread_mutex_t lock;
    uint32_t node;
    struct id_range block;
    bool is_reserved; /* Whether `block` came from `reserve`, as opposed to being random. */
    /* Moves `block` on to one that was never used, or returns false. Null if nothing outlives the
     * process. */
    bool (*reserve)(void *context, struct id_range *block);
    void *context;
};

constexpr uint64_t ID_COUNTER_END = UINT64_C(1) << 52;
/* Enough that a running node hardly ever needs another, and few enough for many starts. */
constexpr uint64_t IDS_PER_BLOCK = UINT64_C(1) << 32;
/* The size of a region, and where the store's and the random one begin, in blocks. */
constexpr uint64_t BLOCKS_PER_REGION = ID_COUNTER_END / IDS_PER_BLOCK / 4;
constexpr uint64_t FIRST_STORE_BLOCK = BLOCKS_PER_REGION;
constexpr uint64_t FIRST_RANDOM_BLOCK = 3 * BLOCKS_PER_REGION;

trp_id trp__id_generate(struct id_source *source, struct id_range *own);
