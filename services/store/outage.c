#include "services/store/outage.h"

/* The row of troupe_ids that probes write. It is -1 in SQL, which is no node's number. */
constexpr uint64_t PROBE_NODE_NUMBER = UINT64_MAX;

bool trp__outage_record_batch(struct outage_tracker *self, struct link *batch, bool is_committed,
                              uint64_t now_ns)
{
    bool was_active = self->is_active, has_written = false;
    size_t write_bytes = 0;
    if (was_active || !is_committed) {
        LIST_EACH(link, batch) {
            const struct request *request = request_of(link);
            for (uint32_t i = 0; i < request->count; i++) {
                const struct query *query = &request->parts[i].query;
                if (!statement_is_write(query->statement) || (is_committed && !query->matched))
                    continue;
                has_written = true;
                write_bytes += statement_gives_data(query->statement) ? 0 : query->data.size;
            }
        }
    }
    if (!is_committed) {
        self->is_active = true;
        self->failed_write_bytes = MAX(self->failed_write_bytes, write_bytes);
    } else if (has_written &&
               (write_bytes >= self->failed_write_bytes || now_ns >= self->probe_time_ns ||
                request_of(batch->next)->is_probe)) {
        *self = (struct outage_tracker){};
    }
    if (!is_committed || !self->is_active)
        self->probe_time_ns = now_ns + PROBE_INTERVAL_NS;
    return self->is_active != was_active;
}

struct request *trp__outage_create_probe(struct outage_tracker *self)
{
    struct request *request = trp__request_create(self->is_active ? 2 : 1);
    request->parts[0].query.statement = SQL_PEEK;
    if (self->is_active)
        request->parts[1].query =
            (struct query){.statement = SQL_RESERVE_IDS, .id = PROBE_NODE_NUMBER};
    request->is_probe = request->is_foreign = true;
    request->recipient = RECIPIENT_NONE;
    self->probe_time_ns += PROBE_INTERVAL_NS;
    return request;
}
