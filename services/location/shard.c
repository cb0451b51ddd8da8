#include "services/location/shard.h"

#include "runtime.troupe.h"
#include "runtime/host.h"
#include "runtime/inquiry.h"

struct entry {
    trp_id id;
    trp_instance holder;
    uint64_t version;
    trp_instance *others;
    uint32_t other_count;
    uint32_t pins;
    struct relocation *postponed; /* Until the last pin goes. */
};

struct relocation {
    trp_instance from, to;
    trp_reply_token reply;
};

/* With another seed than the hash that chose the shard. */
static struct table *part_for(trp_location_shard *self, trp_id id)
{
    return &self->entries[XXH3_64bits_withSeed(&id, sizeof id, 1) % SHARD_PARTS];
}

static struct entry *find(trp_location_shard *self, trp_id id)
{
    return table_find(part_for(self, id), id, sizeof(struct entry));
}

static void hand_over(trp_location_shard *self, struct entry *entry, trp_instance holder)
{
    entry->holder = holder;
    entry->version = ++self->last_version;
}

static struct entry *add(trp_location_shard *self, trp_id id, trp_instance holder)
{
    struct entry *entry = trp__table_add(part_for(self, id), id, sizeof *entry);
    hand_over(self, entry, holder);
    return entry;
}

static bool includes(const struct entry *entry, trp_instance instance)
{
    for (uint32_t i = 0; i < entry->other_count; i++)
        if (trp_instance_equal(entry->others[i], instance))
            return true;
    return trp_instance_equal(entry->holder, instance);
}

static void add_other(struct entry *entry, trp_instance other)
{
    if (!entry->others || entry->other_count)
        entry->others = must(reallocarray(entry->others, entry->other_count + 1, sizeof other));
    entry->others[entry->other_count++] = other;
}

/* Only a live actor relocates, so all that the entry had besides is dead. */
static void carry_out(trp_location_shard *self, struct entry *entry, trp_instance from,
                      trp_instance to)
{
    entry->other_count = 0;
    add_other(entry, from);
    hand_over(self, entry, to);
}

static void end_postponement(struct entry *entry, trp_status status)
{
    if (entry->postponed)
        trp_reply_status(entry->postponed->reply, status);
    free(entry->postponed);
    entry->postponed = nullptr;
}

static void lift_pins(trp_location_shard *self, struct entry *entry)
{
    entry->pins = 0;
    if (entry->postponed)
        carry_out(self, entry, entry->postponed->from, entry->postponed->to);
    end_postponement(entry, TRP_OK);
}

static void erase(trp_location_shard *self, struct entry *entry)
{
    end_postponement(entry, TRP_OK);
    free(entry->others);
    trp__table_remove(part_for(self, entry->id), entry, sizeof *entry);
}

/* Returns the entry, or null if that was all that it had. */
static struct entry *drop_holder(trp_location_shard *self, struct entry *entry)
{
    if (!entry->other_count) {
        erase(self, entry);
        return nullptr;
    }
    hand_over(self, entry, entry->others[--entry->other_count]);
    return entry;
}

static void forget_all(trp_location_shard *self)
{
    for (struct table *part = self->entries; part < self->entries + SHARD_PARTS; part++) {
        TABLE_EACH(struct entry, entry, part) {
            end_postponement(entry, SHARD_BUSY);
            free(entry->others);
        }
        trp__table_free(part);
    }
    trp__census_clear(&self->census);
    self->in_office = self->is_whole = false;
}

/* Terms, and being whole */

static void note_if_whole(trp_location_shard *self, const struct runtime *runtime)
{
    for (uint32_t node = 0; !self->is_whole && node < runtime->roster->node_count; node++)
        if (trp__census_awaits(&self->census, runtime, node))
            return;
    self->is_whole = self->in_office;
    if (self->is_whole)
        trp__census_clear(&self->census);
}

static void hear_of_term(trp_location_shard *self, uint64_t term)
{
    if (term <= self->term)
        return;
    forget_all(self);
    self->term = term;
}

/* Mail may come ahead of the news that the roster has changed. */
static void catch_up(trp_location_shard *self, const struct runtime *runtime)
{
    struct tenure tenure = runtime->roster->shards[trp_scene_info_of(self)->index];
    hear_of_term(self, tenure.term);
    bool in_office = tenure.node == runtime->host->options.node && tenure.term == self->term;
    if (self->in_office && !in_office)
        forget_all(self);
    self->in_office = in_office;
    self->roster_serial = runtime->roster->serial;
    note_if_whole(self, runtime);
}

/* It is worth waiting for reports that are on their way, but not for a node that is out of reach.
 */
static bool is_busy(trp_location_shard *self)
{
    const struct runtime *runtime = runtime_here();
    if (self->roster_serial != runtime->roster->serial)
        catch_up(self, runtime);
    if (self->is_whole || !self->in_office)
        return !self->in_office;
    for (uint32_t node = 0; node < runtime->roster->node_count; node++)
        if (node != runtime->host->options.node && !runtime->contacts[node] &&
            trp__census_awaits(&self->census, runtime, node))
            return false;
    return true;
}

/* A live actor goes before its dormant copy. Mail that was sent to the copy would wait for the
 * move, which may itself be waiting for that mail. */
static void enter_claims(trp_location_shard *self, const uint64_t *pairs, size_t count,
                         bool are_live)
{
    for (size_t i = 0; i + 1 < count; i += 2) {
        trp_instance claimant = {trp_sender().place, pairs[i + 1]};
        struct entry *entry = find(self, pairs[i]) ?: add(self, pairs[i], claimant);
        if (includes(entry, claimant))
            continue;
        add_other(entry, are_live ? entry->holder : claimant);
        if (are_live)
            hand_over(self, entry, claimant);
    }
}

static trp_status rebuild(trp_location_shard *self, const Troupe__Claims *claims)
{
    const struct runtime *runtime = runtime_here();
    hear_of_term(self, claims->term);
    if (self->is_whole || claims->term != self->term ||
        !roster_has(runtime->roster, trp_sender().place))
        return TRP_OK;
    enter_claims(self, claims->holders, claims->n_holders, true);
    enter_claims(self, claims->copies, claims->n_copies, false);
    if (claims->worker_count)
        trp__census_count(&self->census, trp_sender().place, claims->worker_count);
    catch_up(self, runtime);
    return TRP_OK;
}
TRP_HANDLER(trp_location_shard, Troupe__Claims, rebuild);

/* Questions */

static struct entry *find_without(trp_location_shard *self, trp_id id, uint64_t stale_version)
{
    struct entry *entry = find(self, id);
    return entry && entry->version == stale_version ? drop_holder(self, entry) : entry;
}

static trp_status report(const trp_location_shard *self, const struct entry *entry,
                         Troupe__Location *location)
{
    if (!entry)
        return self->is_whole ? TRP_NOT_FOUND : TRP_UNREACHABLE;
    location->place = entry->holder.place;
    location->handle = entry->holder.handle;
    location->version = entry->version;
    return TRP_OK;
}

static trp_status locate(trp_location_shard *self, const Troupe__Locate *request,
                         Troupe__Location *location)
{
    if (is_busy(self))
        return SHARD_BUSY;
    struct entry *entry = find_without(self, request->id, request->replaces);
    if (entry && request->pin)
        entry->pins++;
    return report(self, entry, location);
}
TRP_HANDLER(trp_location_shard, Troupe__Locate, locate);

static trp_status claim(trp_location_shard *self, const Troupe__Claim *request,
                        Troupe__Location *location)
{
    if (is_busy(self) || !roster_has(runtime_here()->roster, trp_sender().place))
        return SHARD_BUSY;
    struct entry *entry = find_without(self, request->id, request->replaces);
    if (!entry && self->is_whole)
        entry = add(self, request->id, trp_sender());
    else if (entry && trp_instance_equal(entry->holder, trp_sender()))
        hand_over(self, entry, trp_sender()); /* So that what was learnt of it before is void. */
    return report(self, entry, location);
}
TRP_HANDLER(trp_location_shard, Troupe__Claim, claim);

static trp_status release(trp_location_shard *self, const Troupe__Release *request)
{
    struct entry *entry = find(self, request->id);
    if (entry && includes(entry, trp_sender()))
        erase(self, entry);
    return TRP_OK;
}
TRP_HANDLER(trp_location_shard, Troupe__Release, release);

/* Pinned mail that was sent to the new incarnation itself is waiting for the move. */
static trp_status relocate(trp_location_shard *self, const Troupe__Relocate *request)
{
    const struct roster *roster = runtime_here()->roster;
    trp_instance from = trp_sender(), to = {request->place, request->handle};
    if (is_busy(self))
        return SHARD_BUSY;
    if (!roster_has(roster, from.place) || !roster_has(roster, to.place))
        return TRP_UNREACHABLE;
    struct entry *entry = find(self, request->id);
    if (!entry || !includes(entry, from))
        return TRP_REPLACED;
    end_postponement(entry, TRP_OK);
    if (entry->pins && !trp_instance_equal(entry->holder, to)) {
        entry->postponed = must(malloc(sizeof *entry->postponed));
        *entry->postponed = (struct relocation){from, to, trp_reply_later()};
    } else {
        carry_out(self, entry, from, to);
    }
    return TRP_OK;
}
TRP_HANDLER(trp_location_shard, Troupe__Relocate, relocate);

static trp_status unpin(trp_location_shard *self, const Troupe__Unpin *request)
{
    struct entry *entry = find(self, request->id);
    if (entry && entry->pins && --entry->pins == 0)
        lift_pins(self, entry);
    return TRP_OK;
}
TRP_HANDLER(trp_location_shard, Troupe__Unpin, unpin);

/* Runs that have ended */

struct last_run {
    uint64_t key; /* The node's number plus one. */
    uint64_t first_place;
};

/* The first place of the run that the news shows to be over, or 0. */
static uint64_t ended_run(trp_location_shard *self, const Troupe__ContactChanged *news)
{
    if (!news->first_place)
        return 0;
    uint64_t key = place_node(news->first_place) + 1;
    struct last_run *last = table_find(&self->last_runs, key, sizeof *last)
                                ?: trp__table_add(&self->last_runs, key, sizeof *last);
    uint64_t before = last->first_place;
    last->first_place = news->first_place;
    return before == news->first_place ? 0 : before;
}

static bool has_ended(const struct roster *roster, trp_instance instance, uint64_t ended_run)
{
    return instance.place >> PLACE_WORKER_BITS == ended_run >> PLACE_WORKER_BITS ||
           !roster_has(roster, instance.place);
}

/* An Unpin may have been lost. And what an ended run held is gone for certain. */
static void sweep_part(trp_location_shard *self, struct table *part, const struct roster *roster,
                       uint64_t run)
{
    struct handle_list ended = {};
    TABLE_EACH(struct entry, entry, part) {
        lift_pins(self, entry);
        for (uint32_t i = entry->other_count; i--;)
            if (has_ended(roster, entry->others[i], run))
                entry->others[i] = entry->others[--entry->other_count];
        if (has_ended(roster, entry->holder, run))
            handle_list_add(&ended, entry->id);
    }
    for (size_t i = 0; i < ended.count; i++)
        drop_holder(self, find(self, ended.handles[i]));
    free(ended.handles);
}

static void sweep(trp_location_shard *self, const struct roster *roster, uint64_t run)
{
    for (size_t i = 0; i < SHARD_PARTS; i++)
        sweep_part(self, &self->entries[i], roster, run);
}

static trp_status note_contact(trp_location_shard *self, const Troupe__ContactChanged *news)
{
    sweep(self, runtime_here()->roster, ended_run(self, news));
    return TRP_OK;
}
TRP_HANDLER(trp_location_shard, Troupe__ContactChanged, note_contact);

static trp_status note_roster(trp_location_shard *self, const Troupe__RosterChanged *news)
{
    catch_up(self, runtime_here());
    if (news->has_other_members)
        sweep(self, runtime_here()->roster, 0);
    return TRP_OK;
}
TRP_HANDLER(trp_location_shard, Troupe__RosterChanged, note_roster);

static trp_status open_shard(trp_location_shard *self)
{
    self->last_version = trp_random() / 2; /* So that none is one of an earlier run's. */
    catch_up(self, runtime_here());
    return TRP_OK;
}
TRP_AWAKE(trp_location_shard, open_shard);

static trp_status close_shard(trp_location_shard *self)
{
    forget_all(self);
    trp__table_free(&self->last_runs);
    return TRP_OK;
}
TRP_DESTROY(trp_location_shard, close_shard);
