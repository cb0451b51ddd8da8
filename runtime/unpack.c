#include <inttypes.h>
#include <xxhash.h>

#include "proto/state.h"
#include "proto/state_schema.h"
#include "runtime/names.h"
#include "runtime/pack.h"
#include "runtime/record.h"
#include "runtime/saved.h"

struct unpacker {
    struct runtime *runtime;
    struct span entities; /* Those not read yet. */
    struct schema_list schemas;
    struct entity *root;
    trp_error *error;
};

static TRP__COLD trp_status damaged(struct unpacker *unpacker)
{
    return trp__fail(unpacker->error, TRP_BAD_MESSAGE, "the packed entity is damaged");
}

/* The format comes first, since a newer one may end differently. */
static trp_status open_tree(struct unpacker *unpacker, const uint8_t *data, size_t size)
{
    if (size <= CHECKSUM_FIELD_BYTES)
        return damaged(unpacker);
    size_t checked = size - CHECKSUM_FIELD_BYTES;
    struct span body = {data, data + checked}, trailer = {data + checked, data + size};
    struct wire_field format, checksum;
    if (!read_field(&body, &format) || format.number != TREE_FORMAT ||
        format.type != PROTOBUF_C_WIRE_TYPE_VARINT || format.value == 0)
        return damaged(unpacker);
    if (format.value > PACKED_FORMAT)
        return trp__fail(unpacker->error, TRP_INVALID_ARGUMENT,
                         "the entity is packed in format %" PRIu64
                         ", and this release reads only up to %d",
                         format.value, PACKED_FORMAT);
    if (!read_field(&trailer, &checksum) || checksum.number != TREE_CHECKSUM ||
        checksum.type != PROTOBUF_C_WIRE_TYPE_64BIT || checksum.value != XXH3_64bits(data, checked))
        return damaged(unpacker);
    unpacker->entities = body;
    return TRP_OK;
}

static bool read_record(struct unpacker *unpacker, struct record *record)
{
    return trp__record_read(&unpacker->entities, record) &&
           trp__record_resolve_schema(&unpacker->schemas, record);
}

static trp_status check_schema(struct unpacker *unpacker, const struct kind *kind,
                               const struct record *record)
{
    if (!kind_saved(kind) || !span_size(record->schema) ||
        span_equal(record->schema, output_get_span(&kind->state_schema)))
        return TRP_OK;
    return trp__state_schema_check(record->schema, kind_saved(kind)->shape->descriptor,
                                   record->state, unpacker->error);
}

static trp_status check_fit(struct unpacker *unpacker, const struct kind *kind,
                            const struct record *record)
{
    TRP_TRY(kind_check_packable(kind, unpacker->error));
    if (span_size(record->state) && !kind_saved(kind) && !kind->of[TRP__TRANSIENT].count)
        return trp__fail(unpacker->error, TRP_INVALID_ARGUMENT,
                         "a %s was packed with state, but the type has no TRP_SAVED",
                         kind->type->name);
    return check_schema(unpacker, kind, record);
}

static trp_status restore_name(struct unpacker *unpacker, struct entity *entity,
                               const struct record *record)
{
    trp_status status = span_size(record->name) ? trp__name_set(entity, record->name) : TRP_OK;
    return status == TRP_OK ? TRP_OK
                            : trp__fail(unpacker->error, status, "cannot give %s its name: %s",
                                        trp__entity_describe(entity).text, trp_status_text(status));
}

static trp_status restore(struct unpacker *unpacker, struct entity *parent, const struct kind *kind,
                          const struct record *record, struct entity **restored)
{
    const char *name = kind->type->name;
    const struct trp__saved *saved = kind_saved(kind);
    TRP_TRY(check_fit(unpacker, kind, record));
    trp_status status = trp__entity_restore(unpacker->runtime, parent, kind->type->key,
                                            record->component, record->id, restored);
    if (status != TRP_OK)
        return trp__fail(unpacker->error, status, "cannot give %s its %s: %s",
                         trp__entity_describe(parent).text, name, trp_status_text(status));
    if (saved && !trp__state_decode(saved_state(saved, *restored), record->state))
        return trp__fail(unpacker->error, TRP_BAD_MESSAGE, "the packed state of a %s is not a %s",
                         name, saved->shape->descriptor->name);
    return restore_name(unpacker, *restored, record);
}

/* `expected` may be null. */
static trp_status restore_root(struct unpacker *unpacker, struct entity *parent,
                               const trp_type *expected)
{
    struct record record;
    if (!read_record(unpacker, &record) || record.depth)
        return damaged(unpacker);
    const struct kind *kind = trp__record_kind(unpacker->runtime->registry, &record);
    if (!kind)
        return trp__fail(unpacker->error, TRP_NOT_FOUND, "no module declares the type %.*s",
                         (int)MIN(span_size(record.type), 100), record.type.at);
    if (expected && expected->key != kind->type->key)
        return trp__fail(unpacker->error, TRP_INVALID_ARGUMENT,
                         "the packed entity is a %s, not a %s", kind->type->name, expected->name);
    return restore(unpacker, parent, kind, &record, &unpacker->root);
}

static trp_status restore_descendants(struct unpacker *unpacker)
{
    struct entity *latest = unpacker->root; /* Then the nearest live entity above the record. */
    uint64_t latest_depth = 0;
    for (uint64_t previous_depth = 0; span_size(unpacker->entities);) {
        struct record record;
        if (!read_record(unpacker, &record) || record.depth == 0 ||
            record.depth > previous_depth + 1)
            return damaged(unpacker);
        previous_depth = record.depth;
        for (; latest_depth >= record.depth; latest_depth--)
            latest = latest->parent;

        const struct kind *kind = trp__record_kind(unpacker->runtime->registry, &record);
        if (kind && !record.aside && record.depth == latest_depth + 1) {
            TRP_TRY(restore(unpacker, latest, kind, &record, &latest));
            latest_depth++;
        } else {
            record.depth -= latest_depth;
            trp__record_set_aside(latest, &record);
        }
    }
    return TRP_OK;
}

static trp_status unpack(struct unpacker *unpacker, struct entity *parent, const trp_type *expected,
                         const uint8_t *data, size_t size)
{
    TRP_TRY(open_tree(unpacker, data, size));
    trp_status status = restore_root(unpacker, parent, expected);
    if (status == TRP_OK)
        status = restore_descendants(unpacker);
    free(unpacker->schemas.all);
    if (status != TRP_OK && unpacker->root) {
        trp__entity_dispose(unpacker->runtime, unpacker->root);
        unpacker->root = nullptr;
    }
    return status;
}

trp_status trp__unpack(struct runtime *runtime, struct entity *parent, const uint8_t *data,
                       size_t size, struct entity **root, trp_error *error)
{
    struct unpacker unpacker = {.runtime = runtime, .error = error};
    trp_status status = unpack(&unpacker, parent, nullptr, data, size);
    *root = unpacker.root;
    return status;
}

static trp_status replace_contents(struct unpacker *unpacker, struct entity *root)
{
    struct record record;
    const struct kind *kind = root->store->kind;
    if (!read_record(unpacker, &record) || record.id != root->id ||
        trp__record_kind(unpacker->runtime->registry, &record) != kind)
        return damaged(unpacker);
    TRP_TRY(check_fit(unpacker, kind, &record));
    while (root->first)
        trp__entity_dispose(unpacker->runtime, root->first);
    trp__records_forget(root);
    const struct trp__saved *saved = kind_saved(kind);
    if (saved) {
        trp__saved_free(root);
        trp__saved_init(root);
        if (!trp__state_decode(saved_state(saved, root), record.state))
            return damaged(unpacker);
    }
    TRP_TRY(restore_name(unpacker, root, &record));
    return restore_descendants(unpacker);
}

trp_status trp__unpack_again(struct runtime *runtime, struct entity *root, const uint8_t *data,
                             size_t size, trp_error *error)
{
    struct unpacker unpacker = {.runtime = runtime, .root = root, .error = error};
    trp_status status = open_tree(&unpacker, data, size) ?: replace_contents(&unpacker, root);
    free(unpacker.schemas.all);
    return status;
}

trp_status trp__unpack_as(void *parent, const trp_type *type, void **out, ProtobufCBinaryData bytes,
                          trp_error *error)
{
    struct unpacker unpacker = {.runtime = runtime_here(), .error = error};
    trp_status status = unpack(&unpacker, entity_of(parent), type, bytes.data, bytes.len);
    if (status == TRP_OK && trp__entity_revive(unpacker.runtime, unpacker.root) != TRP_OK)
        status = trp__fail(error, TRP_CANCELLED, "Deserialize disposed the %s", type->name);
    if (out)
        *out = status == TRP_OK ? unpacker.root->data : nullptr;
    return status;
}
