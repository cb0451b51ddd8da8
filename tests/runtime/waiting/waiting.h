#pragma once

#include "runtime/stage_test.h"

constexpr uint64_t NS_PER_MS = 1000000;

enum {
    FOR_GOOD_MS = 1000000 /* Longer than a test may last. */
};

/* Runs any script as a timer or a coroutine. */
TRP_COMPONENT(Extra, {
    script *part;
    trp_coroutine coroutine;
    unsigned runs;
    bool done;
    trp_status status;
});

Extra *new_extra(void *parent, script *part);
trp_timer schedule(Extra *extra, trp_timer_options options);

/* Returns once the script has begun, and so is at its first wait or done. */
Extra *play(void *parent, script *part);

/* Waits until the script is done. */
trp_status outcome(const Extra *extra);
