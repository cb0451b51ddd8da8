#include "services/store/database.h"

const char *const trp__statements[STATEMENT_COUNT] = {
    [SQL_BEGIN] = "BEGIN",
    [SQL_COMMIT] = "COMMIT",
    [SQL_CREATE] = ("INSERT INTO troupe_entities (id, epoch, type, key, data) "
                    "VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING"),
    [SQL_FIND] = "SELECT id FROM troupe_entities WHERE type = $3 AND key = $4",
    [SQL_PEEK] = "SELECT epoch, data FROM troupe_entities WHERE id = $1",
    [SQL_READ] = "SELECT epoch, data FROM troupe_entities WHERE id = $1 AND type = $3",
    [SQL_OWN] = ("UPDATE troupe_entities SET epoch = epoch + 1 WHERE id = $1 AND type = $3 "
                 "RETURNING epoch, data"),
    [SQL_DELETE] = "DELETE FROM troupe_entities WHERE id = $1 AND type = $3",
    [SQL_SAVE] = "UPDATE troupe_entities SET data = $5 WHERE id = $1 AND epoch = $2",
    [SQL_HOLD] = "UPDATE troupe_entities SET epoch = epoch WHERE id = $1 AND epoch = $2",
    [SQL_DISOWN] = "UPDATE troupe_entities SET epoch = epoch + 1 WHERE id = $1 AND epoch = $2",
    [SQL_RESERVE_IDS] = ("INSERT INTO troupe_ids AS ids (node, counter) VALUES ($1, $2) "
                         "ON CONFLICT (node) DO UPDATE SET counter = CASE WHEN ids.counter < $2 "
                         "THEN $2 ELSE ids.counter + 1 END RETURNING counter"),
    [SQL_BEGIN_NOWAIT] = "BEGIN",
    [SQL_ROLLBACK] = "ROLLBACK",
};

struct span trp__query_bytes(const struct query *query, enum parameter parameter)
{
    if (parameter == PARAMETER_DATA && query->data.size)
        return (struct span){query->data.data, query->data.data + query->data.size};
    const char *text = parameter == PARAMETER_TYPE  ? query->type
                       : parameter == PARAMETER_KEY ? query->key
                                                    : nullptr;
    return text ? (struct span){(const uint8_t *)text, (const uint8_t *)strchr(text, '\0')}
                : (struct span){};
}

void trp__query_set_data(struct query *query, const void *data, size_t size)
{
    free(query->data.data);
    query->data = (struct packed){must(malloc(size + 1)), size, size};
    put_bytes(query->data.data, data, size);
}
