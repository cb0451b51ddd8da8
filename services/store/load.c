/* What is asked of the store by id or by key. */
#include "services/store/load.h"

#include <inttypes.h>

#include "runtime/task.h"
#include "services/store/ownership.h"
#include "services/store/request.h"

static trp_status warn_unless_unpacked(trp_status status, trp_id id, const trp_error *error)
{
    struct runtime *runtime = runtime_here();
    if (status != TRP_OK)
        trp__worker_warn(&runtime->worker, &runtime->store_log,
                         "the stored entity %" PRIu64 " cannot be loaded: %s", id, error->text);
    return status == TRP_NOT_FOUND ? TRP_FAILED : status;
}

trp_status trp__load_unpack(struct entity *parent, const struct query *found, struct entity **root)
{
    trp_error error;
    return warn_unless_unpacked(
        trp__unpack(runtime_here(), parent, found->data.data, found->data.size, root, &error),
        found->id, &error);
}

trp_status trp__load_into(struct entity *root)
{
    struct runtime *runtime = runtime_here();
    uint64_t handle = root->handle;
    struct query query = {
        .statement = SQL_OWN, .id = root->id, .type = root->store->kind->type->name};
    TRP_TRY(trp__query_run(&query, (trp_wait_options){}));
    if (!slots_find(&runtime->slots, handle))
        return TRP_CANCELLED;
    trp_error error;
    TRP_TRY(warn_unless_unpacked(
        trp__unpack_again(runtime, root, query.data.data, query.data.size, &error), query.id,
        &error));
    return trp__ownership_take(root, query.number, &query.data);
}

/* With SQL_OWN or SQL_READ: waits for the entity, and leaves it dormant. */
static trp_status load(struct entity *parent, enum statement statement, const trp_type *type,
                       trp_id id, struct entity **root, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    if (table_get(&parent->store->scene->ids, id))
        return TRP_ALREADY_EXISTS;
    uint64_t parent_handle = parent->handle;
    struct query query = {.statement = statement, .id = id, .type = type->name};
    TRP_TRY(trp__query_run(&query, options));
    if (!slots_find(&runtime->slots, parent_handle))
        return TRP_CANCELLED;
    TRP_TRY(trp__load_unpack(parent, &query, root));
    trp_status status = (*root)->type != type->key || (*root)->id != id ? TRP_BAD_MESSAGE
                        : statement == SQL_OWN
                            ? trp__ownership_take(*root, query.number, &query.data)
                            : TRP_OK;
    if (status != TRP_OK)
        trp__entity_dispose(runtime, *root);
    return status;
}

trp_status trp__store_load(void *parent, const trp_type *type, void **out, trp_id id, bool own,
                           trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    const struct kind *kind = table_get(&runtime->registry->kinds, type->key);
    if (out)
        *out = nullptr;
    if (!kind || !kind->of[TRP__STORED].count || (own && kind->of[TRP__WAKES].count))
        return TRP_INVALID_ARGUMENT;
    struct entity *root;
    TRP_TRY(load(entity_of(parent), own ? SQL_OWN : SQL_READ, type, id, &root, options));
    TRP_TRY(trp__entity_revive(runtime, root));
    if (out)
        *out = root->data;
    return TRP_OK;
}

trp_status trp__store_find(const trp_type *type, const char *key, trp_id *id,
                           trp_wait_options options)
{
    if (!key || !trp__key_fits(key))
        return TRP_INVALID_ARGUMENT;
    struct query query = {.statement = SQL_FIND, .type = type->name, .key = (char *)key};
    TRP_TRY(trp__query_run(&query, options));
    *id = query.number;
    return TRP_OK;
}

trp_status trp__store_delete(const trp_type *type, trp_id id, trp_wait_options options)
{
    TRP_TRY(trp__query_run(&(struct query){.statement = SQL_DELETE, .id = id, .type = type->name},
                           options));
    const struct scene *scene = entity_of(runtime_here()->task->self)->store->scene;
    struct entity *live = table_get(&scene->ids, id);
    if (live && live->type == type->key)
        trp__ownership_drop(live);
    return TRP_OK;
}
