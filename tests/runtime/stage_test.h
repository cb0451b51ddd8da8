/* Tests whose body runs on the first stage, which it knows as `stage`. Any further arguments are
 * settings, such as "location.cache=1". */
#pragma once

#include <criterion/criterion.h>

#include "cast.h"
#include "support/node.h"

#define STAGE_TEST_ON(workers, suite, name, ...)        \
    static void name(Stage *stage);                     \
    STAGE_CASE(workers, suite, name, name, __VA_ARGS__) \
    static void name(Stage *stage)

#define STAGE_TEST(suite, name, ...) STAGE_TEST_ON(2, suite, name, __VA_ARGS__)

#define STAGE_TEST_ON_1_2_8(suite, name, ...)                    \
    static void name(Stage *stage);                              \
    STAGE_CASE(1, suite, name##_on_1_worker, name, __VA_ARGS__)  \
    STAGE_CASE(2, suite, name##_on_2_workers, name, __VA_ARGS__) \
    STAGE_CASE(8, suite, name##_on_8_workers, name, __VA_ARGS__) \
    static void name(Stage *stage)

#define STAGE_CASE(workers, suite, name, body, ...)                      \
    Test(suite, name)                                                    \
    {                                                                    \
        const char *settings[8] = {__VA_ARGS__};                         \
        stages_open(workers, (trp_node_options){.overrides = settings}); \
        stage_run(body);                                                 \
        node_stop();                                                     \
    }
