#include "services/elastic/steward.h"

#include "runtime/errand.h"
#include "runtime/root.h"
#include "runtime/saved.h"
#include "runtime/scene.h"
#include "services/elastic/membership.h"
#include "services/elastic/posts.h"
#include "services/elastic/records.h"
#include "services/location/shard.h"
#include "services/node/drain.h"
#include "services/store/request.h"

enum {
    REVIEW_MS = 10,
    LINK_CHECK_MS = 500,
    STOP_MS = 1000, /* Well within a lease, in case etcd has been stopped first. */
    DRAIN_MS = 600000,
    MAX_SETBACKS = 3, /* Of one scene in one drain. */
};

/* Reviews */

static void review(trp_steward *self)
{
    timer_cancel(&self->timer);
    if (self->stage == STAGE_STOPPED)
        return;
    self->has_business = self->has_petition = trp__steward_petition(self);
    for (uint32_t i = 1; i < self->group_count && self->stage != STAGE_STOPPING; i++)
        for (uint32_t j = 0; j < self->groups[i].count; j++)
            self->has_business |= trp__duty_attend(self->groups[i].duties[j],
                                                   self->stage == STAGE_SERVING, self->has_started);
    if (self->has_business || self->links.number_end > 1)
        timer_after(&runtime_here()->worker.timers, &self->timer,
                    ns_from_ms(self->has_business ? REVIEW_MS : LINK_CHECK_MS));
}

static void review_again(struct timer *timer)
{
    review(container_of(timer, trp_steward, timer));
}

static void enter_stage(trp_steward *self, enum stage stage)
{
    self->stage = MAX(self->stage, stage);
    review(self);
}

static void deal_all(trp_steward *self)
{
    EACH_GROUP(self, group)
        trp__deal(&self->snapshot, group->name, group->is_mobile, group->count, group->lots);
}

struct briefing {
    struct errand errand;
    struct snapshot snapshot;
};

static void take_briefing(struct runtime *runtime, struct errand *errand)
{
    struct briefing *briefing = container_of(errand, struct briefing, errand);
    trp_steward *self = trp_get(root_here(runtime), trp_steward);
    trp__snapshot_free(&self->snapshot);
    self->snapshot = briefing->snapshot;
    self->next_petition_ns = 0;
    free(briefing);
    deal_all(self);
    trp__steward_count_failures(self);
    trp__link_monitor_read_snapshot(&self->links, &self->snapshot);
    review(self);
}

void trp__steward_inform(struct host *host, struct snapshot snapshot)
{
    struct briefing *briefing = must(malloc(sizeof *briefing));
    *briefing = (struct briefing){{take_briefing}, snapshot};
    trp__errand_send(host, host->first_place, &briefing->errand);
}

/* Waiting for the cluster */

static trp_status await(trp_steward *self, bool (*condition)(trp_steward *self),
                        uint32_t timeout_ms)
{
    for (uint64_t end_ns = trp_now_ns() + ns_from_ms(timeout_ms); !condition(self);) {
        if (trp_now_ns() >= end_ns)
            return TRP_TIMED_OUT;
        TRP_TRY(trp_sleep_ms(REVIEW_MS));
    }
    return TRP_OK;
}

/* The number of a member that is not in contact, or NO_NODE. */
static uint32_t find_stranger(const trp_steward *self, bool only_if_ready)
{
    const struct runtime *runtime = runtime_here();
    for (uint32_t node = 0; node < SEAT_COUNT; node++)
        if (runtime->roster->members[node] && node != self->number && !runtime->contacts[node] &&
            (!only_if_ready || trp__snapshot_find(&self->snapshot, READY_KEY, node)))
            return node;
    return NO_NODE;
}

static bool knows_everybody(trp_steward *self)
{
    return self->snapshot.count && runtime_here()->roster->serial > 1 &&
           find_stranger(self, false) == NO_NODE;
}

static bool has_vacancy(const trp_steward *self)
{
    EACH_GROUP(self, group)
        for (uint32_t i = 0; i < group->count; i++)
            if (group->lots[i].holder == NO_NODE && group->lots[i].heir != NO_NODE)
                return true;
    return false;
}

static bool is_settled(trp_steward *self)
{
    return !self->has_business && !has_vacancy(self);
}

static const trp_duty *find_failure(trp_steward *self)
{
    TRP_EACH_CHILD(self, trp_duty, duty)
        if (duty->failure != TRP_OK)
            return duty;
    return nullptr;
}

/* Some scene that is dealt to this node has yet to be given up by another. */
static bool is_owed_a_scene(const trp_steward *self)
{
    EACH_GROUP(self, group)
        for (uint32_t i = 0; group->duties && group->is_mobile && i < group->count; i++)
            if (group->lots[i].heir == self->number && group->lots[i].holder != self->number)
                return true;
    return false;
}

static bool has_started(trp_steward *self)
{
    if (find_failure(self))
        return true;
    TRP_EACH_CHILD(self, trp_duty, duty)
        if (trp__duty_is_start_pending(duty) || (duty->busy && !duty->scene.place))
            return false;
    return !self->has_petition && !is_owed_a_scene(self);
}

static bool has_confirmed_scenes(trp_steward *self)
{
    TRP_EACH_CHILD(self, trp_duty, duty)
        if (duty->scene.place && !duty->is_confirmed)
            return false;
    return true;
}

static bool sees_all_scenes(trp_steward *self)
{
    TRP_EACH_CHILD(self, trp_duty, duty)
        if (!trp__duty_is_listed(duty))
            return false;
    return !has_vacancy(self);
}

/* Starting */

static struct post_group *add_group(trp_steward *self, const char *name, uint32_t count,
                                    const struct node_list *hosts)
{
    struct post_group *group = &self->groups[self->group_count++];
    *group = (struct post_group){
        .name = name,
        .count = count,
        .is_hosted = node_list_has(hosts, node_here()->plan.config.cluster.self),
        .is_mobile = true,
        .lots = must(calloc(count, sizeof *group->lots)),
    };
    return group;
}

static trp_status add_scenes(trp_steward *self, const struct scene_config *scenes,
                             const Troupe__SceneSpec *specs)
{
    struct post_group *group = add_group(self, scenes->name, scenes->count, &scenes->nodes);
    group->is_mobile = kind_is_transient(table_get(&runtime_here()->registry->kinds, specs->type));
    group->duties = must(calloc(group->count, sizeof(trp_duty *)));
    for (uint32_t i = 0; i < group->count; i++) {
        TRP_TRY(trp_create(self, trp_duty, &group->duties[i]));
        *group->duties[i] = (trp_duty){.spec = &specs[i],
                                       .worker = scenes->worker,
                                       .is_transient = group->is_mobile,
                                       .lot = &group->lots[i]};
    }
    return TRP_OK;
}

static trp_status appoint(void *root, void *argument)
{
    const trp_node *node = argument;
    const struct config *config = &node->plan.config;
    trp_steward *self;
    TRP_TRY(trp_add(root, trp_steward, &self));
    self->number = node->host->options.node;
    timer_init(&self->timer, review_again);
    self->groups = must(calloc(config->scene_count + 1, sizeof *self->groups));
    add_group(self, SHARD_GROUP, config->location_shards, &config->location_nodes);
    for (uint32_t i = 0, first = 0; i < config->scene_count; first += config->scenes[i++].count)
        TRP_TRY(add_scenes(self, &config->scenes[i], &node->plan.far_scenes[first]));
    deal_all(self);
    return TRP_OK;
}

static trp_status dismiss(trp_steward *self)
{
    timer_cancel(&self->timer);
    EACH_GROUP(self, group) {
        free(group->lots);
        free(group->duties);
    }
    free(self->groups);
    trp__snapshot_free(&self->snapshot);
    return TRP_OK;
}
TRP_DESTROY(trp_steward, dismiss);

static trp_status meet_others(void *root, void *error)
{
    trp_steward *self = trp_get(root, trp_steward);
    if (await(self, knows_everybody, AWAIT_NODES_MS) != TRP_OK &&
        find_stranger(self, true) != NO_NODE)
        return trp__fail(error, TRP_FAILED,
                         "this node cannot link with all others; the log says why");
    self->is_linked = true;
    review(self);
    return TRP_OK;
}

static bool is_active(trp_steward *)
{
    const struct runtime *runtime = runtime_here();
    return !runtime->roster->is_joining[runtime->host->options.node];
}

/* Shards do not wait for the report of a node that is joining. So each worker must know the terms
 * that began meanwhile before it has an actor. Sets the trp_status `failure` if it times out. */
static trp_status await_activation(void *, void *failure)
{
    trp_status *status = failure;
    *status = *status ?: await(nullptr, is_active, AWAIT_NODES_MS);
    return TRP_OK;
}

/* So that every worker has heard from this one, before anything is placed here. */
static trp_status make_known(void *, void *)
{
    return trp__round_wait(runtime_here(), ROUND_WIDE);
}

static trp_status settle_in(void *root, void *error)
{
    trp_steward *self = trp_get(root, trp_steward);
    self->gathering_until_ns =
        trp_now_ns() + ns_from_ms(node_here()->plan.config.cluster.timeout_ms);
    enter_stage(self, STAGE_SERVING);
    (void)!await(self, has_started, 2 * AWAIT_NODES_MS);
    const trp_duty *failed = find_failure(self);
    if (failed)
        return trp__fail(error, TRP_FAILED, "the scene %s failed to start: %s (%d)",
                         failed->spec->name, trp_status_text(failed->failure),
                         (int)failed->failure);
    self->has_started = true;
    review(self);
    (void)!await(self, has_confirmed_scenes, AWAIT_NODES_MS);
    if (await(self, sees_all_scenes, AWAIT_NODES_MS) != TRP_OK)
        trp_log(TRP_WARNING, "starting without some of the cluster's scenes");
    (void)!trp__scenes_sync(runtime_here());
    return TRP_OK;
}

trp_status trp__steward_start(trp_node *node, trp_error *error)
{
    if (trp__host_run(node->host, node->host->roots[0], appoint, node) != TRP_OK)
        return trp__fail(error, TRP_FAILED, "the configuration has too many scenes");
    trp__membership_follow(node->membership);
    TRP_TRY(trp__host_run(node->host, node->host->roots[0], meet_others, error));
    trp_status status = TRP_OK;
    trp__host_run_on_each(node->host, await_activation, &status);
    if (status != TRP_OK)
        return trp__fail(error, TRP_FAILED, "etcd has not recorded this node as active: %s",
                         trp_status_text(status));
    trp__host_run_on_each(node->host, make_known, nullptr);
    return trp__host_run(node->host, node->host->roots[0], settle_in, error);
}

/* Leaving */

static bool is_unready(trp_steward *self)
{
    return !trp__snapshot_find(&self->snapshot, READY_KEY, self->number);
}

static bool holds_shards(const trp_steward *self)
{
    for (uint32_t i = 0; i < self->groups->count; i++)
        if (self->groups->lots[i].holder == self->number)
            return true;
    return false;
}

/* No transient scene is left here that a node in contact is about to take. */
static bool has_no_scene_to_hand_over(trp_steward *self)
{
    TRP_EACH_CHILD(self, trp_duty, duty) {
        uint32_t heir = duty->lot->heir;
        if (duty->is_transient && duty->scene.place && !duty->setback_count && heir != NO_NODE &&
            runtime_here()->contacts[heir])
            return false;
    }
    return true;
}

static trp_status hand_over_scenes(trp_steward *self)
{
    if (await(self, has_no_scene_to_hand_over, DRAIN_MS) == TRP_OK && !holds_shards(self))
        (void)!trp__node_invalidate_routes(runtime_here());
    self->has_handed_over = true;
    return TRP_OK;
}
TRP_ROUTINE(trp_steward, hand_over_scenes);

static bool has_handed_over(trp_steward *self)
{
    return self->has_handed_over;
}

/* The actors of transient scenes outlive a stop, as far as they can move within limits.shutdown_ms.
 * Returns false if etcd does not answer. */
static bool drain_before_stop(trp_steward *self)
{
    TRP_EACH_CHILD(self, trp_duty, duty)
        duty->setback_count = 0;
    node_here()->is_draining = true;
    enter_stage(self, STAGE_DRAINING);
    if (await(self, is_unready, STOP_MS) != TRP_OK)
        return false;
    if (has_no_scene_to_hand_over(self))
        return true;
    trp_coroutine coroutine = trp_go(self, hand_over_scenes);
    if (coroutine.handle)
        (void)!await(self, has_handed_over, node_here()->plan.config.shutdown_ms);
    trp_cancel(coroutine);
    return true;
}

static trp_status step_down(void *root, void *is_following)
{
    trp_steward *self = trp_get(root, trp_steward);
    if (self && *(bool *)is_following && (!self->has_started || drain_before_stop(self))) {
        enter_stage(self, STAGE_STOPPING);
        (void)!await(self, is_settled, STOP_MS);
    }
    if (self)
        enter_stage(self, STAGE_STOPPED);
    return TRP_OK;
}

void trp__steward_stop(trp_node *node)
{
    bool is_following = trp__membership_give_notice(node->membership);
    (void)!trp__host_run(node->host, node->host->roots[0], step_down, &is_following);
}

static const trp_duty *find_stuck(trp_steward *self)
{
    TRP_EACH_CHILD(self, trp_duty, duty)
        if (duty->setback_count >= MAX_SETBACKS)
            return duty;
    return nullptr;
}

static bool has_outcome(trp_steward *self)
{
    return self->stage >= STAGE_STOPPING || is_settled(self) || find_stuck(self);
}

static trp_status advance_to(trp_steward *self, enum stage stage, trp_error *error)
{
    TRP_EACH_CHILD(self, trp_duty, duty)
        duty->setback_count = 0;
    enter_stage(self, stage);
    trp_status status = await(self, has_outcome, DRAIN_MS);
    if (status == TRP_CANCELLED || self->stage >= STAGE_STOPPING)
        return trp__fail(error, TRP_SHUTTING_DOWN, "the node is stopping");
    const trp_duty *stuck = find_stuck(self);
    if (stuck)
        return trp__fail(error, stuck->setback,
                         "the actors of the scene %s cannot leave for its successor: %s",
                         stuck->spec->name, trp_status_text(stuck->setback));
    return status == TRP_OK
               ? TRP_OK
               : trp__fail(error, status, "its shards and scenes have not been taken over: %s",
                           trp_status_text(status));
}

trp_status trp__steward_resign(void *root, trp_error *error)
{
    return advance_to(trp_get(root, trp_steward), STAGE_DRAINING, error);
}

/* A successor may load what its scene has saved, so it starts only when the store has that. */
trp_status trp__steward_retire_scenes(void *root, trp_error *error)
{
    trp_steward *self = trp_get(root, trp_steward);
    if (self->stage == STAGE_DRAINED) /* A second drain may end further scenes. */
        self->stage = STAGE_DRAINING;
    TRP_EACH_CHILD(self, trp_duty, duty) {
        trp_status status =
            duty->scene.place && duty->lot->heir != NO_NODE ? trp__duty_retire(duty) : TRP_OK;
        if (status != TRP_OK)
            return trp__fail(error, status, "the scene %s cannot be ended: %s", duty->spec->name,
                             trp_status_text(status));
    }
    trp_status status = node_here()->committer ? trp__requests_await_earlier() : TRP_OK;
    if (status != TRP_OK)
        return trp__fail(error, status, "its scenes cannot be saved: %s", trp_status_text(status));
    TRP_TRY(advance_to(self, STAGE_DRAINED, error));
    if (holds_shards(self))
        return trp__fail(error, TRP_UNREACHABLE,
                         "its actors have left, but no other node takes its location shards");
    return TRP_OK;
}
