/* A node whose handlers' stacks would fill the process's table of mappings, as they do on a kernel
 * without MADV_GUARD_INSTALL. */
#include <errno.h>
#include <stdatomic.h>

#include "mapping_table.h"
#include "support/node.h"
#include "support/refuse.h"
#include <troupe/troupe.h>

TestSuite(mappings, .fini = node_stop, .timeout = 120);

enum {
    WORKER_COUNT = 3,
    WAITS_PER_WORKER = 2000,
    WAIT_COUNT = WORKER_COUNT * WAITS_PER_WORKER,
    /* The reserve at the default limit, and enough for a few hundred stacks. */
    FREE_MAPPING_COUNT = 8192 + 1000,
};

static atomic_uint started_count, overloaded_count, finished_count;

TRP_SCENE(Waiter, {});
TRP_VALUE(Release, {});

static trp_status wait_for_release(Waiter *self)
{
    started_count++;
    trp_status status = trp_await(self, Release, nullptr, .timeout_ms = 100000);
    CHECK(status == TRP_OK || status == TRP_OVERLOADED);
    overloaded_count += status == TRP_OVERLOADED;
    finished_count++;
    return TRP_OK;
}
TRP_ROUTINE(Waiter, wait_for_release);

static trp_status start_waits(void *scene, void *)
{
    for (int i = 0; i < WAITS_PER_WORKER; i++)
        trp_go((Waiter *)scene, wait_for_release);
    return TRP_OK;
}

static trp_status release_waits(void *scene, void *)
{
    trp_notify(scene, Release);
    return TRP_OK;
}

static void run_in_each_scene(trp_status (*function)(void *scene, void *argument))
{
    static const char *const names[WORKER_COUNT] = {"waiter.0", "waiter.1", "waiter.2"};
    for (int i = 0; i < WORKER_COUNT; i++)
        CHECK_OK(trp_node_run(test_node, names[i], function, nullptr));
}

Test(mappings, waits_fail_as_overloaded_before_the_table_is_full)
{
    refuse(SYS_madvise, EINVAL);
    fill_mapping_table(FREE_MAPPING_COUNT);
    node_start("{ workers: %d, scenes: { waiter: { type: Waiter, count: %d } } }", WORKER_COUNT,
               WORKER_COUNT);
    run_in_each_scene(start_waits);
    AWAIT(started_count == WAIT_COUNT);
    cr_assert_gt(count_free_mappings(), FREE_MAPPING_COUNT / 4);

    run_in_each_scene(release_waits);
    AWAIT(finished_count == WAIT_COUNT);
    cr_assert(overloaded_count > 0 && overloaded_count < WAIT_COUNT);
}
