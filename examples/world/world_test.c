/* Tests the world in a simulated node: no sockets, no threads, and an hour that takes a moment.
 * Run it with ctest, or from the folder that holds the built module and world.yaml. */
#undef NDEBUG
#include <assert.h>
#include <math.h>

#include <troupe/node.h>

#include "world.h"

enum {
    SECOND_MS = 1000,
    HOUR_MS = 3600 * SECOND_MS,
};

struct story {
    trp_id walker, idler;
    World__View start, after_a_second;
    World__Move goal;
};

static trp_id enter(const char *map)
{
    World__Welcome welcome;
    assert(trp_call(TRP_NEW(Player, trp_scene_find(map)), &(World__Enter){}, &welcome) == TRP_OK);
    return welcome.player;
}

/* The view's strings last only until the step that asked has returned. */
static World__View look(trp_id player)
{
    World__View view;
    assert(trp_call(player, &(World__Look){}, &view) == TRP_OK);
    return view;
}

/* Each step runs inside the node, where it may send, call and wait. */

static trp_status set_out(void *, void *argument)
{
    struct story *story = argument;
    story->walker = enter("map.0");
    story->idler = enter("map.0");
    story->start = look(story->walker);
    assert(story->start.map == 0 && story->start.population == 2);

    /* The farthest corner, which is over ten seconds away. */
    story->goal.x = story->start.x < MAP_SIZE / 2.0F ? MAP_SIZE : 0;
    story->goal.y = story->start.y < MAP_SIZE / 2.0F ? MAP_SIZE : 0;
    return trp_call(story->walker, &story->goal, nullptr);
}

static trp_status change_maps(void *, void *argument)
{
    struct story *story = argument;
    story->after_a_second = look(story->walker);
    float walked =
        hypotf(story->after_a_second.x - story->start.x, story->after_a_second.y - story->start.y);
    assert(fabsf(walked - 64) < 7); /* Give or take a tick at each end. */

    assert(trp_call(story->walker, &(World__Transfer){.map = 99}, nullptr) == TRP_NOT_FOUND);
    assert(look(story->walker).map == 0);
    assert(trp_call(story->walker, &(World__Transfer){.map = 3}, nullptr) == TRP_OK);
    World__View view = look(story->walker);
    assert(view.map == 3 && view.x != story->goal.x);
    return TRP_OK;
}

static trp_status check_arrival(void *map, void *argument)
{
    const struct story *story = argument;
    World__View view = look(story->walker);
    assert(view.map == 3 && view.population == 1);
    assert(view.x == story->goal.x && view.y == story->goal.y);

    /* One whose client never comes does not stay. */
    World__Welcome welcome;
    World__Enter unmet = {.client_within_ms = SECOND_MS};
    assert(trp_call(TRP_NEW(Player, trp_instance_of(map)), &unmet, &welcome) == TRP_OK);
    assert(look(welcome.player).population == 2 &&
           trp_sleep_ms(unmet.client_within_ms + 1) == TRP_OK);

    /* A step can also look straight at the entities of its scene. */
    assert(((const Map *)map)->population == 1);
    assert(trp_child(map, Player, story->idler) && !trp_child(map, Player, story->walker));
    return TRP_OK;
}

static struct story play(uint64_t seed, uint64_t wait_ms)
{
    trp_node *node;
    trp_error error;
    trp_node_options options = {.file = "world.yaml",
                                .overrides = (const char *[]){"log.level=warning", nullptr},
                                .simulation = &(trp_simulation){.seed = seed}};
    trp_status started = trp_node_start(&options, &node, &error);
    if (started != TRP_OK)
        fprintf(stderr, "%s\n", error.text);
    assert(started == TRP_OK);

    struct story story = {};
    assert(trp_node_run(node, "map.0", set_out, &story) == TRP_OK);
    trp_node_advance(node, SECOND_MS);
    assert(trp_node_run(node, "map.0", change_maps, &story) == TRP_OK);
    trp_node_advance(node, wait_ms);
    assert(trp_node_run(node, "map.0", check_arrival, &story) == TRP_OK);
    assert(trp_node_stop(node) == TRP_OK);
    return story;
}

static bool are_alike(struct story a, struct story b)
{
    return a.after_a_second.x == b.after_a_second.x && a.after_a_second.y == b.after_a_second.y;
}

int main(void)
{
    struct story first = play(1, HOUR_MS);
    assert(are_alike(first, play(1, HOUR_MS / 60)));
    assert(!are_alike(first, play(2, HOUR_MS / 60)));
    return 0;
}
