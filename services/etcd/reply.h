/* What came of a request to etcd. */
#pragma once

#include <curl/curl.h>
#include <jansson.h>
#include <stdint.h>

#include <troupe/status.h>

struct etcd_reply {
    /* After TRP_UNREACHABLE the outcome is unknown. After any other error nothing was done. */
    trp_status status;
    json_t *json;     /* With TRP_OK. Whoever gets the reply owns it. */
    trp_error reason; /* Without. */
    bool needs_token;
    bool sent; /* If not, etcd cannot have seen the request. */
    unsigned url;
    uint64_t asked_ns; /* No later than it was sent. */
};

/* Each sets `status` and what goes with it. */
void trp__reply_read(struct etcd_reply *reply, const char *url, long http_status, const char *body,
                     size_t size);
void trp__reply_fail(struct etcd_reply *reply, const char *url, CURLcode code, const char *detail);

/* etcd writes a 64-bit number as text, and leaves it out if it is 0. */
uint64_t trp__etcd_number(const json_t *object, const char *name);
json_t *trp__etcd_from_number(uint64_t number);

static inline uint64_t etcd_revision(const json_t *json)
{
    return trp__etcd_number(json_object_get(json, "header"), "revision");
}

/* The id of the etcd cluster that sent the reply `json`. */
static inline uint64_t etcd_get_cluster_id(const json_t *json)
{
    return trp__etcd_number(json_object_get(json, "header"), "cluster_id");
}
