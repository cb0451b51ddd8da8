/* In place of the rest of this folder, in a build without etcd. */
#include "scheduler/base.h"
#include "services/etcd/etcd.h"

trp_status trp__etcd_open(const struct etcd_config *, struct log *, struct notary **,
                          trp_error *error)
{
    return trp__fail(error, TRP_INVALID_ARGUMENT, LEFT_OUT("ETCD"));
}
