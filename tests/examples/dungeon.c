/* The dungeon example tells the same story on any number of workers. */
#include <criterion/criterion.h>

#include "support/node.h"
#include "support/scratch.h"

TestSuite(dungeon, .init = scratch_enter, .fini = scratch_remove, .timeout = 120);

static void expect_the_story(const char *workers)
{
    trp_error error;
    char data[64];
    snprintf(data, sizeof data, "data=%s/data", scratch_folder);
    const char *overrides[] = {workers, data, nullptr};
    trp_node_options options = {.file = DUNGEON_YAML, .overrides = overrides};
    cr_assert_eq(node_try_start(options, &error), TRP_OK, "%s", error.text);
    AWAIT(log_count("dungeon 3 has closed") && log_count("skill rises to 10") == 2);
    node_stop();

    CHECK_EQ(log_count("a shield takes the fire"), 1);
    CHECK_EQ(log_count("a monster of level"), 1 + 2 + 3);
    CHECK_EQ(log_count("a monster of level 3 falls in dungeon 3"), 1);
    CHECK_EQ(log_count("dungeon 1 has closed, and the town has 50 gold"), 1);
    CHECK_EQ(log_count("dungeon 3 has closed, and the town has 500 gold"), 1);
    CHECK_EQ(log_count("skill rises"), 2 * 6);
    CHECK_EQ(log_count("failed") + log_count("not delivered"), 0);
}

Test(dungeon, is_cleared_on_1_worker)
{
    expect_the_story("workers=1");
}

Test(dungeon, is_cleared_on_4_workers)
{
    expect_the_story("workers=4");
}
