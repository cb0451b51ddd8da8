/* `troupe run --watch`: reloads when a module or the configuration changes. */
#pragma once

#include <semaphore.h>
#include <time.h>

#include <troupe/node.h>

/* Returns once it has taken `stop`. `since` is from CLOCK_REALTIME_COARSE, before the node read its
 * files. */
void watch_files(trp_node *node, const char *configuration, struct timespec since, sem_t *stop);
