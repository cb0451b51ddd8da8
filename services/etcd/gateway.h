/* Where etcd is, and who this node is to it. All threads share one. */
#pragma once

#include <curl/curl.h>
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

#include "scheduler/log.h"
#include "services/node/config.h"

struct gateway {
    const struct etcd_config *config;
    char **urls;
    unsigned url_count;
    atomic_uint preferred;   /* The URL to try first. Only a hint, so any order will do. */
    char *login;             /* The request for a token, or null without a user. */
    struct log *log;         /* Or null. */
    uint64_t cluster_id;     /* Of the etcd cluster whose answers count; 0 for any. */
    atomic_bool *is_foreign; /* By URL: whether its last answer came from another etcd cluster. */

    pthread_mutex_t lock;
    char *authorization; /* The header with the latest token, or null. */
};

/* Reads the password, and checks the other files. `config` must outlive `gateway`, which the caller
 * ends with trp__gateway_free whatever the result. */
TRP_CHECKED trp_status trp__gateway_init(struct gateway *gateway, const struct etcd_config *config,
                                         trp_error *error);
void trp__gateway_free(struct gateway *gateway);

/* The caller owns what these two return. */
CURL *trp__gateway_handle(const struct gateway *gateway);
struct curl_slist *trp__gateway_headers(struct gateway *gateway, bool with_token);

/* Any thread. Records that the URL with index `url` has answered as the etcd cluster `cluster_id`.
 * Returns false if that is a foreign cluster, whose answers must be ignored. */
bool trp__gateway_check_cluster(struct gateway *gateway, unsigned url, uint64_t cluster_id);

/* Any thread. Whether most URLs now answer as a foreign cluster, as after a restore. */
bool trp__gateway_is_replaced(const struct gateway *gateway);

/* Returns false if the reply to `login` has no token. */
bool trp__gateway_take_token(struct gateway *gateway, const json_t *reply);
