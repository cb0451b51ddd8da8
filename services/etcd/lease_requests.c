#include "services/etcd/lease_requests.h"

#include "scheduler/base.h"

static struct etcd_request create_request(const char *path, const char *field, uint64_t value)
{
    return (struct etcd_request){
        .path = path,
        .json = must(json_pack("{so}", field, trp__etcd_from_number(value))),
    };
}

struct etcd_request trp__etcd_create_renewal(uint64_t lease_id)
{
    return create_request("lease/keepalive", "ID", lease_id);
}

trp_status trp__etcd_grant_lease(struct channel *channel, uint64_t ttl_seconds,
                                 uint64_t deadline_ns, uint64_t *lease_id, struct etcd_reply *reply,
                                 trp_error *error)
{
    trp_status status = trp__channel_call(
        channel, create_request("lease/grant", "TTL", ttl_seconds), deadline_ns, reply);
    *error = reply->reason;
    TRP_TRY(status);
    uint64_t granted_id = trp__etcd_number(reply->json, "ID");
    if (!granted_id) { /* Keys without a lease would last for ever. */
        json_decref(reply->json);
        return trp__fail(error, TRP_FAILED, "etcd granted no lease");
    }
    *lease_id = granted_id;
    return TRP_OK;
}

void trp__etcd_revoke_lease(struct channel *channel, uint64_t lease_id, uint64_t deadline_ns)
{
    struct etcd_reply reply;
    trp__channel_call(channel, create_request("lease/revoke", "ID", lease_id), deadline_ns, &reply);
    json_decref(reply.json);
}
