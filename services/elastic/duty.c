#include "services/elastic/duty.h"

#include "runtime/call.h"
#include "runtime/drain.h"
#include "runtime/root.h"
#include "runtime/scene.h"

enum {
    GRACE_MS = 100, /* For moves that chose the old scene before their workers heard of the new. */
    RETRY_MS = 1000,
};

/* A scene that is not listed at all has been disposed by its module. */
static uint64_t listed_term(const trp_duty *self)
{
    const struct listing *listing =
        trp__directory_find(&runtime_here()->directory, self->spec->name);
    return listing ? listing->term : self->lot->term;
}

static bool holds_post(const trp_duty *self)
{
    return self->lot->holder == runtime_here()->host->options.node;
}

static bool has_running_predecessor(const trp_duty *self)
{
    const struct runtime *runtime = runtime_here();
    const struct listing *listing = trp__directory_find(&runtime->directory, self->spec->name);
    return self->is_transient && listing && listing->term &&
           trp__post_far_peer(&runtime->worker.post, listing->scene.place);
}

bool trp__duty_is_listed(const trp_duty *self)
{
    return listed_term(self) >= self->lot->term || has_running_predecessor(self);
}

bool trp__duty_is_start_pending(const trp_duty *self)
{
    return holds_post(self) && self->lot->term > self->term && self->lot->term >= listed_term(self);
}

/* One that has run before may have players, who must not wait for some node that is down. */
static bool is_first_start(const struct runtime *runtime, const Troupe__SceneSpec *spec)
{
    const struct listing *listing = trp__directory_find(&runtime->directory, spec->name);
    return node_here()->state == NODE_STARTING && (!listing || listing_is_placeholder(listing));
}

static trp_status start(trp_duty *self, Troupe__SceneSpec *spec)
{
    struct runtime *runtime = runtime_here();
    trp_instance root = first_root(runtime);
    Troupe__SceneOpened opened;
    TRP_TRY(call_from(runtime, root, root,
                      (&(Troupe__OpenScene){.spec = spec, .on_least_loaded = self->worker < 0}),
                      &opened, NEVER));
    trp_instance scene = {opened.place, opened.handle};
    self->is_confirmed = false;
    self->has_listing = !has_running_predecessor(self);
    Troupe__BeginScene begin = {
        .spec = self->has_listing ? spec : nullptr,
        .awaits_others = is_first_start(runtime, spec),
        .is_provisional = true,
    };
    TRP_TRY(call_from(runtime, root, scene, &begin, nullptr, NEVER));
    self->scene = scene;
    return TRP_OK;
}

/* Ends a coroutine of the duty, whose result is `status`. */
static trp_status finish_step(trp_duty *self, const char *step, trp_status status)
{
    if (status != TRP_OK) {
        if (!runtime_here()->refuses_waits)
            trp_log(self->failure ? TRP_ERROR : TRP_WARNING, "the scene %s failed to %s: %s",
                    self->spec->name, step, trp_status_text(status));
        self->retry_ns = trp_now_ns() + ns_from_ms(RETRY_MS);
    }
    self->busy = false;
    return TRP_OK;
}

static trp_status finish_start(trp_duty *self, trp_status status)
{
    self->failure = status;
    self->failure_count += status != TRP_OK;
    return finish_step(self, "start", status);
}

static Troupe__SceneSpec build_spec(const trp_duty *self, uint64_t term)
{
    Troupe__SceneSpec spec = *self->spec;
    spec.term = term;
    spec.worker = (uint32_t)MAX(self->worker, 0);
    return spec;
}

/* A post that was given up may come back before anybody has had it. Its scene then stays. */
static trp_status take_up(trp_duty *self)
{
    Troupe__SceneSpec spec = build_spec(self, self->lot->term);
    if (self->scene.place && self->has_listing)
        trp__scene_list(runtime_here(), &spec, self->scene);
    trp_status status = self->scene.place ? TRP_OK : start(self, &spec);
    if (status == TRP_OK)
        self->term = spec.term;
    return finish_start(self, status);
}
TRP_ROUTINE(trp_duty, take_up);

static trp_status confirm_scene(trp_duty *self)
{
    struct runtime *runtime = runtime_here();
    trp_status status = call_from(runtime, first_root(runtime), self->scene,
                                  &(Troupe__ConfirmScene){}, nullptr, NEVER);
    if (status == TRP_OK) {
        Troupe__SceneSpec spec = build_spec(self, self->term);
        if (!self->has_listing)
            trp__scene_list(runtime, &spec, self->scene);
        self->has_listing = self->is_confirmed = true;
        trp_log(TRP_INFO, "the scene %s runs here", spec.name);
    } else if (status == TRP_NOT_FOUND) { /* Its module has disposed it. */
        self->scene = (trp_instance){};
        if (self->has_listing)
            status = TRP_OK;
        else
            self->term = 0; /* Its predecessor still needs a successor. */
    }
    return finish_start(self, status);
}
TRP_ROUTINE(trp_duty, confirm_scene);

/* It was never listed, so it has no actors from elsewhere. */
static void discard_scene(trp_duty *self)
{
    struct runtime *runtime = runtime_here();
    mail_notify(runtime, first_root(runtime), self->scene, &(Troupe__DisposeScene){});
    self->scene = (trp_instance){};
}

trp_status trp__duty_retire(trp_duty *self)
{
    trp_status status = trp__scene_drain_for(DRAIN_TO_RETIRE, self->scene, (trp_wait_options){});
    if (status != TRP_OK && status != TRP_NOT_FOUND)
        return status;
    self->scene = (trp_instance){};
    return TRP_OK;
}

/* Child scenes follow the actors, so that a successor that fails to take those has none. */
static trp_status transfer_scene(trp_duty *self)
{
    struct runtime *runtime = runtime_here();
    TRP_TRY(trp_sleep_ms(GRACE_MS));
    trp_status status = trp__scene_drain_for(DRAIN_OFF_NODE, self->scene, (trp_wait_options){});
    trp_instance successor = trp_scene_find(self->spec->name);
    if (status != TRP_NOT_FOUND)
        TRP_TRY(status);
    if (status == TRP_OK && successor.place &&
        (status = trp__scenes_reparent(runtime, self->scene, successor)) != TRP_OK) {
        mail_notify(runtime, first_root(runtime), self->scene, &(Troupe__Reopen){});
        return status;
    }
    return trp__duty_retire(self);
}

static trp_status hand_on(trp_duty *self)
{
    self->setback = transfer_scene(self);
    self->setback_count = self->setback == TRP_OK ? 0 : self->setback_count + 1;
    return finish_step(self, "move to its successor", self->setback);
}
TRP_ROUTINE(trp_duty, hand_on);

/* If trp_go fails, `busy` stays false, and the next review tries again. */
bool trp__duty_attend(trp_duty *self, bool may_start, bool has_node_started)
{
    if (self->busy || (self->retry_ns && trp_now_ns() < self->retry_ns))
        return true;
    self->retry_ns = 0;
    if (!holds_post(self))
        self->failure = TRP_OK;
    if (self->scene.place && !self->has_listing && !(holds_post(self) && may_start))
        discard_scene(self);

    if (may_start && trp__duty_is_start_pending(self))
        self->busy = trp_go(self, take_up).handle;
    else if (self->scene.place && !self->is_confirmed)
        self->busy = has_node_started && trp_go(self, confirm_scene).handle;
    else if (self->scene.place && listed_term(self) > self->term)
        self->busy = trp_go(self, hand_on).handle;
    else
        return self->scene.place && !holds_post(self);
    return true;
}
