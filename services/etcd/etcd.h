/* The notary in etcd, through its JSON gateway. A record is the key NAME/records/KEY, its term is
 * the revision that created it, and a counter is the version of the key NAME/counters/COUNTER.
 * session.h explains how records end with a lease. */
#pragma once

#include "scheduler/log.h"
#include "services/elastic/notary.h"
#include "services/node/config.h"

/* Takes a lease and starts to renew it. It makes one attempt, of a few seconds at most, and returns
 * TRP_UNREACHABLE or TRP_OVERLOADED if another may succeed.
 *
 * Besides what notary.h says, a call may return TRP_DENIED, TRP_OVERLOADED or TRP_FAILED if etcd
 * refuses it, which is logged, or TRP_TOO_LARGE for too many records. Then it has had no effect.
 *
 * Thread:    any but a worker. An event may not call `close`, and one about the lease may not
 *            block, since the same thread renews it.
 * Ownership: `config` and `log` must outlive `*notary`, which the caller ends with its `close`. */
TRP_CHECKED trp_status trp__etcd_open(const struct etcd_config *config, struct log *log,
                                      struct notary **notary, trp_error *error);
