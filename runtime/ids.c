#include "runtime/ids.h"

#include <string.h>
#include <xxhash.h>

#include "scheduler/base.h"

enum {
    IDS_PER_RANGE = 1 << 16
};

/* It is not aligned, so two overlap only if they begin within the ids that one has issued. */
static struct id_range choose_random_block(void)
{
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    uint64_t first =
        FIRST_RANDOM_BLOCK * IDS_PER_BLOCK + bits % ((BLOCKS_PER_REGION - 1) * IDS_PER_BLOCK);
    return (struct id_range){first, first + IDS_PER_BLOCK};
}

static TRP__COLD void take_range(struct id_source *source, struct id_range *own)
{
    pthread_mutex_lock(&source->lock);
    struct id_range *block = &source->block;
    if (block->next == block->end) {
        source->is_reserved = source->reserve && source->reserve(source->context, block);
        if (!source->is_reserved)
            *block = choose_random_block();
    }
    *own = (struct id_range){block->next, MIN(block->next + IDS_PER_RANGE, block->end)};
    block->next = own->end;
    pthread_mutex_unlock(&source->lock);
}

trp_id trp__id_generate(struct id_source *source, struct id_range *own)
{
    if (own->next == own->end)
        take_range(source, own);
    return (source->node + UINT64_C(1)) * ID_COUNTER_END | own->next++;
}

trp_id trp_id_named(const char *name)
{
    return XXH3_64bits(name, strlen(name)) % (ID_COUNTER_END - 1) + 1;
}
