#include <string.h>

#include "stage_test.h"

TestSuite(log, .timeout = 120);

STAGE_TEST(log, a_line_cannot_be_forged_or_endless, "log.level=warning")
{
    trp_log(TRP_INFO, "below the level");
    trp_log(TRP_ERROR, "long%100000s", "tail");
    trp_log(TRP_WARNING, "one\n%s", "two");
    AWAIT_IN_SCENE(log_count("one\\x0atwo"));
    CHECK(log_count("long") && !log_count("tail") && !log_count("below the level"));
}

enum {
    LINES = 20000
};

static unsigned written, dropped;

static void blocked_sink(void *context, trp_log_level level, const char *line)
{
    static const char notice[] = "the log fell behind and dropped ";
    AWAIT(released);
    if (strncmp(line, notice, strlen(notice)) == 0)
        dropped += strtoul(line + strlen(notice), nullptr, 10);
    written += strcmp(line, "chatter") == 0;
}

static void chatter(Stage *stage)
{
    for (int i = 0; i < LINES; i++)
        trp_log(TRP_INFO, "chatter");
    CHECK_OK(perform(stage_at(FAR), rest));
}

Test(log, a_blocked_log_stops_nothing_and_counts_what_it_drops)
{
    stages_open(2, (trp_node_options){.log = blocked_sink});
    stage_run(chatter);
    released = true;
    node_stop();
    cr_assert(written > 0 && dropped > 0);
    cr_assert_eq(written + dropped, LINES);
}
