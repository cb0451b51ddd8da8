/* The demo does what world.proto says, however it is spread over workers and shards. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "services/wire.h"
#include "world.troupe.h"

TestSuite(world, .fini = wire_stop, .timeout = 120);

enum {
    MAPS = 4,
    MAP_SIZE = 1024,
    CELL_SIZE = 32,
    UNITS_PER_SECOND = 64,
    TICK_HZ = 50,
};

static struct layout {
    unsigned workers, shards;
    const char *io;
} layout;

#define TestOnLayout(name, suffix, ...)        \
    Test(world, name##_on_##suffix)            \
    {                                          \
        layout = (struct layout){__VA_ARGS__}; \
        name();                                \
    }

#define TestOnEachLayout(name)                    \
    static void name(void);                       \
    TestOnLayout(name, 1_worker, 1, 3, "auto");   \
    TestOnLayout(name, 2_workers, 2, 1, "epoll"); \
    TestOnLayout(name, 8_workers, 8, 16, "auto"); \
    static void name(void)

static void start(unsigned maps, const char *more_yaml)
{
    node_start("workers: %u\n"
               "io: %s\n"
               "modules: ['" WORLD_MODULE "']\n"
               "scenes: { map: { type: Map, count: %u, tick_hz: %d } }\n"
               "location: { shards: %u }\n"
               "gate: { listen: '127.0.0.1:0' }\n%s",
               layout.workers, layout.io, maps, TICK_HZ, layout.shards, more_yaml);
}

struct player {
    int fd;
    uint64_t id;
    uint32_t map;
};

static struct player enter(void)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(World__Guest){});
    const World__Welcome *welcome = EXPECT(fd, 1, World__Welcome);
    return (struct player){fd, welcome->player, welcome->map};
}

static const World__View *look(struct player player)
{
    wire_send(player.fd, 2, &(World__Look){});
    return EXPECT(player.fd, 2, World__View);
}

TestOnEachLayout(guest_comes_first_and_once)
{
    start(MAPS, "");
    int fd = wire_connect();
    wire_send(fd, 1, &(World__Look){});
    EXPECT_ERROR(fd, 1, TRP_DENIED);
    wire_send(fd, 0, &(World__Move){});
    EXPECT_ERROR(fd, 0, TRP_DENIED);
    wire_send(fd, 0, &(World__Whisper){});
    EXPECT_ERROR(fd, 0, TRP_DENIED);

    wire_send(fd, 2, &(World__Guest){});
    const World__Welcome *welcome = EXPECT(fd, 2, World__Welcome);
    CHECK(welcome->player && welcome->map < MAPS && welcome->maps == MAPS && !welcome->coins);
    wire_send(fd, 3, &(World__Guest){});
    EXPECT_ERROR(fd, 3, TRP_ALREADY_EXISTS);
    wire_send(fd, 4, &(World__Enter){});
    EXPECT_ERROR(fd, 4, TRP_DENIED);
}

TestOnEachLayout(look_describes_the_players_map)
{
    enum {
        PLAYERS = 100
    };
    start(MAPS, "");
    struct player players[PLAYERS];
    uint32_t population[MAPS] = {};
    for (int i = 0; i < PLAYERS; i++) {
        players[i] = enter();
        population[players[i].map]++;
    }
    for (int i = 0; i < PLAYERS; i++) {
        const World__View *view = look(players[i]);
        CHECK_EQ(view->map, players[i].map);
        CHECK_EQ(view->population, population[view->map]);
        CHECK_EQ(view->worker, view->map % layout.workers);
        CHECK(view->population < PLAYERS && *view->node && *view->greeting);
        CHECK(view->x >= 0 && view->x <= MAP_SIZE && view->y >= 0 && view->y <= MAP_SIZE);
    }
}

TestOnEachLayout(guest_ends_with_its_session)
{
    start(1, "");
    struct player watcher = enter();
    for (int i = 0; i < 200; i++) {
        int fd = wire_connect();
        wire_send(fd, 1, &(World__Guest){});
        if (i % 3 == 0 || i >= 200 - (int)layout.workers)
            EXPECT(fd, 1, World__Welcome);
        (i % 2 ? wire_close : wire_reset)(fd);
    }
    AWAIT(look(watcher)->population == 1);
}

TestOnEachLayout(move_must_be_on_the_map)
{
    start(MAPS, "");
    struct player player = enter();
    const float wrong[] = {-0.5F, MAP_SIZE + 0.5F, NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        wire_send(player.fd, 0, &(World__Move){.x = wrong[i], .y = 1});
        EXPECT_ERROR(player.fd, 0, TRP_INVALID_ARGUMENT);
        wire_send(player.fd, 0, &(World__Move){.x = 1, .y = wrong[i]});
        EXPECT_ERROR(player.fd, 0, TRP_INVALID_ARGUMENT);
    }
    look(player);
}

struct point {
    float x, y;
};

static struct point position_of(struct player player)
{
    const World__View *view = look(player);
    return (struct point){view->x, view->y};
}

static struct point cell_centre(struct point point)
{
    return (struct point){(floorf(point.x / CELL_SIZE) + 0.5F) * CELL_SIZE,
                          (floorf(point.y / CELL_SIZE) + 0.5F) * CELL_SIZE};
}

static float distance(struct point a, struct point b)
{
    return hypotf(a.x - b.x, a.y - b.y);
}

/* Each step but the last covers a whole number of ticks: more than one if the worker was late. */
static void expect_walk(struct player viewer, uint64_t walker, struct point from, struct point to)
{
    while (distance(from, to) > 0) {
        const World__Moved *moved = EXPECT(viewer.fd, 0, World__Moved);
        struct point next = {moved->x, moved->y};
        float ticks = distance(from, next) * TICK_HZ / UNITS_PER_SECOND;
        CHECK_EQ(moved->player, walker);
        CHECK(distance(next, to) < distance(from, to));
        CHECK(distance(next, to) == 0 || fabsf(ticks - roundf(ticks)) < 0.01F);
        from = next;
    }
}

/* Players appear at random, so guests enter until two share one of the 1,024 cells. */
TestOnEachLayout(walk_is_seen_in_its_cell_and_nowhere_else)
{
    start(1, "");
    static struct player players[MAP_SIZE + 1];
    static struct point cells[MAP_SIZE + 1];
    int walker = -1, neighbour;
    do {
        players[++walker] = enter();
        cells[walker] = cell_centre(position_of(players[walker]));
        for (neighbour = 0; distance(cells[neighbour], cells[walker]) > 0;)
            neighbour++;
    } while (neighbour == walker);

    struct point from = position_of(players[walker]), to = cells[walker];
    wire_send(players[walker].fd, 0, &(World__Move){.x = to.x, .y = to.y});
    expect_walk(players[walker], players[walker].id, from, to);
    expect_walk(players[neighbour], players[walker].id, from, to);
    CHECK(distance(position_of(players[walker]), to) == 0);
    for (int i = 0; i < walker; i++)
        look(players[i]);
}

TestOnEachLayout(whispers_cross_maps_in_order)
{
    enum {
        PLAYERS = 8,
        ROUNDS = 100
    };
    start(MAPS, "");
    struct player players[PLAYERS];
    for (int i = 0; i < PLAYERS; i++)
        players[i] = enter();
    for (int from = 0; from < PLAYERS; from++) {
        wire_gather();
        for (int i = 0; i < ROUNDS * PLAYERS; i++)
            wire_send(players[from].fd, 0,
                      &(World__Whisper){
                          .to = players[i % PLAYERS].id, .number = i / PLAYERS, .text = "psst ☃"});
        wire_flush(players[from].fd, SIZE_MAX);
    }
    for (int to = 0; to < PLAYERS; to++) {
        uint64_t heard[PLAYERS] = {};
        for (int i = 0; i < ROUNDS * PLAYERS; i++) {
            const World__Whispered *whispered = EXPECT(players[to].fd, 0, World__Whispered);
            int from = 0;
            while (players[from].id != whispered->from)
                CHECK(++from < PLAYERS);
            CHECK_EQ(whispered->number, heard[from]++);
            CHECK(strcmp(whispered->text, "psst ☃") == 0);
        }
        look(players[to]);
    }
}

TestOnEachLayout(whisper_to_nobody_is_counted_and_harmless)
{
    start(1, "");
    struct player player = enter(), gone = enter();
    wire_send(player.fd, 0, &(World__Whisper){.to = gone.id});
    EXPECT(gone.fd, 0, World__Whispered);
    wire_close(gone.fd);
    AWAIT(look(player)->population == 1);

    wire_send(player.fd, 0, &(World__Whisper){.to = 0});
    EXPECT_ERROR(player.fd, 0, TRP_NOT_FOUND);
    wire_send(player.fd, 0, &(World__Whisper){.to = gone.id});
    wire_send(player.fd, 0, &(World__Whisper){.to = UINT64_MAX});
    look(player);
    wire_stop();
    CHECK(log_count("2 messages in all were not delivered"));
}

/* A player that waited for room in its own mailbox would never get it. */
TestOnEachLayout(flood_of_whispers_wedges_nobody)
{
    enum {
        PLAYERS = 64,
        WHISPERS = 2000
    };
    start(1, "limits: { backlog_bytes: 1024 }");
    struct player watcher = enter(), players[PLAYERS];
    for (int i = 0; i < PLAYERS; i++)
        players[i] = enter();
    for (int from = 0; from < PLAYERS; from++) {
        wire_gather();
        for (int i = 0; i < WHISPERS; i++)
            wire_send(players[from].fd, 0, &(World__Whisper){.to = players[i % 2].id});
        wire_flush(players[from].fd, SIZE_MAX);
    }
    for (int i = 0; i < PLAYERS; i++)
        wire_close(players[i].fd);
    AWAIT(look(watcher)->population == 1);
}

static void transfer(struct player player, uint32_t map)
{
    wire_send(player.fd, 3, &(World__Transfer){.map = map});
    CHECK_EQ(EXPECT(player.fd, 3, World__Transferred)->map, map);
}

TestOnEachLayout(transfer_takes_the_player_to_any_map_and_the_present_one)
{
    start(MAPS, "");
    struct player player = enter();
    for (uint32_t i = 0; i <= 2 * MAPS; i++) {
        uint32_t map = (player.map + i / 2 + i % 2) % MAPS;
        transfer(player, map);
        const World__View *view = look(player);
        CHECK(view->map == map && view->population == 1);
        CHECK_EQ(view->worker, map % layout.workers);
    }
}

TestOnEachLayout(transfer_to_a_missing_map_leaves_the_player_where_it_was)
{
    start(MAPS, "");
    struct player player = enter();
    wire_send(player.fd, 3, &(World__Transfer){.map = MAPS});
    EXPECT_ERROR(player.fd, 3, TRP_NOT_FOUND);
    wire_send(player.fd, 3, &(World__Transfer){.map = UINT32_MAX});
    EXPECT_ERROR(player.fd, 3, TRP_NOT_FOUND);
    CHECK_EQ(look(player)->map, player.map);
}

TestOnEachLayout(whispers_follow_a_player_who_transfers)
{
    enum {
        ROUNDS = 100
    };
    start(MAPS, "");
    struct player speaker = enter(), mover = enter();
    for (uint32_t i = 0; i < ROUNDS; i++) {
        wire_send(mover.fd, i + 1, &(World__Transfer){.map = i % MAPS});
        wire_send(speaker.fd, 0, &(World__Whisper){.to = mover.id, .number = i});
    }
    for (uint32_t heard = 0, moved = 0; heard + moved < 2 * ROUNDS;) {
        struct wire_frame frame;
        CHECK(wire_read(mover.fd, &frame));
        if (frame.header.call)
            CHECK_EQ(wire_decode(frame, World__Transferred)->map, moved++ % MAPS);
        else
            CHECK_EQ(wire_decode(frame, World__Whispered)->number, heard++);
    }
    CHECK_EQ(look(mover)->map, (ROUNDS - 1) % MAPS);
}
