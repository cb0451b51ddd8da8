/* Which records the steward asks the notary to make and to remove. */
#include "services/elastic/posts.h"

#include <jansson.h>

#include "services/elastic/membership.h"
#include "services/elastic/records.h"

constexpr uint64_t PETITION_GAP_NS = 250 * NS_PER_MS; /* Before the same is asked again. */

static void ask_for_readiness(const trp_steward *self, struct petition *petition)
{
    const struct notarial_record *ready =
        trp__snapshot_find(&self->snapshot, READY_KEY, self->number);
    if (ready && self->stage != STAGE_SERVING)
        trp__petition_add_removal(petition, ready->key, ready->term);
    if (ready || self->stage != STAGE_SERVING)
        return;
    json_t *groups = json_object();
    EACH_GROUP(self, group)
        if (group->is_hosted)
            json_object_set_new(groups, group->name, json_integer(group->count));
    char key[RECORD_KEY_BYTES], *value = must(json_dumps(groups, JSON_COMPACT));
    snprintf(key, sizeof key, READY_KEY, self->number);
    trp__petition_add_creation(petition, key, value);
    free(value);
    json_decref(groups);
}

/* Nodes that start together share the posts, which the first would otherwise have to itself. */
static bool is_gathering(trp_steward *self)
{
    /* For good, or a shard that changes hands would look like another start. */
    for (uint32_t i = 0; i < self->groups->count; i++)
        if (self->groups->lots[i].holder != NO_NODE)
            self->gathering_until_ns = 0;
    if (trp_now_ns() >= self->gathering_until_ns)
        return false;
    uint32_t ready_count = 0;
    for (uint32_t node = 0; node < SEAT_COUNT; node++)
        ready_count += trp__snapshot_find(&self->snapshot, READY_KEY, node) != nullptr;
    return ready_count < node_here()->plan.config.cluster.node_count;
}

static bool may_give_up(const trp_steward *self, const struct post_group *group, uint32_t index)
{
    if (!group->duties)
        return true;
    const trp_duty *duty = group->duties[index];
    return self->stage != STAGE_STOPPING && !duty->busy &&
           (group->is_mobile || (self->stage == STAGE_DRAINED && !duty->scene.place));
}

static void ask_for_posts(const trp_steward *self, const struct post_group *group, bool may_take,
                          struct petition *petition)
{
    char key[RECORD_KEY_BYTES], number[16];
    snprintf(number, sizeof number, "%u", self->number);
    for (uint32_t i = 0; i < group->count; i++) {
        const struct post_lot *lot = &group->lots[i];
        bool takes = may_take && lot->holder == NO_NODE && lot->heir == self->number;
        bool gives = lot->holder == self->number && lot->heir != self->number &&
                     lot->heir != NO_NODE && may_give_up(self, group, i);
        if (takes || gives)
            snprintf(key, sizeof key, POST_KEY, group->name, i);
        if (takes)
            trp__petition_add_creation(petition, key, number);
        if (gives)
            trp__petition_add_removal(petition, key, lot->term);
    }
}

/* So that a predecessor that is being drained does not wait for a start that keeps failing. */
static void publish_failures(const trp_steward *self, const struct post_group *group,
                             struct petition *petition)
{
    for (uint32_t i = 0; group->duties && i < group->count; i++) {
        const trp_duty *duty = group->duties[i];
        uint64_t value = (uint64_t)duty->failure_count << 16 | duty->failure;
        if (group->is_mobile && group->lots[i].holder == self->number)
            trp__petition_set_number(petition, &self->snapshot, duty->failure ? value : 0,
                                     FAILURE_KEY, group->name, i);
    }
}

void trp__steward_count_failures(trp_steward *self)
{
    EACH_GROUP(self, group) {
        for (uint32_t i = 0; group->duties && i < group->count; i++) {
            trp_duty *duty = group->duties[i];
            const struct notarial_record *failure =
                duty->scene.place ? trp__snapshot_find(&self->snapshot, FAILURE_KEY, group->name, i)
                                  : nullptr;
            if (!failure || failure->term <= MAX(duty->failure_term, duty->lot->term) ||
                duty->lot->holder == self->number)
                continue;
            duty->failure_term = failure->term;
            duty->setback = (trp_status)(strtoull(failure->value, nullptr, 10) & UINT16_MAX);
            duty->setback_count++;
        }
    }
}

bool trp__steward_petition(trp_steward *self)
{
    if (trp_now_ns() < self->next_petition_ns)
        return true;
    struct petition *petition = must(calloc(1, sizeof *petition));
    bool gathering = is_gathering(self);
    ask_for_readiness(self, petition);
    trp__petition_set_number(petition, &self->snapshot, self->is_linked, ACTIVE_KEY, self->number);
    if (self->has_started && self->stage < STAGE_STOPPING &&
        trp__link_monitor_update(&self->links, &self->snapshot, petition))
        trp__membership_evict(node_here()->membership);
    EACH_GROUP(self, group) {
        ask_for_posts(self, group, self->stage == STAGE_SERVING && !gathering, petition);
        publish_failures(self, group, petition);
    }
    if (!petition->making_count && !petition->removing_count) {
        free(petition);
        return gathering;
    }
    if (trp__membership_petition(node_here()->membership, petition))
        self->next_petition_ns = trp_now_ns() + PETITION_GAP_NS;
    return true;
}
