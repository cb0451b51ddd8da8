/* The matchmaker example: as it ships, and in a simulated node with players who leave. */
#include <criterion/criterion.h>
#include <troupe/troupe.h>

#include "matchmaker.troupe.h"
#include "support/node.h"
#include "support/scratch.h"

enum {
    SEATS = 4,
    MATCH_MS = 2000,
    SETTLING_MS = 500, /* Ample for any number of moves, and well within a match. */
    SEEDS = 300,
};

TestSuite(matchmaker, .init = scratch_enter, .fini = scratch_remove, .timeout = 120);

Test(matchmaker, seats_its_crowd_in_two_rooms)
{
    trp_error error;
    char data[64];
    snprintf(data, sizeof data, "data=%s/data", scratch_folder);
    trp_node_options options = {.file = MATCHMAKER_YAML,
                                .overrides = (const char *[]){data, nullptr}};
    cr_assert_eq(node_try_start(options, &error), TRP_OK, "%s", error.text);
    AWAIT(log_count("is back in the lobby") == 7);
    node_stop();

    CHECK_EQ(log_count("plays in room 1"), SEATS);
    CHECK_EQ(log_count("plays in room 2"), SEATS);
    CHECK_EQ(log_count("failed") + log_count("not delivered"), 0);
}

/* In the other tests, these take the place of the crowd. */

TRP_SCENE(Street, {});
TRP_COMPONENT(Guest, {
    trp_id player;
    bool answered;
    trp_status answer;
    char room[16];
});

static trp_status call_lobby(Guest *self)
{
    Matchmaker__Seated seated;
    self->answer = trp_call(trp_scene_find("lobby"),
                            &(Matchmaker__FindMatch){.player = self->player}, &seated);
    if (self->answer == TRP_OK)
        snprintf(self->room, sizeof self->room, "%s", seated.room);
    self->answered = true;
    return TRP_OK;
}
TRP_ROUTINE(Guest, call_lobby);

static Guest *enter(Street *street)
{
    Guest *guest;
    Matchmaker__Entered entered;
    CHECK_OK(trp_call(trp_scene_find("lobby"), &(Matchmaker__Enter){}, &entered));
    CHECK_OK(trp_create(street, Guest, &guest));
    guest->player = entered.player;
    return guest;
}

static Guest *ask(Guest *guest)
{
    guest->answered = false;
    trp_go(guest, call_lobby);
    return guest;
}

static Matchmaker__View look(const Guest *guest)
{
    Matchmaker__View view;
    CHECK_OK(trp_call(guest->player, &(Matchmaker__Look){}, &view));
    return view;
}

static void expect_in(const Guest *guest, const char *scene, uint32_t matches)
{
    Matchmaker__View view = look(guest);
    CHECK(strcmp(view.scene, scene) == 0);
    CHECK_EQ(view.matches, matches);
}

static void expect_seated(const Guest *guest, const char *room, uint32_t matches)
{
    CHECK(guest->answered);
    CHECK_OK(guest->answer);
    CHECK(strcmp(guest->room, room) == 0);
    expect_in(guest, room, matches);
}

static bool exists(const char *scene)
{
    return !trp_instance_equal(trp_scene_find(scene), (trp_instance){});
}

static void simulate(uint64_t seed, trp_status (*story)(void *street, void *seed))
{
    const char *overrides[] = {"workers=3", "scenes.crowd.type=Street", nullptr};
    trp_simulation simulation = {.seed = seed, .max_delay_ms = seed % 2 ? 3 : 0};
    trp_node_options options = {
        .file = MATCHMAKER_YAML, .overrides = overrides, .simulation = &simulation};
    trp_error error;
    cr_assert_eq(node_try_start(options, &error), TRP_OK, "%s", error.text);
    CHECK_OK(trp_node_run(test_node, "crowd", story, &seed));
    node_stop();
    CHECK_EQ(log_count("failed"), 0);
}

static trp_status play_twice(void *street, void *)
{
    Guest *guests[SEATS], *fifth = enter(street);
    for (int i = 0; i < SEATS; i++)
        guests[i] = enter(street);

    for (uint32_t played = 0; played < 2; played++) {
        for (int i = 0; i < SEATS; i++) {
            for (int earlier = 0; earlier < i; earlier++)
                CHECK(!guests[earlier]->answered);
            ask(guests[i]);
            CHECK_OK(trp_sleep_ms(SETTLING_MS));
            Matchmaker__FindMatch again = {.player = guests[i]->player};
            CHECK_EQ(trp_call(trp_scene_find("lobby"), &again, nullptr),
                     i < SEATS - 1 ? TRP_ALREADY_EXISTS : TRP_NOT_FOUND);
        }
        const char *room = trp_format("room %u", played + 1);
        for (int i = 0; i < SEATS; i++)
            expect_seated(guests[i], room, played);
        CHECK_EQ(trp_move(fifth->player, trp_scene_find(room)), TRP_DENIED);

        CHECK_OK(trp_sleep_ms(MATCH_MS));
        for (int i = 0; i < SEATS; i++)
            expect_in(guests[i], "lobby", played + 1);
        CHECK(!exists(room));
    }
    expect_in(fifth, "lobby", 0);
    return TRP_OK;
}

Test(matchmaker, seats_four_and_no_more_and_brings_them_back)
{
    simulate(1, play_twice);
}

static trp_status leave_the_queue(void *street, void *seed)
{
    Guest *guests[SEATS + 1];
    uint64_t leaver = *(uint64_t *)seed;
    for (uint64_t i = 0; i <= SEATS; i++) {
        if (i == SEATS - 1)
            CHECK_OK(trp_call(guests[leaver]->player, &(Matchmaker__Leave){}, nullptr));
        CHECK(!exists("room 1"));
        guests[i] = ask(enter(street));
        CHECK_OK(trp_sleep_ms(SETTLING_MS));
    }
    CHECK_EQ(guests[leaver]->answer, TRP_NOT_FOUND);
    for (uint64_t i = 0; i <= SEATS; i++)
        if (i != leaver)
            expect_seated(guests[i], "room 1", 0);
    return TRP_OK;
}

Test(matchmaker, gives_away_the_place_of_one_who_leaves_the_queue)
{
    for (uint64_t leaver = 0; leaver < SEATS - 1; leaver++)
        simulate(leaver, leave_the_queue);
}

/* Takes some microseconds, which is less than a sleep can. */
static void dawdle(const Guest *bystander)
{
    for (uint64_t calls = trp_random() % 8; calls > 0; calls--)
        look(bystander);
}

/* Any of the four leave, from the way in, the match or the way back. */
static trp_status leave_later(void *street, void *seed)
{
    Guest *guests[SEATS], *bystander = enter(street);
    for (int i = 0; i < SEATS; i++)
        guests[i] = enter(street);
    for (int i = 0; i < SEATS; i++)
        ask(guests[i]);
    CHECK_OK(trp_sleep_ms(0));
    look(bystander); /* Behind the four requests, so the party has formed. */

    uint64_t phase = *(uint64_t *)seed % 3;
    if (phase > 0)
        CHECK_OK(trp_sleep_ms(phase == 1 ? MATCH_MS / 2 : MATCH_MS - 2));
    while (phase == 2 && look(guests[0]).matches == 0)
        continue;
    uint64_t leavers = 1 + trp_random() % ((1 << SEATS) - 1);
    for (int i = 0; i < SEATS; i++)
        if (leavers >> i & 1) {
            dawdle(bystander);
            CHECK_OK(trp_send(guests[i]->player, &(Matchmaker__Leave){}));
        }

    CHECK_OK(trp_sleep_ms(MATCH_MS + SETTLING_MS));
    CHECK(!exists("room 1"));
    for (int i = 0; i < SEATS; i++) {
        CHECK(guests[i]->answered);
        if (leavers >> i & 1) {
            CHECK(guests[i]->answer == TRP_OK || guests[i]->answer == TRP_NOT_FOUND);
            CHECK_EQ(trp_call(guests[i]->player, &(Matchmaker__Look){}, nullptr), TRP_NOT_FOUND);
            guests[i] = enter(street);
        } else {
            CHECK_OK(guests[i]->answer);
            expect_in(guests[i], "lobby", 1);
        }
        ask(guests[i]);
    }
    CHECK_OK(trp_sleep_ms(SETTLING_MS));
    for (int i = 0; i < SEATS; i++)
        expect_seated(guests[i], "room 2", !(leavers >> i & 1));
    return TRP_OK;
}

Test(matchmaker, goes_on_without_those_who_leave_later)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        simulate(seed, leave_later);
}
