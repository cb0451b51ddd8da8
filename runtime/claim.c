/* An actor's claim to its id in the location directory.
 *
 * A release is not waited for, so a new claim may find an entry whose holder is gone. The claimant
 * therefore asks the holder, and if that no longer claims the id, has it removed from exactly the
 * version of the entry that it asked about. The shards themselves never wait. */
#include "runtime/claim.h"

#include "runtime.troupe.h"
#include "runtime/backlog.h"
#include "runtime/call.h"
#include "runtime/host.h"
#include "runtime/inquiry.h"
#include "runtime/move.h"

void trp__claim_release(struct runtime *runtime, struct entity *actor)
{
    actor->state &= (uint16_t)~(ENTITY_CLAIMS_ID | ENTITY_REGISTERED);
    entity_update_bars(actor);
    mail_notify(runtime, entity_instance(runtime, actor), trp__shard_of(runtime, actor->id),
                &(Troupe__Release){.id = actor->id});
}

/* The actor is not always `self`, so it may go during any wait. */
static struct entity *claimant(const struct runtime *runtime, trp_instance actor)
{
    struct entity *entity = slots_find(&runtime->slots, actor.handle);
    return entity && entity->state & ENTITY_CLAIMS_ID ? entity : nullptr;
}

static trp_status claim(struct runtime *runtime, trp_instance actor, trp_id id)
{
    Troupe__Claim request = {.id = id};
    while (claimant(runtime, actor)) {
        Troupe__Location entry;
        TRP_TRY(inquire(runtime, actor, id, 0, &request, &entry, DEFAULT_TIMEOUT_NS));
        trp_instance holder = {entry.place, entry.handle};
        if (trp_instance_equal(holder, actor))
            return TRP_OK;
        trp_status status = trp__call_check_claim(runtime, trp__witness_of(runtime, holder));
        if (status != TRP_NOT_FOUND)
            return status == TRP_OK ? TRP_ALREADY_EXISTS : status;
        request.replaces = entry.version;
    }
    return TRP_CANCELLED;
}

trp_status trp_register(void *data)
{
    struct runtime *runtime = runtime_here();
    struct entity *actor = entity_of(data);
    if (!(actor->state & ENTITY_ACTOR))
        return TRP_INVALID_ARGUMENT;
    if (actor->state & ENTITY_REGISTERED && !(actor->state & ENTITY_GONE))
        return TRP_OK;
    if (actor->state & (ENTITY_GONE | ENTITY_SEALED))
        return TRP_CANCELLED;
    if (actor->state & ENTITY_REGISTERING)
        return TRP_ALREADY_EXISTS;

    trp_instance instance = entity_instance(runtime, actor);
    actor->state |= ENTITY_CLAIMS_ID | ENTITY_REGISTERING;
    trp__move_pin(actor);
    trp_status status = claim(runtime, instance, trp_id_of(data));
    if (slots_find(&runtime->slots, instance.handle)) {
        actor->state &= (uint16_t)~ENTITY_REGISTERING;
        trp__move_unpin(actor);
    }
    if (!claimant(runtime, instance))
        return TRP_CANCELLED;
    if (status != TRP_OK) {
        trp__claim_release(runtime, actor);
        return status;
    }
    actor->state |= ENTITY_REGISTERED;
    entity_update_bars(actor);
    return TRP_OK;
}

void trp_unregister(void *actor)
{
    if (entity_of(actor)->state & ENTITY_CLAIMS_ID)
        trp__claim_release(runtime_here(), entity_of(actor));
}

/* Reports */

enum {
    HOLDERS_PER_REPORT = 4096
};

struct report {
    bool is_due;
    struct handle_list holders, copies;
};

static void send_report(struct runtime *runtime, uint32_t shard, struct report *report,
                        bool is_last)
{
    mail_notify(runtime, trp__root_at(runtime, runtime->place), trp__shard_at(runtime, shard),
                &(Troupe__Claims){.n_holders = report->holders.count,
                                  .holders = report->holders.handles,
                                  .n_copies = report->copies.count,
                                  .copies = report->copies.handles,
                                  .worker_count = is_last ? runtime->host->options.workers : 0,
                                  .term = runtime->roster->shards[shard].term});
    free(report->holders.handles);
    free(report->copies.handles);
    report->holders = report->copies = (struct handle_list){};
}

/* The dormant copy of a move counts. One that has yet to be granted its id does not. */
static void send_reports(struct runtime *runtime, struct report *reports)
{
    for (uint32_t i = 0; i < runtime->slots.count; i++) {
        const struct entity *actor = &runtime->slots.entities[i];
        if ((actor->state & (ENTITY_CLAIMS_ID | ENTITY_REGISTERING | ENTITY_GONE)) !=
            ENTITY_CLAIMS_ID)
            continue;
        uint32_t shard = host_shard_index(runtime->host, actor->id);
        struct report *report = &reports[shard];
        if (!report->is_due)
            continue;
        struct handle_list *list =
            actor->state & ENTITY_DORMANT ? &report->copies : &report->holders;
        handle_list_add(list, actor->id);
        handle_list_add(list, actor->handle);
        if (list->count / 2 == HOLDERS_PER_REPORT)
            send_report(runtime, shard, report, false);
    }
    for (uint32_t shard = 0; shard < runtime->host->options.shard_count; shard++)
        if (reports[shard].is_due)
            send_report(runtime, shard, &reports[shard], true);
}

static void report(struct runtime *runtime, uint32_t node, const struct roster *before)
{
    uint32_t shard_count = runtime->host->options.shard_count, due_count = 0;
    struct report *reports = must(calloc(shard_count, sizeof *reports));
    for (uint32_t i = 0; i < shard_count; i++) {
        struct tenure tenure = runtime->roster->shards[i];
        reports[i].is_due = before ? tenure.term != before->shards[i].term : tenure.node == node;
        due_count += reports[i].is_due;
    }
    if (due_count)
        send_reports(runtime, reports);
    free(reports);
}

void trp__claims_report_to(struct runtime *runtime, uint32_t node)
{
    report(runtime, node, nullptr);
}

void trp__claims_report_since(struct runtime *runtime, const struct roster *before)
{
    report(runtime, NO_NODE, before);
}
