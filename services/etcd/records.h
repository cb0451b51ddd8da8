/* The notary's calls as etcd's requests, and its replies as snapshots. `cluster` is the cluster's
 * name. The caller owns the `json` of each request. */
#pragma once

#include "services/elastic/notary.h"
#include "services/etcd/channel.h"

struct etcd_request trp__records_list(const char *cluster);
/* Its reply comes at the first change after that revision, or when etcd cancels the watch. */
struct etcd_request trp__records_watch(const char *cluster, uint64_t revision);
struct etcd_request trp__records_make(const char *cluster, uint64_t lease,
                                      const struct notarial_record *records, size_t count);
/* Adds to `transaction`, from trp__records_make, a write of `value` to `key` under `lease`. The
 * texts are copied. */
void trp__records_add_put(struct etcd_request *transaction, const char *cluster, const char *key,
                          const char *value, uint64_t lease);
/* Adds to `transaction`, from trp__records_make, the condition that `key` is attached to `lease`,
 * or unless `is_equal` that it is not. A key that does not exist has the lease 0. */
void trp__records_require_lease(struct etcd_request *transaction, const char *cluster,
                                const char *key, uint64_t lease, bool is_equal);
struct etcd_request trp__records_remove(const char *cluster, const struct notarial_record *records,
                                        size_t count);
struct etcd_request trp__records_count(const char *cluster, const char *counter);

/* Reads the reply to a list. The caller frees the snapshot, which is empty after TRP_FAILED. */
TRP_CHECKED trp_status trp__records_read(const char *cluster, const json_t *reply,
                                         struct snapshot *snapshot);
