#include "services/etcd/records.h"

#include <sodium.h>
#include <string.h>

#include "scheduler/base.h"

#define RECORDS "/records/"
#define AFTER_RECORDS "/records0" /* '0' follows '/'. */
#define COUNTERS "/counters/"

static json_t *encode(const char *text)
{
    size_t length = strlen(text);
    size_t size = sodium_base64_encoded_len(length, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = must(malloc(size));
    sodium_bin2base64(encoded, size, (const uint8_t *)text, length, sodium_base64_VARIANT_ORIGINAL);
    json_t *json = must(json_string(encoded));
    free(encoded);
    return json;
}

/* Returns null if it is no base64. An empty value is left out of a reply. */
static char *decode(const json_t *json)
{
    size_t length = json_string_length(json);
    char *text = must(calloc(length + 1, 1));
    if (sodium_base642bin((uint8_t *)text, length, json_string_value(json) ?: "", length, nullptr,
                          nullptr, nullptr, sodium_base64_VARIANT_ORIGINAL) == 0)
        return text;
    free(text);
    return nullptr;
}

static json_t *key_of(const char *cluster, const char *folder, const char *name)
{
    char *key;
    json_t *json =
        encode(must(asprintf(&key, "%s%s%s", cluster, folder, name) < 0 ? nullptr : key));
    free(key);
    return json;
}

static json_t *all_records(const char *cluster)
{
    return must(json_pack("{so so}", "key", key_of(cluster, RECORDS, ""), "range_end",
                          key_of(cluster, AFTER_RECORDS, "")));
}

/* A key that does not exist has the term 0. */
static json_t *has_term(json_t *key, uint64_t term)
{
    return must(json_pack("{sO ss ss so}", "key", key, "target", "CREATE", "result", "EQUAL",
                          "create_revision", trp__etcd_from_number(term)));
}

/* A range is linearizable unless it asks not to be, and comes in order of key. */
struct etcd_request trp__records_list(const char *cluster)
{
    return (struct etcd_request){.path = "kv/range", .json = all_records(cluster)};
}

/* The first line only confirms the watch, unless it cancels it too. */
static bool has_news(const char *body, size_t size)
{
    const char *end = memchr(body, '\n', size);
    return end && (end + 1 < body + size || strstr(body, "\"canceled\""));
}

struct etcd_request trp__records_watch(const char *cluster, uint64_t revision)
{
    json_t *watch = all_records(cluster);
    json_object_set_new(watch, "start_revision", trp__etcd_from_number(revision + 1));
    return (struct etcd_request){
        .path = "watch",
        .json = must(json_pack("{so}", "create_request", watch)),
        .enough = has_news,
    };
}

static struct etcd_request writing(const char *path, json_t *json)
{
    return (struct etcd_request){.path = path, .json = must(json), .writes = true};
}

static void append_to(struct etcd_request *transaction, const char *list, json_t *element)
{
    json_array_append_new(json_object_get(transaction->json, list), must(element));
}

void trp__records_add_put(struct etcd_request *transaction, const char *cluster, const char *key,
                          const char *value, uint64_t lease)
{
    append_to(transaction, "success",
              json_pack("{s{so so so}}", "request_put", "key", key_of(cluster, RECORDS, key),
                        "value", encode(value), "lease", trp__etcd_from_number(lease)));
}

void trp__records_require_lease(struct etcd_request *transaction, const char *cluster,
                                const char *key, uint64_t lease, bool is_equal)
{
    append_to(transaction, "compare",
              json_pack("{so ss ss so}", "key", key_of(cluster, RECORDS, key), "target", "LEASE",
                        "result", is_equal ? "EQUAL" : "NOT_EQUAL", "lease",
                        trp__etcd_from_number(lease)));
}

struct etcd_request trp__records_make(const char *cluster, uint64_t lease,
                                      const struct notarial_record *records, size_t count)
{
    struct etcd_request transaction =
        writing("kv/txn", json_pack("{s[] s[]}", "compare", "success"));
    for (size_t i = 0; i < count; i++) {
        json_t *key = key_of(cluster, RECORDS, records[i].key);
        append_to(&transaction, "compare", has_term(key, 0));
        json_decref(key);
        trp__records_add_put(&transaction, cluster, records[i].key, records[i].value, lease);
    }
    return transaction;
}

/* Each has a condition of its own, and so a transaction within the transaction. */
struct etcd_request trp__records_remove(const char *cluster, const struct notarial_record *records,
                                        size_t count)
{
    json_t *removals = must(json_array());
    for (size_t i = 0; i < count; i++) {
        json_t *key = key_of(cluster, RECORDS, records[i].key);
        json_array_append_new(removals,
                              must(json_pack("{s{s[o] s[{s{so}}]}}", "request_txn", "compare",
                                             has_term(key, records[i].term), "success",
                                             "request_delete_range", "key", key)));
    }
    return writing("kv/txn", json_pack("{so}", "success", removals));
}

struct etcd_request trp__records_count(const char *cluster, const char *counter)
{
    return writing("kv/put",
                   json_pack("{so sb}", "key", key_of(cluster, COUNTERS, counter), "prev_kv", 1));
}

static bool read_record(const json_t *pair, size_t prefix_length, struct notarial_record *record)
{
    char *key = decode(json_object_get(pair, "key"));
    if (key && strlen(key) >= prefix_length)
        record->key = must(strdup(key + prefix_length));
    free(key);
    record->value = decode(json_object_get(pair, "value"));
    record->term = trp__etcd_number(pair, "create_revision");
    return record->key && record->value;
}

trp_status trp__records_read(const char *cluster, const json_t *reply, struct snapshot *snapshot)
{
    const json_t *pairs = json_object_get(reply, "kvs");
    size_t count = json_array_size(pairs), prefix_length = strlen(cluster) + strlen(RECORDS);
    *snapshot = (struct snapshot){must(calloc(count + 1, sizeof *snapshot->records)), count};
    for (size_t i = 0; i < count; i++) {
        if (!read_record(json_array_get(pairs, i), prefix_length, &snapshot->records[i])) {
            trp__snapshot_free(snapshot);
            return TRP_FAILED;
        }
    }
    return TRP_OK;
}
