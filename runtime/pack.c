#include "runtime/pack.h"

#include <xxhash.h>

#include "proto/state.h"
#include "runtime/names.h"
#include "runtime/record.h"
#include "runtime/saved.h"

struct packer {
    struct output output;
    struct schema_list schemas;
    uint64_t depth;
    bool for_snapshot;
    uint32_t kept_apart;
    trp_error *error;
};

bool trp__pack_leaves_out(const struct entity *entity)
{
    return entity->state & ENTITY_GONE || kind_is_transient(entity->store->kind);
}

/* An entity's list has its newest component first. Packing takes the oldest first, so that adding
 * each in turn makes the same list. */

static bool is_component(const struct entity *entity)
{
    return entity && entity->state & ENTITY_COMPONENT;
}

static const struct entity *last_component_from(const struct entity *component)
{
    while (is_component(component->next))
        component = component->next;
    return component;
}

static const struct entity *first_below(const struct entity *entity)
{
    return is_component(entity->first) ? last_component_from(entity->first) : entity->first;
}

static const struct entity *next_beside(const struct entity *entity)
{
    if (!is_component(entity))
        return entity->next;
    return entity == entity->parent->first ? last_component_from(entity)->next : entity->prev;
}

/* The runtime's own components, such as the tie to a session, mean nothing in a later life. */
static bool snapshot_leaves_out(const struct packer *packer, const struct entity *entity)
{
    return strncmp(entity->store->kind->type->name, "trp_", strlen("trp_")) == 0 ||
           entity_component(entity, packer->kept_apart);
}

static const struct entity *skip_left_out(const struct packer *packer, const struct entity *entity)
{
    while (entity && (trp__pack_leaves_out(entity) ||
                      (packer->for_snapshot && snapshot_leaves_out(packer, entity))))
        entity = next_beside(entity);
    return entity;
}

static const struct entity *next_to_pack(struct packer *packer, const struct entity *entity)
{
    const struct entity *next = skip_left_out(packer, first_below(entity));
    for (packer->depth++; !next && --packer->depth; entity = entity->parent)
        next = skip_left_out(packer, next_beside(entity));
    return next;
}

/* A reload can bring a type that was unknown, and the module may then add a component of it. */
static bool is_also_alive(const struct entity *holder, const struct record *record)
{
    if (record->depth != 1 || !record->component)
        return false;
    const struct kind *kind = trp__record_kind(runtime_here()->registry, record);
    const struct entity *alive = kind ? entity_component(holder, kind->type->key) : nullptr;
    return alive && !trp__pack_leaves_out(alive);
}

static trp_status write_aside(struct packer *packer, const struct entity *holder)
{
    struct record record;
    for (struct span rest = trp__records_aside(holder); trp__record_read(&rest, &record);) {
        if (packer->for_snapshot && is_also_alive(holder, &record))
            return trp__fail(packer->error, TRP_ALREADY_EXISTS,
                             "%s has a %.*s, and another from before that type was loaded",
                             trp__entity_describe(holder).text, (int)span_size(record.type),
                             record.type.at);
        record.depth += packer->depth;
        record.aside = !packer->for_snapshot;
        trp__record_share_schema(&packer->schemas, &record);
        trp__record_end(&packer->output, &record, trp__record_begin(&packer->output, &record));
    }
    return TRP_OK;
}

static trp_status write_entity(struct packer *packer, const struct entity *entity)
{
    const struct kind *kind = entity->store->kind;
    TRP_TRY(kind_check_packable(kind, packer->error));
    const uint8_t *name = (const uint8_t *)kind->type->name;
    struct record record = {
        .type = {name, name + strlen(kind->type->name)},
        .depth = packer->depth,
        .id = entity->id,
        .component = is_component(entity),
        .name = trp__name_get(entity),
        .schema = output_get_span(&kind->state_schema),
    };
    trp__record_share_schema(&packer->schemas, &record);
    struct output *output = &packer->output;
    size_t contents = trp__record_begin(output, &record);
    const struct trp__saved *saved = kind_saved(kind);
    if (saved) {
        size_t state = write_begin(output, RECORD_STATE);
        if (!trp__state_encode(output, saved->shape->descriptor, saved_state(saved, entity)))
            return trp__fail(packer->error, TRP_TOO_LARGE, "the state of %s is nested over %d deep",
                             trp__entity_describe(entity).text, STATE_MAX_DEPTH);
        write_end(output, state);
    }
    trp__record_end(output, &record, contents);
    return entity->ties ? write_aside(packer, entity) : TRP_OK;
}

static trp_status write_tree(struct packer *packer, const struct entity *root)
{
    if (root->state & ENTITY_GONE)
        return trp__fail(packer->error, TRP_CANCELLED, "%s is disposed",
                         trp__entity_describe(root).text);
    if (!root->parent)
        return trp__fail(packer->error, TRP_INVALID_ARGUMENT, "a scene cannot be packed");
    struct output *output = &packer->output;
    write_number(output, TREE_FORMAT, PROTOBUF_C_WIRE_TYPE_VARINT, PACKED_FORMAT);
    for (const struct entity *entity = root; entity; entity = next_to_pack(packer, entity))
        TRP_TRY(write_entity(packer, entity));
    write_number(output, TREE_CHECKSUM, PROTOBUF_C_WIRE_TYPE_64BIT,
                 XXH3_64bits(output->data, output->size));
    return TRP_OK;
}

static trp_status pack(struct packer *packer, const struct entity *root, struct packed *out)
{
    struct output *output = &packer->output;
    *output = (struct output){.data = out->data, .capacity = out->capacity};
    trp_status status = write_tree(packer, root);
    free(packer->schemas.all);
    *out = (struct packed){output->data, status == TRP_OK ? output->size : 0, output->capacity};
    return status;
}

trp_status trp__pack(const struct entity *root, struct packed *out, trp_error *error)
{
    return pack(&(struct packer){.error = error}, root, out);
}

trp_status trp__pack_snapshot(const struct entity *root, uint32_t kept_apart, struct packed *out,
                              trp_error *error)
{
    return pack(&(struct packer){.for_snapshot = true, .kept_apart = kept_apart, .error = error},
                root, out);
}

trp_status trp_pack(const void *entity, ProtobufCBinaryData *bytes, trp_error *error)
{
    struct packed packed = {};
    trp_status status = trp__pack_snapshot(entity_of(entity), 0, &packed, error);
    *bytes = (ProtobufCBinaryData){};
    if (status == TRP_OK)
        *bytes = (ProtobufCBinaryData){packed.size, trp__keep(packed.data, packed.size)};
    free(packed.data);
    return status;
}
