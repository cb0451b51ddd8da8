#include "services/elastic/enrolment.h"

#include <jansson.h>
#include <unistd.h>

#include "services/elastic/records.h"

constexpr uint64_t PAUSE_NS = 100 * NS_PER_MS;
/* Beyond its TTL, for the lease of this node's last run to be revoked. */
constexpr uint64_t EXPIRY_NS = 4 * NS_PER_SECOND;
/* An attempt that takes this long may have spanned an election, which renews every lease. */
constexpr uint64_t SLOW_ATTEMPT_NS = NS_PER_SECOND;

/* Returns false if nobody has it. */
static bool read_seat(const struct snapshot *snapshot, uint32_t node, struct seat *seat,
                      int *shard_count)
{
    const struct notarial_record *record = trp__snapshot_find(snapshot, NODE_KEY, node);
    json_t *json = record ? json_loads(record->value, 0, nullptr) : nullptr;
    const char *name, *address;
    json_int_t run;
    int encrypted;
    bool is_whole =
        json && json_unpack(json, "{ss ss sI sb si}", "name", &name, "address", &address, "run",
                            &run, "encrypted", &encrypted, "shards", shard_count) == 0;
    if (is_whole) {
        *seat =
            (struct seat){.first_place = place_first(node, (uint64_t)run), .encrypted = encrypted};
        snprintf(seat->name, sizeof seat->name, "%s", name);
        snprintf(seat->address, sizeof seat->address, "%s", address);
    }
    json_decref(json);
    return is_whole;
}

struct seat *trp__seats_read(const struct snapshot *snapshot)
{
    struct seat *seats = must(calloc(SEAT_COUNT, sizeof *seats));
    for (uint32_t node = 0; node < SEAT_COUNT - 1; node++)
        read_seat(snapshot, node, &seats[node], &(int){});
    return seats;
}

/* The integer `field` of `seat`; or 0 if that lacks it or is null. */
static json_int_t read_seat_field(const struct notarial_record *seat, const char *field)
{
    json_t *json = seat ? json_loads(seat->value, 0, nullptr) : nullptr;
    json_int_t value = json_integer_value(json_object_get(json, field));
    json_decref(json);
    return value;
}

bool trp__seat_has_gate(const struct snapshot *snapshot, uint32_t node)
{
    return read_seat_field(trp__snapshot_find(snapshot, NODE_KEY, node), "gates");
}

struct applicant {
    const struct config *config;
    struct notary *notary;
    struct seat seat;
    uint64_t run;
    uint32_t number;
    uint32_t lease_ms; /* Of the member that has this node's name, or else its own. */
};

static trp_status apply(const struct applicant *applicant)
{
    const struct config *config = applicant->config;
    const struct seat *seat = &applicant->seat;
    int has_gate = (config->simulated || gate_is_configured(&config->gate)) &&
                   node_list_has(&config->gate.nodes, config->cluster.self);
    char node_key[RECORD_KEY_BYTES], name_key[RECORD_KEY_BYTES];
    snprintf(node_key, sizeof node_key, NODE_KEY, applicant->number);
    snprintf(name_key, sizeof name_key, NAME_KEY, seat->name);
    json_t *json = json_pack("{ss ss sI sb si sI si}", "name", seat->name, "address", seat->address,
                             "run", (json_int_t)applicant->run, "encrypted", seat->encrypted,
                             "shards", (int)applicant->config->location_shards, "lease_ms",
                             (json_int_t)applicant->notary->lease_ms, "gates", has_gate);
    struct notarial_record records[] = {
        {.key = node_key, .value = must(json_dumps(json, JSON_COMPACT))},
        {.key = name_key, .value = node_key}};
    trp_status status = applicant->notary->make(applicant->notary, records, count_of(records));
    free(records[0].value);
    json_decref(json);
    return status;
}

/* An earlier try may have been granted after all. */
static trp_status try_in(const struct snapshot *snapshot, struct applicant *applicant,
                         trp_error *error)
{
    applicant->number = NO_NODE;
    for (uint32_t node = SEAT_COUNT - 1; node--;) {
        struct seat other;
        int shard_count;
        if (!trp__snapshot_find(snapshot, NODE_KEY, node))
            applicant->number = node;
        if (!read_seat(snapshot, node, &other, &shard_count))
            continue;
        if (other.first_place == place_first(node, applicant->run)) {
            applicant->number = node;
            return TRP_OK;
        }
        if ((uint32_t)shard_count != applicant->config->location_shards)
            return trp__fail(error, TRP_INVALID_ARGUMENT,
                             "location.shards is %u here, but %d on node %s",
                             applicant->config->location_shards, shard_count, other.name);
    }
    const struct notarial_record *name =
        trp__snapshot_find(snapshot, NAME_KEY, applicant->seat.name);
    if (name) {
        const struct notarial_record *seat = trp__snapshot_find(snapshot, "%s", name->value);
        applicant->lease_ms =
            (uint32_t)read_seat_field(seat, "lease_ms") ?: applicant->notary->lease_ms;
        return trp__fail(error, TRP_REPLACED, "a node named %s is running already",
                         applicant->seat.name);
    }
    if (applicant->number == NO_NODE)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the cluster has %d nodes, which is the limit", SEAT_COUNT - 1);
    return apply(applicant);
}

static trp_status try_once(struct applicant *applicant, trp_error *error)
{
    struct snapshot snapshot;
    trp__fail(error, TRP_FAILED, "etcd does not let this node join");
    TRP_TRY(applicant->notary->list(applicant->notary, &snapshot));
    trp_status status = try_in(&snapshot, applicant, error);
    trp__snapshot_free(&snapshot);
    return status;
}

trp_status trp__enrol(const trp_node *node, struct notary *notary, uint64_t run, uint32_t *number,
                      trp_error *error)
{
    const struct config *config = &node->plan.config;
    struct applicant applicant = {config, notary, .run = place_run(place_first(0, run)),
                                  .lease_ms = notary->lease_ms};
    if (node->cluster)
        applicant.seat = trp__cluster_own_seat(node->cluster);
    snprintf(applicant.seat.name, sizeof applicant.seat.name, "%s",
             config_node_name(config, config->cluster.self));

    const struct clock *clock = node->simulation ? &node->simulation->clock : &trp__monotonic_clock;
    uint64_t wait_start_ns = clock->now_ns(clock), attempt_start_ns = wait_start_ns;
    trp_status status, before = TRP_OK;
    for (; (status = try_once(&applicant, error)) != TRP_OK; before = status) {
        uint64_t now_ns = clock->now_ns(clock);
        if (status == TRP_REPLACED &&
            (before != status || now_ns - attempt_start_ns >= SLOW_ATTEMPT_NS))
            wait_start_ns = now_ns;
        attempt_start_ns = now_ns;
        if (status == TRP_INVALID_ARGUMENT ||
            now_ns - wait_start_ns >= ns_from_ms(applicant.lease_ms) + EXPIRY_NS)
            return status == TRP_INVALID_ARGUMENT || status == TRP_REPLACED || status == TRP_DENIED
                       ? TRP_INVALID_ARGUMENT
                       : TRP_UNREACHABLE;
        if (status == TRP_REPLACED && before != status)
            trp__log(node->log, TRP_INFO, "waiting for the lease of the last node named %s to end",
                     applicant.seat.name);
        if (status != TRP_ALREADY_EXISTS)
            pause_in(node->simulation, PAUSE_NS);
    }
    *number = applicant.number;
    return TRP_OK;
}

/* In the upper half of the counter, since the same database may hold ids from data folders. */
trp_status trp__reserve_ids(struct notary *notary, uint32_t number, uint64_t *first)
{
    char counter[RECORD_KEY_BYTES];
    snprintf(counter, sizeof counter, "ids/%u", number);
    uint64_t block;
    TRP_TRY(notary->count(notary, counter, &block));
    if (block >= ID_COUNTER_END / 2 / IDS_PER_BLOCK)
        return TRP_TOO_LARGE;
    *first = ID_COUNTER_END / 2 + block * IDS_PER_BLOCK;
    return TRP_OK;
}
