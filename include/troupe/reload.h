/* Hot reload: replacing modules, settings and tables while the node runs. It is all or nothing,
 * and reloads take turns on a thread of their own. See docs/reload.md. */
#pragma once

#include <troupe/actor.h>

/* How a reload went. The caller owns it. */
typedef struct trp_reload_report {
    uint64_t number;   /* 1 for the node's first. */
    uint64_t pause_ns; /* The longest that a worker stopped for it, Load systems included. */
    trp_error error;   /* Why it failed. */
} trp_reload_report;

/* trp_reload(file, &report) asks the node to reload, and waits; any trp_wait_options follow. The
 * caller goes on in its old code. `file` is copied, and is one of:
 *
 *     null                   every module, from its path in the configuration
 *     "libgame.so"           only the module of that file name, from that path
 *     "next/libgame.so"      only the module of that file name, from this file
 *
 * Returns: TRP_INVALID_ARGUMENT if it was refused, TRP_OVERLOADED if too many are waiting, or
 *          TRP_SHUTTING_DOWN, all with nothing changed; or any failure of a wait, after which the
 *          reload may still happen. */
#define trp_reload(file, report, ...) trp__reload(file, report, (trp_wait_options){__VA_ARGS__})

TRP_API TRP_CHECKED trp_status trp__reload(const char *file, trp_reload_report *report,
                                           trp_wait_options options);
