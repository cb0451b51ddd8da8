#include "services/elastic/deal.h"

#include <jansson.h>
#include <string.h>

#include "runtime/roster.h"
#include "services/elastic/records.h"
#include "services/node/config.h"

struct hand {
    uint32_t reach; /* It can have the posts below this index. 0 unless it is ready. */
    uint32_t load;
};

struct post_lot trp__post_lot(const struct snapshot *snapshot, const char *group, uint32_t index)
{
    const struct notarial_record *post = trp__snapshot_find(snapshot, POST_KEY, group, index);
    unsigned long holder = post ? strtoul(post->value, nullptr, 10) : NO_NODE;
    return holder < SEAT_COUNT ? (struct post_lot){.holder = (uint32_t)holder, .term = post->term}
                               : (struct post_lot){.holder = NO_NODE};
}

static uint32_t reach_of(const struct snapshot *snapshot, uint32_t node, const char *group)
{
    const struct notarial_record *ready = trp__snapshot_find(snapshot, READY_KEY, node);
    json_t *groups = ready ? json_loads(ready->value, 0, nullptr) : nullptr;
    uint32_t reach = (uint32_t)json_integer_value(json_object_get(groups, group));
    json_decref(groups);
    return reach;
}

static uint32_t least_loaded(const struct hand *hands, uint32_t index)
{
    uint32_t best = NO_NODE;
    for (uint32_t node = 0; node < SEAT_COUNT; node++)
        if (index < hands[node].reach && (best == NO_NODE || hands[node].load < hands[best].load))
            best = node;
    return best;
}

static void give(struct hand *hands, struct post_lot *lot, uint32_t heir)
{
    lot->heir = heir;
    if (heir != NO_NODE)
        hands[heir].load++;
}

/* While a change of `count` rolls through the cluster, all must deal the same number. */
void trp__deal(const struct snapshot *snapshot, const char *group, bool evens_out, uint32_t count,
               struct post_lot *lots)
{
    struct hand hands[SEAT_COUNT] = {};
    uint32_t total = count;
    for (uint32_t node = 0; node < SEAT_COUNT; node++) {
        hands[node].reach = reach_of(snapshot, node, group);
        total = MAX(total, hands[node].reach);
    }
    struct post_lot *all = must(calloc(total, sizeof *all));
    for (uint32_t i = 0; i < total; i++) {
        all[i] = trp__post_lot(snapshot, group, i);
        bool stays = all[i].holder != NO_NODE && i < hands[all[i].holder].reach;
        give(hands, &all[i], stays ? all[i].holder : NO_NODE);
    }
    /* Those that can be taken at once come first, since the rest may be long in coming free. */
    for (uint32_t i = 0; i < total; i++)
        if (all[i].holder == NO_NODE)
            give(hands, &all[i], least_loaded(hands, i));
    for (uint32_t i = 0; i < total; i++)
        if (all[i].heir == NO_NODE)
            give(hands, &all[i], least_loaded(hands, i));
    for (uint32_t i = total; evens_out && i--;) {
        uint32_t holder = all[i].holder, poorest = least_loaded(hands, i);
        if (holder != NO_NODE && holder == all[i].heir &&
            hands[holder].load > hands[poorest].load + 1) {
            hands[holder].load--;
            give(hands, &all[i], poorest);
        }
    }
    memcpy(lots, all, count * sizeof *lots);
    free(all);
}
