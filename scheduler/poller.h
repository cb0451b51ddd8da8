/* Where a worker sleeps, and how it hears of its sockets. io/ implements it. */
#pragma once

#include <stdint.h>

constexpr uint64_t WAIT_FOREVER = UINT64_MAX;

struct poller {
    /* Owner thread. Submits what is queued, waits up to `wait_ns` for an event or a wake, and runs
     * the callbacks of a bounded number of events. With 0 and nothing to do it is nearly free. */
    void (*poll)(struct poller *poller, uint64_t wait_ns);
    /* Owner thread. Whether `poll` has something to submit or report. Called while spinning. */
    bool (*ready)(struct poller *poller);
    /* Any thread. Ends the present wait in `poll`, or else the next one. */
    void (*wake)(struct poller *poller);
};
