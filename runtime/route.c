#include "runtime/route.h"

#include "runtime.troupe.h"
#include "runtime/call.h"
#include "runtime/host.h"
#include "runtime/inquiry.h"

constexpr uint64_t PRUNING_PERIOD_NS = NS_PER_SECOND;

enum {
    EVICTION_TRIES = 8,
    UNPRUNED_ROUTES = 1024, /* So few are not worth a timer. */
    SAMPLES = 16,
    SAMPLES_PER_DEAD_ROUTE = 4,
    MAX_CLOSED_FOR_PRUNING = 512,
};

struct hold {
    struct call call; /* The marker or the look-up. */
    trp_id id;
    /* "Not found" condemns only the mail that is older than the question. The id may have been
     * registered, and a sender told so, while the answer was on its way. */
    struct letters older, newer;
    /* An actor that keeps moving could stay one step ahead for ever. So once some mail has bounced
     * twice, the look-up pins the actor's entry until a marker shows that the mail is in. */
    bool missed_twice, pinned;
    bool is_sample; /* It was closed to see whether its actor is gone. */
    /* Of the entry that a marker is testing. If its actor turns out to be gone, the directory is
     * told. */
    uint64_t version;
    struct inquiry inquiry;
    struct timer pause; /* Before it is asked again. */
};

struct settling {
    struct job *released; /* To run when the last of its held mail has been sent on. */
    bool disturbed;       /* Some of its mail has been held. */
};

/* An actor of this worker's that has mail in a hold, or waits for its mail to settle. */
struct held_sender {
    uint64_t handle;
    uint64_t letter_count;
    struct settling *settling;
};

static struct route *find(struct runtime *runtime, trp_id id)
{
    return table_find(&runtime->routes.table, id, sizeof(struct route));
}

static void ask_again(struct timer *pause);

static void close_route(struct runtime *runtime, struct route *route)
{
    route->hold = must(malloc(sizeof *route->hold));
    *route->hold = (struct hold){.id = route->id};
    timer_init(&route->hold->pause, ask_again);
    runtime->routes.closed++;
    runtime->routes.held_bytes += sizeof(struct hold);
}

static void end_hold(struct runtime *runtime, struct route *route)
{
    struct routes *routes = &runtime->routes;
    timer_cancel(&route->hold->pause);
    free(route->hold);
    route->hold = nullptr;
    routes->closed--;
    routes->held_bytes -= sizeof(struct hold);
    if (routes->refused)
        runtime_offer_room(runtime);
    routes->refused = false;
}

static struct held_sender *held_sender(struct routes *routes, uint64_t handle)
{
    return table_find(&routes->senders, handle, sizeof(struct held_sender))
               ?: trp__table_add(&routes->senders, handle, sizeof(struct held_sender));
}

static void forget_if_idle(struct routes *routes, struct held_sender *sender)
{
    if (!sender->letter_count && !sender->settling)
        trp__table_remove(&routes->senders, sender, sizeof *sender);
}

static void count_letter(struct runtime *runtime, const struct envelope *envelope, int change)
{
    if (envelope->from.place != runtime->place || !envelope->from.handle)
        return;
    struct held_sender *sender = held_sender(&runtime->routes, envelope->from.handle);
    sender->letter_count += (uint64_t)change;
    if (sender->settling && sender->letter_count) {
        sender->settling->disturbed = true;
    } else if (sender->settling && sender->settling->released) {
        worker_schedule(&runtime->worker, sender->settling->released);
    }
    forget_if_idle(&runtime->routes, sender);
}

static void *keep(struct runtime *runtime, struct letters *letters, const struct envelope *envelope)
{
    count_letter(runtime, envelope, 1);
    runtime->routes.held_bytes += letter_size(envelope);
    return trp__letters_append(letters, envelope);
}

/* Sends the letters on to `to`, or fails them with `status` if that is zero. */
static void empty(struct runtime *runtime, struct letters *letters, trp_instance to,
                  trp_status status)
{
    runtime->routes.held_bytes -= letters->bytes;
    while (letters->first) {
        struct letter *letter = trp__letters_pop(letters);
        count_letter(runtime, &letter->envelope, -1);
        letter->envelope.to = to;
        if (to.place)
            trp__mail_forward(runtime, &letter->envelope, letter->body);
        else
            trp__mail_undeliverable(runtime, &letter->envelope, status,
                                    status == TRP_NOT_FOUND ? "no actor is registered under its id"
                                                            : "its actor is out of reach");
        free(letter);
    }
}

static void release(struct runtime *runtime, struct letters *letters, trp_instance to)
{
    empty(runtime, letters, to, TRP_NOT_FOUND);
}

static void located(struct runtime *runtime, struct call *call, struct mail *reply);

/* Asks the directory on behalf of all mail held so far, or forgets a route that has none. */
static void look_up(struct runtime *runtime, struct hold *hold)
{
    trp_instance shard = trp__inquiry_begin(runtime, &hold->inquiry, hold->id);
    if (hold->pinned && !hold->older.first) {
        mail_notify(runtime, (trp_instance){.place = runtime->place}, shard,
                    &(Troupe__Unpin){.id = hold->id});
        hold->pinned = hold->missed_twice = false;
    }
    trp__letters_splice(&hold->older, &hold->newer);
    if (!hold->older.first) {
        struct route *route = find(runtime, hold->id);
        end_hold(runtime, route);
        trp__table_remove(&runtime->routes.table, route, sizeof *route);
        return;
    }
    runtime->meters.location_lookups++;
    hold->call.answered = located;
    trp__call_open(runtime, &hold->call, trp__at_instance(shard), &Troupe__Locate__type,
                   &(Troupe__Locate){.id = hold->id,
                                     .pin = hold->missed_twice && !hold->pinned,
                                     .replaces = hold->version});
    hold->version = 0;
    hold->pinned = hold->missed_twice;
}

static void ask_again(struct timer *pause)
{
    look_up(runtime_here(), container_of(pause, struct hold, pause));
}

static void prune(struct runtime *runtime, int samples);

static void marker_returned(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct hold *hold = container_of(call, struct hold, call);
    bool is_dead = reply_status(reply) == TRP_NOT_FOUND, was_sample = hold->is_sample;
    hold->is_sample = false;
    if (!is_dead)
        hold->version = 0;
    look_up(runtime, hold);
    if (is_dead && was_sample)
        prune(runtime, SAMPLES_PER_DEAD_ROUTE);
}

static void send_marker(struct runtime *runtime, struct route *route)
{
    if (!route->hold)
        close_route(runtime, route);
    route->hold->call.answered = marker_returned;
    trp__call_post(runtime, &route->hold->call,
                   &(struct envelope){.to = route->to,
                                      .from.place = runtime->place,
                                      .opcode = CONTROL_MARKER,
                                      .flags = MAIL_CONTROL});
}

static bool is_refused(const struct runtime *runtime, const struct route *route)
{
    const struct peer *peer = post_peer(&runtime->worker.post, route->to.place);
    return peer && peer_refuses(peer, route->to.handle);
}

/* At random: that needs no bookkeeping on a hit, and has no worst case for a scan to fall into.
 * Returns null if the one that it picks cannot go now. */
static struct route *evict_one(struct runtime *runtime)
{
    struct table *table = &runtime->routes.table;
    /* To take the next after a vacancy would widen the gaps, and crowd the rest together. */
    struct route *route = nullptr;
    while (!route || !route->id)
        route = (struct route *)table->entries +
                (trp__worker_random(&runtime->worker) & (table->capacity - 1));
    if (route->hold || is_refused(runtime, route))
        return nullptr;
    send_marker(runtime, route);
    return route;
}

/* Nobody says when an actor ends. So a large cache evicts a few routes now and then, and several
 * more for each that proves dead. That spreads for as long as over a quarter of them are. */
static void prune(struct runtime *runtime, int samples)
{
    struct routes *routes = &runtime->routes;
    if (routes->table.count - routes->closed <= UNPRUNED_ROUTES || runtime->closed)
        return;
    for (int i = 0; i < samples && routes->closed < MAX_CLOSED_FOR_PRUNING; i++) {
        struct route *route = evict_one(runtime);
        if (route)
            route->hold->is_sample = true;
    }
    if (!timer_armed(&routes->pruning))
        timer_after(&runtime->worker.timers, &routes->pruning, PRUNING_PERIOD_NS);
}

static void prune_periodically(struct timer *)
{
    prune(runtime_here(), SAMPLES);
}

void trp__routes_init(struct routes *routes, size_t capacity)
{
    routes->capacity = capacity;
    timer_init(&routes->pruning, prune_periodically);
}

static void keep_bounded(struct runtime *runtime)
{
    struct routes *routes = &runtime->routes;
    for (int i = 0; i < EVICTION_TRIES && routes->table.count - routes->closed > routes->capacity;
         i++)
        evict_one(runtime);
    prune(runtime, 0);
}

/* Takes the last word on where an id lives: the directory's, or the waker's. */
static void resolve(struct runtime *runtime, struct hold *hold, trp_status status,
                    struct mail *reply)
{
    Troupe__Location location;
    trp_instance witness;
    if (status == TRP_OK) {
        TRP_MESSAGE_TYPE(&location)->open(&location, reply->body);
        witness = trp__witness_of(runtime, (trp_instance){location.place, location.handle});
        status = post_peer(&runtime->worker.post, witness.place) ? TRP_OK : TRP_UNREACHABLE;
    }
    if (status != TRP_OK) {
        empty(runtime, &hold->older, (trp_instance){}, status);
        look_up(runtime, hold);
        return;
    }
    struct route *route = find(runtime, hold->id);
    route->to = witness;
    if (witness.handle) {
        release(runtime, &hold->older, route->to);
        release(runtime, &hold->newer, route->to);
    }
    if (hold->pinned || !witness.handle) {
        hold->version = location.version;
        send_marker(runtime, route);
        return;
    }
    end_hold(runtime, route);
    keep_bounded(runtime);
}

/* A client speaks to the incarnation that it was bound to, and the runtime's own messages are about
 * a live one, except that which binds. */
static bool wakes(const struct envelope *mail)
{
    return !(mail->flags & (MAIL_IF_AWAKE | MAIL_FROM_CLIENT | MAIL_CONTROL)) &&
           (mail->opcode >= TRP_FIRST_USER_OPCODE || mail->opcode == Troupe__Bind__type.opcode);
}

static bool may_wake(const struct runtime *runtime, const struct letters *letters)
{
    const struct letter *letter = letters->first;
    while (letter && !wakes(&letter->envelope))
        letter = letter->next;
    return letter && runtime->registry->of[TRP__WAKES].count && runtime->host->waker.place;
}

static void woken(struct runtime *runtime, struct call *call, struct mail *reply)
{
    resolve(runtime, container_of(call, struct hold, call), reply_status(reply), reply);
}

static void located(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct hold *hold = container_of(call, struct hold, call);
    trp_status status = reply_status(reply);
    uint64_t pause_ns = trp__inquiry_judge(runtime, &hold->inquiry, hold->id, &status);
    if (pause_ns || status != TRP_OK)
        hold->pinned = hold->missed_twice = false;
    if (pause_ns) {
        timer_after(&runtime->worker.timers, &hold->pause, pause_ns);
        return;
    }
    if (status != TRP_NOT_FOUND || !may_wake(runtime, &hold->older)) {
        resolve(runtime, hold, status, reply);
        return;
    }
    call->answered = woken;
    trp_instance root = trp__root_at(runtime, trp__shard_of(runtime, hold->id).place);
    trp__call_open(runtime, call, trp__at_instance(root), &Troupe__Wake__type,
                   &(Troupe__Wake){.id = hold->id});
}

static bool is_full(const struct runtime *runtime, const struct route *route)
{
    return runtime->routes.held_bytes > runtime->worker.post.window_bytes ||
           (route &&
            (is_refused(runtime, route) ||
             route->hold->older.bytes + route->hold->newer.bytes > runtime->backlog_bytes));
}

trp__room trp__route_hold(struct runtime *runtime, const struct envelope *envelope,
                          enum admission admission)
{
    struct route *route = find(runtime, envelope->id);
    if (admission == MAY_BE_REFUSED && is_full(runtime, route)) {
        runtime->routes.refused = true;
        return (trp__room){.status = TRP_OVERLOADED};
    }
    runtime->meters.location_misses += !(envelope->flags & MAIL_CONTROL);
    if (route)
        return (trp__room){.body = keep(runtime, &route->hold->newer, envelope)};

    if (!post_peer(&runtime->worker.post, trp__shard_of(runtime, envelope->id).place))
        return (trp__room){.status = TRP_UNREACHABLE};
    route = trp__table_add(&runtime->routes.table, envelope->id, sizeof *route);
    close_route(runtime, route);
    void *body = keep(runtime, &route->hold->newer, envelope);
    look_up(runtime, route->hold);
    return (trp__room){.body = body};
}

void trp__route_bounced(struct runtime *runtime, const struct envelope *envelope, const void *body)
{
    /* The route is still there, because it goes only when a marker has followed its mail back. */
    struct route *route = find(runtime, envelope->id);
    if (!route->hold)
        send_marker(runtime, route);
    trp__call_track_bounce(runtime, envelope);
    struct envelope again = *envelope;
    if (again.flags & MAIL_RESENT)
        route->hold->missed_twice = true;
    again.flags = (again.flags & (uint16_t)~MAIL_BOUNCED) | MAIL_RESENT;
    memcpy(keep(runtime, &route->hold->older, &again), body, again.size);
}

static trp_status settle_once(struct runtime *runtime, uint64_t sender, struct settling *settling,
                              enum round_reach reach)
{
    struct wait wait;
    while (held_sender(&runtime->routes, sender)->letter_count) {
        TRP_TRY(wait_prepare(runtime, &wait));
        wait.awaits = "the routes of the mail that it has sent";
        settling->released = &wait.job;
        trp_status status = trp__wait_suspend(runtime, &wait, DEFAULT_TIMEOUT_NS);
        settling->released = nullptr;
        TRP_TRY(status);
    }
    settling->disturbed = false;
    return trp__round_wait(runtime, reach);
}

trp_status trp__routes_settle(struct runtime *runtime, uint64_t sender, enum round_reach reach)
{
    struct settling settling = {.disturbed = true};
    held_sender(&runtime->routes, sender)->settling = &settling;
    trp_status status = TRP_OK;
    while (settling.disturbed && status == TRP_OK)
        status = settle_once(runtime, sender, &settling, reach);
    struct held_sender *entry = held_sender(&runtime->routes, sender);
    entry->settling = nullptr;
    forget_if_idle(&runtime->routes, entry);
    return status;
}

trp_status trp__routes_shun_node(struct runtime *runtime, uint32_t node)
{
    TABLE_EACH(struct route, route, &runtime->routes.table)
        if (!route->hold && place_node(route->to.place) == node)
            send_marker(runtime, route);
    return trp__round_wait(runtime, ROUND_NARROW);
}

void trp__routes_forget_node(struct runtime *runtime, uint32_t node)
{
    struct handle_list ids = {};
    TABLE_EACH(struct route, route, &runtime->routes.table)
        if (!route->hold && place_node(route->to.place) == node)
            handle_list_add(&ids, route->id);
    for (size_t i = 0; i < ids.count; i++)
        trp__table_remove(&runtime->routes.table, find(runtime, ids.handles[i]),
                          sizeof(struct route));
    free(ids.handles);
}

void trp__routes_free(struct runtime *runtime)
{
    TABLE_EACH(struct route, route, &runtime->routes.table) {
        if (!route->hold)
            continue;
        release(runtime, &route->hold->older, (trp_instance){});
        release(runtime, &route->hold->newer, (trp_instance){});
        end_hold(runtime, route);
    }
    trp__table_free(&runtime->routes.table);
    trp__table_free(&runtime->routes.senders);
}
