/* Saving: on request, together, periodically and on leaving. */
#include "services/store/ownership.h"

#include "runtime/move.h"
#include "runtime/saved.h"
#include "runtime/wait.h"
#include "services/node/node.h"
#include "services/store/committer.h"
#include "services/store/idle.h"
#include "services/store/trade.h"

TRP_SAVED(trp_stored, state);

enum {
    RETRY_MS = 1000,
    SPARE_BYTES = 128, /* Beyond its last size, so that packing seldom has to grow the buffer. */
};

/* Any save */

static void retry_soon(trp_stored *stored);

static void unpin(struct runtime *runtime, uint64_t handle)
{
    struct entity *owner = slots_find(&runtime->slots, handle);
    if (owner)
        trp__move_unpin(owner);
}

static void end_doubt(struct runtime *runtime, const struct request *request)
{
    unpin(runtime, *(const uint64_t *)request->context);
}

/* From another node, a later save could overtake one that is in doubt, and be overwritten by it. So
 * the owner stays until the store's node has answered this one again. */
static void unpin_after_doubt(struct runtime *runtime, uint64_t handle)
{
    struct request *request = trp__request_create(0);
    request->is_final = true;
    request->conclude = end_doubt;
    request->context = memcpy(must(malloc(sizeof handle)), &handle, sizeof handle);
    (void)!trp__request_submit(runtime, request); /* A final request is never refused. */
}

static void conclude_part(trp_stored *stored, const struct part *part, trp_status status)
{
    stored->open_save_count--;
    if (status != TRP_OK || !query_saved(&part->query))
        stored->state.digest = 0; /* The store may not hold this state. */
    if (status != TRP_OK)
        retry_soon(stored);
    else if (!query_saved(&part->query))
        trp__trade_disown(stored);
    else if (part->trades == stored->trades)
        trp__trade_leave(stored);
    /* That disposes it. Until then it keeps its id from being woken as one that can save. */
    if (stored->state.replaced && owner_of(stored)->store->kind->of[TRP__WAKES].count)
        retry_soon(stored);
}

static void conclude_save(struct runtime *runtime, const struct request *request)
{
    for (const struct part *part = request->parts; part < request->parts + request->count; part++) {
        struct entity *component = slots_find(&runtime->slots, part->ownership);
        if (component)
            conclude_part(component->data, part, request->status);
        if (component && request->status != TRP_OK && request->in_doubt)
            unpin_after_doubt(runtime, part->owner);
        else
            unpin(runtime, part->owner);
    }
}

static trp_status pack_part(trp_stored *stored, struct part *part, trp_error *error)
{
    struct entity *entity = owner_of(stored);
    *part = (struct part){
        .query.statement = SQL_SAVE,
        .query.id = entity->id,
        .query.epoch = stored->state.epoch,
        .query.type = entity->store->kind->type->name,
        .owner = entity->handle,
        .ownership = entity_of(stored)->handle,
        .trades = stored->trades,
    };
    size_t room = stored->last_size + SPARE_BYTES;
    part->query.data = (struct packed){.data = must(malloc(room)), .capacity = room};
    TRP_TRY(trp__pack_snapshot(entity, trp_stored__type.key, &part->query.data, error));
    stored->last_size = part->query.data.size;
    if (part->query.data.size > TRP_MAX_STORED_BYTES)
        return trp__fail(error, TRP_TOO_LARGE, "it packs to %zu bytes, and the limit is %d",
                         part->query.data.size, TRP_MAX_STORED_BYTES);
    return TRP_OK;
}

static trp_status pack_parts(trp_stored *stored, struct request *request, trp_error *error)
{
    size_t size = 0;
    for (uint32_t i = 0; i < request->count; i++, stored = next_partner(stored)) {
        TRP_TRY(pack_part(stored, &request->parts[i], error));
        if ((size += stored->last_size) > MAX_REQUEST_BYTES)
            return trp__fail(error, TRP_TOO_LARGE, "its trade packs to more than %d bytes",
                             MAX_REQUEST_BYTES);
    }
    request->parts[0].partners = request->count - 1;
    return TRP_OK;
}

static trp_status pack_with_partners(trp_stored *stored, struct request **packed, trp_error *error)
{
    struct request *request = trp__request_create(trp__trade_size(stored));
    request->conclude = conclude_save;
    trp_status status = pack_parts(stored, request, error);
    if (status == TRP_OK)
        *packed = request;
    else
        trp__request_free(request);
    return status;
}

static trp_status pack_or_warn(trp_stored *stored, struct request **packed)
{
    struct runtime *runtime = runtime_here();
    trp_error error;
    trp_status status = pack_with_partners(stored, packed, &error);
    if (status != TRP_OK)
        trp__worker_warn(&runtime->worker, &runtime->store_log, "%s cannot be saved: %s",
                         trp__entity_describe(owner_of(stored)).text, error.text);
    return status;
}

/* Takes the request. A move waits for its answer, which is addressed to this worker. */
static trp_status submit(trp_stored *stored, struct request *request)
{
    struct runtime *runtime = runtime_here();
    for (uint32_t i = 0; i < request->count; i++, stored = next_partner(stored)) {
        stored->state.digest = packed_checksum(&request->parts[i].query.data);
        stored->open_save_count++;
        trp__move_pin(owner_of(stored));
    }
    trp_status status = trp__request_submit(runtime, request);
    if (status != TRP_OK) {
        request->status = status;
        conclude_save(runtime, request);
        trp__request_free(request);
    }
    return status;
}

static bool has_changed(const trp_stored *stored, const struct request *request)
{
    return packed_checksum(&request->parts[0].query.data) != stored->state.digest;
}

/* In the background */

static trp_status save_if_changed(trp_stored *self)
{
    if (self->state.replaced) {
        trp_dispose(owner_of(self)->data);
        return TRP_OK;
    }
    struct request *request;
    if (pack_or_warn(self, &request) != TRP_OK)
        return TRP_OK;
    if (has_changed(self, request))
        return submit(self, request);
    trp__request_free(request);
    return TRP_OK;
}
TRP_ROUTINE(trp_stored, save_if_changed);

void trp__ownership_save_if_changed(struct entity *entity)
{
    trp_stored *stored = trp_get(entity->data, trp_stored);
    if (stored && !stored->state.replaced)
        save_if_changed(stored);
}

static trp_status retry(trp_stored *self)
{
    self->retrying = false;
    return save_if_changed(self);
}
TRP_ROUTINE(trp_stored, retry);

static void retry_soon(trp_stored *stored)
{
    if (!stored->retrying)
        trp_timer_start(stored, retry, .after_ms = RETRY_MS + trp_random() % RETRY_MS);
    stored->retrying = true;
}

/* A move leaves behind whatever is below a transient entity. */
static bool is_carried_off(const struct entity *entity)
{
    const struct entity *mover = runtime_here()->moving;
    while (mover && entity && entity != mover && !kind_is_transient(entity->store->kind))
        entity = entity->parent;
    return mover && entity == mover;
}

static void report_loss(trp_stored *stored, const char *reason)
{
    const struct entity *entity = owner_of(stored);
    trp__committer_report_loss(node_here()->committer, entity->store->kind->type->name, entity->id,
                               reason);
    trp__trade_disown(stored);
}

void trp__store_leave(void *data)
{
    struct entity *entity = entity_of(data);
    trp_stored *stored = trp_get(data, trp_stored);
    if (!stored || entity->state & ENTITY_DORMANT || is_carried_off(entity))
        return;
    struct request *request;
    trp_error error;
    if (pack_with_partners(stored, &request, &error) != TRP_OK) {
        report_loss(stored, error.text);
    } else if (!has_changed(stored, request) && !stored->open_save_count && !stored->partner) {
        trp__request_free(request);
    } else if (stored->state.replaced) {
        trp__request_free(request);
        report_loss(stored, "it was deleted, or has a newer owner");
    } else {
        request->is_final = true;
        (void)!submit(stored, request); /* A final request is never refused. */
        trp__trade_leave(stored);       /* Before its parts begin to be destroyed. */
    }
}

trp_status trp__ownership_take(struct entity *entity, uint64_t epoch, const struct packed *data)
{
    trp_stored *stored;
    TRP_TRY(trp_add(entity->data, trp_stored, &stored));
    stored->state.epoch = epoch;
    stored->state.digest = data ? packed_checksum(data) : 0;
    const trp_store_options *options = entity->store->kind->of[TRP__STORED].all[0]->detail;
    uint64_t period_ms = options->save_ms ?: TRP_DEFAULT_SAVE_MS;
    /* Entities that were loaded together do not save together. */
    trp_timer_start(stored, save_if_changed, .every_ms = period_ms,
                    .after_ms = period_ms - trp_random() % (period_ms / 2 + 1));
    trp__idle_watch(stored);
    return TRP_OK;
}

void trp__ownership_drop(struct entity *entity)
{
    trp_stored *stored = trp_get(entity->data, trp_stored);
    if (!stored)
        return;
    trp__trade_disown(stored);
    trp_dispose(stored);
}

/* On request */

static trp_status save_and_wait(trp_stored *stored, enum statement statement, const char *key,
                                trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct wait wait;
    struct request *request;
    trp_status may_wait = wait_prepare(runtime, &wait);
    if (!stored->partner) /* A trade has been made, whether or not its caller can wait. */
        TRP_TRY(may_wait);
    TRP_TRY(pack_or_warn(stored, &request));
    request->parts[0].query.statement = statement;
    request->parts[0].query.key = key ? must(strdup(key)) : nullptr;
    TRP_TRY(submit(stored, request));
    TRP_TRY(may_wait);
    TRP_TRY(trp__request_await(runtime, request, &wait, options));
    bool saved = query_saved(&request->parts[0].query);
    trp__request_free(request);
    return saved ? TRP_OK : statement == SQL_CREATE ? TRP_ALREADY_EXISTS : TRP_REPLACED;
}

static trp_status ownership_of(const void *entity, trp_stored **stored)
{
    *stored = trp_get(entity, trp_stored);
    return trp_disposed(entity) ? TRP_CANCELLED : *stored ? TRP_OK : TRP_INVALID_ARGUMENT;
}

trp_status trp__store_save(void *entity, trp_wait_options options)
{
    trp_stored *stored;
    TRP_TRY(ownership_of(entity, &stored));
    return stored->state.replaced ? TRP_REPLACED
                                  : save_and_wait(stored, SQL_SAVE, nullptr, options);
}

trp_status trp__store_save_both(void *first, void *second, trp_wait_options options)
{
    trp_stored *a, *b;
    TRP_TRY(ownership_of(first, &a));
    TRP_TRY(ownership_of(second, &b));
    if (entity_of(a)->store->scene != entity_of(b)->store->scene)
        return TRP_INVALID_ARGUMENT;
    trp__trade_join(a, b);
    if (!a->state.replaced && !b->state.replaced)
        return save_and_wait(a, SQL_SAVE, nullptr, options);
    trp__trade_disown(a);
    return TRP_REPLACED;
}

bool trp__key_fits(const char *key)
{
    return !key || strnlen(key, TRP_MAX_KEY_BYTES + 1) <= TRP_MAX_KEY_BYTES;
}

/* It starts at random, so that the owner of a deleted entity has no claim on a new one of its id.
 */
static uint64_t first_epoch(void)
{
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits >> 2;
}

trp_status trp__store_create(void *data, const char *key, trp_wait_options options)
{
    struct entity *entity = entity_of(data);
    const struct kind *kind = entity->store->kind;
    if (!kind->of[TRP__STORED].count || !trp__key_fits(key))
        return TRP_INVALID_ARGUMENT;
    if (!node_here()->committer)
        return TRP_UNREACHABLE;
    trp_id_of(data);
    bool registers = kind->of[TRP__WAKES].count && !(entity->state & ENTITY_REGISTERED);
    if (registers) { /* Or mail to its id would wake a second one. */
        key = key ? trp_format("%s", key) : nullptr;
        TRP_TRY(trp_register(data));
    }
    TRP_TRY(trp__ownership_take(entity, first_epoch(), nullptr));
    uint64_t handle = entity->handle;
    trp_status status = save_and_wait(trp_get(data, trp_stored), SQL_CREATE, key, options);
    if (status != TRP_OK && slots_find(&runtime_here()->slots, handle)) {
        trp__ownership_drop(entity);
        if (registers) /* The id may be that of one who is asleep. */
            trp_unregister(data);
    }
    return status;
}
