#include "services/etcd/identity.h"

#include "scheduler/base.h"
#include "services/etcd/records.h"

struct url_answer {
    bool succeeded, has_records;
    uint64_t cluster_id;
};

static unsigned count_urls(const struct url_answer *answers, unsigned url_count,
                           uint64_t cluster_id)
{
    unsigned count = 0;
    for (unsigned url = 0; url < url_count; url++)
        count += answers[url].succeeded && answers[url].cluster_id == cluster_id;
    return count;
}

/* Returns the failure to report if no answer has succeeded. */
static trp_status collect_answers(struct gateway *gateway, struct url_answer *answers,
                                  trp_error *error)
{
    struct channel channel;
    trp__channel_init(&channel, gateway);
    struct etcd_request list = trp__records_list(gateway->config->name.value);
    for (unsigned url = 0; url < gateway->url_count; url++)
        trp__channel_send(&channel, &list, url, etcd_now_ns());
    json_decref(list.json);

    trp_status failure = TRP_UNREACHABLE;
    struct etcd_reply reply;
    for (unsigned i = 0; i < gateway->url_count && trp__channel_wait(&channel, NEVER, &reply);
         i++) {
        if (reply.status != TRP_OK) {
            if (failure == TRP_UNREACHABLE)
                failure = trp__fail(error, reply.status, "%s", reply.reason.text);
            continue;
        }
        uint64_t cluster_id = etcd_get_cluster_id(reply.json);
        answers[reply.url] =
            (struct url_answer){true, json_object_get(reply.json, "kvs"), cluster_id};
        json_decref(reply.json);
        if (2 * count_urls(answers, gateway->url_count, cluster_id) > gateway->url_count)
            break;
    }
    trp__channel_free(&channel);
    return failure;
}

trp_status trp__etcd_identify_cluster(struct gateway *gateway, trp_error *error)
{
    struct url_answer *answers = must(calloc(gateway->url_count, sizeof *answers));
    gateway->cluster_id = 0;
    trp_status failure = collect_answers(gateway, answers, error);
    unsigned best_score = 0;
    for (unsigned url = 0; url < gateway->url_count; url++) {
        const struct url_answer *answer = &answers[url];
        unsigned score =
            2 * count_urls(answers, gateway->url_count, answer->cluster_id) + answer->has_records;
        if (answer->succeeded && score > best_score) {
            best_score = score;
            gateway->cluster_id = answer->cluster_id;
            gateway->preferred = url;
        }
    }
    free(answers);
    return best_score ? TRP_OK : failure;
}
