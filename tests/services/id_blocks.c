/* What a node does at the end of a block of ids. The tests move the counter there, since generating
 * 2^32 ids takes too long. */
#include "services/node/node.h"
#include "support/node.h"
#include "support/scratch.h"

static void tear_down(void)
{
    node_stop();
    scratch_remove();
}

TestSuite(id_blocks, .init = scratch_enter, .fini = tear_down, .timeout = 120);

TRP_SCENE(Factory, { int unused; });
TRP_ACTOR(Product, { int unused; });

#define FACTORY "workers: 1\ndata: data\nscenes: { factory: { type: Factory } }\n"

static trp_status generate_id(void *factory, void *id)
{
    test_node->host->runtimes[0]->ids = (struct id_range){};
    Product *product;
    TRP_TRY(trp_create(factory, Product, &product));
    *(trp_id *)id = trp_id_of(product);
    return TRP_OK;
}

static uint64_t generate_counter_value(void)
{
    trp_id id;
    CHECK_OK(trp_node_run(test_node, "factory", generate_id, &id));
    return id % ID_COUNTER_END;
}

/* Returns the counter value of the next id. */
static uint64_t exhaust_block(void)
{
    struct id_source *source = &test_node->ids;
    pthread_mutex_lock(&source->lock);
    source->block.next = source->block.end;
    pthread_mutex_unlock(&source->lock);
    return generate_counter_value();
}

Test(id_blocks, store_refills_the_spare_block)
{
    node_start(FACTORY "modules: ['" WORLD_MODULE "']");
    uint64_t value = exhaust_block(); /* The second half of the first block is the first spare. */
    CHECK_EQ(value, FIRST_STORE_BLOCK * IDS_PER_BLOCK + IDS_PER_BLOCK / 2);
    for (int i = 0; i < 4; i++) {
        uint64_t previous_value = value;
        AWAIT((value = exhaust_block()) < FIRST_RANDOM_BLOCK * IDS_PER_BLOCK);
        CHECK(value >= previous_value + IDS_PER_BLOCK / 2);
        CHECK(value < (FIRST_STORE_BLOCK + BLOCKS_PER_REGION) * IDS_PER_BLOCK);
    }
}

Test(id_blocks, full_disk_gives_a_random_block)
{
    node_start(FACTORY);
    CHECK_EQ(symlink("/dev/full", "data/ids.new"), 0);
    CHECK(exhaust_block() >= FIRST_RANDOM_BLOCK * IDS_PER_BLOCK);
    CHECK_EQ(unlink("data/ids.new"), 0);
    CHECK_EQ(exhaust_block(), IDS_PER_BLOCK);
}
