/* What a reload that is accepted changes, and what it keeps. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rig.h"

static void set_up(void)
{
    rig_prepare();
    rig_start((trp_node_options){});
}

TestSuite(switching, .init = set_up, .fini = rig_remove, .timeout = 120);

Test(switching, new_code_runs_on_the_old_state)
{
    CHECK_EQ(ask().tally, 1);
    install("game2", "libgame.so");
    install("side2", "libside.so");
    trp_reload_report report = reload(nullptr);
    CHECK(report.number == 1 && report.pause_ns > 0);

    Game__Answer answer = ask();
    CHECK(answer.version == 2 && answer.tally == 2);
    CHECK(ask_side().version == 2 && ask_side().tally == 2);
    for (unsigned i = 0; i < ROOMS; i++) {
        CHECK(room(i).loads == 1 && room(i).loaded_by == 2);
        AWAIT(room(i).ticked_by == 2);
    }
    AWAIT(log_count("reload 1 of all modules: the longest pause was"));
}

Test(switching, one_of_two_modules_is_replaced_alone)
{
    CHECK_EQ(ask_side().lamps, 1);
    CHECK_EQ(unlink("libside.so"), 0);
    reload_game("game2");
    CHECK(ask().version == 2 && ask_side().lamps == 2);

    install("game1", "libgame.so");
    CHECK_EQ(mkdir("next", 0700), 0);
    install("side2", "next/libside.so");
    reload("next/libside.so");
    Game__Answer side = ask_side();
    CHECK(side.version == 2 && side.lamps == 1 && side.tally == 1);
    CHECK_EQ(ask().version, 2);
}

Test(switching, rebuilding_in_place_changes_nothing_until_a_reload)
{
    CHECK_EQ(truncate("libgame.so", 0), 0);
    CHECK_EQ(ask().version, 1);
    install("game2", "libgame.so");
    CHECK_EQ(ask().version, 1);
    reload(nullptr);
    CHECK_EQ(truncate("libgame.so", 0), 0);
    CHECK_EQ(ask().version, 2);
}

Test(switching, new_handlers_appear_and_removed_ones_vanish)
{
    CHECK_OK(call(&Game__Outdated__type, nullptr));
    CHECK_EQ(call(&Game__Fresh__type, nullptr), TRP_NOT_FOUND);
    reload_game("game2");
    CHECK_EQ(call(&Game__Outdated__type, nullptr), TRP_NOT_FOUND);
    CHECK_OK(call(&Game__Fresh__type, nullptr));
    reload_game("game1");
    CHECK_OK(call(&Game__Outdated__type, nullptr));
    CHECK_EQ(call(&Game__Fresh__type, nullptr), TRP_NOT_FOUND);
}

Test(switching, live_entities_gain_and_lose_an_update)
{
    AWAIT(room(0).ticked_by == 1);
    CHECK_EQ(room(0).updates, 0);
    for (int round = 0, updates = 0; round < 2; round++) {
        reload_game("game2");
        AWAIT(room(0).updates > updates + 2);
        reload_game("game1");
        updates = room(0).updates;
        AWAIT(room(0).ticked_by == 1);
        CHECK_EQ(room(0).updates, updates);
    }
}

Test(switching, live_actors_gain_and_lose_a_mailbox)
{
    reload_game("guarded");
    CHECK_EQ(call(&Game__Ask__type, nullptr), TRP_DENIED);
    reload_game("guarded");
    CHECK_EQ(call(&Game__Ask__type, nullptr), TRP_DENIED);
    reload_game("game1");
    CHECK_EQ(ask().version, 1);
}

Test(switching, an_event_reaches_another_module_before_and_after)
{
    CHECK(ask().version == 1 && room(0).greeted_by == 1);
    reload_game("game2");
    CHECK(ask().version == 2 && room(0).greeted_by == 2);
}

static trp_status add_two_pebbles(void *scene, void *first_breaks)
{
    Pebble *first, *second;
    TRP_TRY(trp_create(scene, Pebble, &first));
    TRP_TRY(trp_create(scene, Pebble, &second));
    first->victim = first_breaks ? second : nullptr;
    return TRP_OK;
}

static int pebble_loads_in(const char *build)
{
    int before = room(0).pebble_loads;
    reload_game(build);
    return room(0).pebble_loads - before;
}

Test(switching, load_runs_once_for_each_entity_as_its_type_gains_and_loses_it)
{
    CHECK_OK(trp_node_run(test_node, "room.0", add_two_pebbles, nullptr));
    CHECK_EQ(pebble_loads_in("game2"), 2);
    CHECK_OK(trp_node_run(test_node, "room.0", add_two_pebbles, nullptr));
    CHECK_EQ(pebble_loads_in("game2"), 4);
    CHECK_EQ(pebble_loads_in("game1"), 0);
    CHECK_OK(trp_node_run(test_node, "room.0", add_two_pebbles, nullptr));
    CHECK_EQ(pebble_loads_in("game2"), 6);
}

Test(switching, load_skips_entities_that_it_disposes_or_creates)
{
    reload_game("game2");
    CHECK_OK(trp_node_run(test_node, "room.0", add_two_pebbles, &(bool){true}));
    CHECK_EQ(pebble_loads_in("game2"), 1);
    CHECK_EQ(pebble_loads_in("game2"), 1);
}

Test(switching, load_cancels_and_restarts_a_coroutine)
{
    for (unsigned i = 0; i < ROOMS; i++)
        AWAIT(room(i).beaten_by == 1);
    reload_game("game2");
    AWAIT(log_count("the beat of version 1 was cancelled") == ROOMS);
    AWAIT(room(0).beaten_by == 2);
}

static void *call_and_note_version(void *type)
{
    return (char *)nullptr + answer_to(type).version;
}

static pthread_t call_meanwhile(const trp_message_type *type)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, nullptr, call_and_note_version, (void *)type), 0);
    return thread;
}

static intptr_t version_that_answered(pthread_t thread)
{
    void *version;
    CHECK_EQ(pthread_join(thread, &version), 0);
    return (intptr_t)version;
}

Test(switching, timers_and_calls_outlast_three_reloads)
{
    pthread_t suspended = call_meanwhile(&Game__Hold__type);
    AWAIT(log_count("holding"));
    pthread_t queued = call_meanwhile(&Game__Ask__type);
    reload_game("game2");
    reload_game("game1");
    configure("", "settings: { released: true }");
    reload_game("game2");

    CHECK_EQ(version_that_answered(suspended), 1);
    CHECK_EQ(version_that_answered(queued), 2);
    AWAIT(log_count("rung by version 2") && log_count("a reload has removed its routine"));
    node_stop();
    CHECK(log_count("rung by") == 1 && log_count("sounded by") == 0);
    CHECK_EQ(log_count("a reload has removed its routine"), 1);
}

Test(switching, no_worker_reads_new_mail_with_old_tables)
{
    for (int round = 1; round <= 50; round++) {
        reload_game("game2");
        for (unsigned i = 0; i < ROOMS; i++)
            AWAIT(room(i).freshened == round * ROOMS);
        reload_game("game1");
    }
}

Test(switching, settings_and_tables_are_read_again_with_the_same_overrides)
{
    node_stop();
    char override[] = "scenes.room.settings.lamps=3";
    rig_start((trp_node_options){.overrides = (const char *[]){override, nullptr}});
    override[0] = '?';
    configure("settings: { lamps: 8 }", "settings: { level: 7 }");
    write_file("scores", "9");
    Game__Answer before = ask();
    CHECK(before.level == 0 && before.score == 5 && before.lamps == 3);

    reload("libside.so");
    Game__Answer after = ask(), side = ask_side();
    CHECK(after.level == 7 && after.score == 9 && after.lamps == 3);
    CHECK(side.level == 7 && side.score == 9);
    node_stop();
    CHECK_EQ(log_count("takes a restart"), 0);
}

Test(switching, other_keys_are_not_applied_and_the_log_says_so)
{
    write_file("game.yaml", "workers: 1\n"
                            "modules: [libgame.so]\n"
                            "scenes: { room: { type: Room, count: 3, settings: { lamps: 2 } } }\n"
                            "log: { level: error }\n");
    reload(nullptr);
    CHECK(ask().lamps == 2 && ask_side().version == 1);
    node_stop();
    CHECK_EQ(log_count("game.yaml:1: workers: changed, which takes a restart"), 1);
    CHECK_EQ(log_count("game.yaml:2: modules.1: removed"), 1);
    CHECK_EQ(log_count("game.yaml:3: scenes.room.tick_hz: removed"), 1);
    CHECK_EQ(log_count("game.yaml:4: log: added"), 1);
    CHECK_EQ(log_count("takes a restart"), 4);
}

Test(switching, a_scene_that_the_file_has_dropped_or_retyped_keeps_its_first_settings)
{
    const char *files[] = {
        "{ modules: [libgame.so], scenes: { hall: { type: Room, settings: { lamps: 77 } } } }",
        "{ modules: [libgame.so], scenes: { room: { type: Hall, settings: { lamps: 77 } } } }",
    };
    Game__Answer first = ask();
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_file("game.yaml", files[i]);
        reload(nullptr);
        CHECK_EQ(ask().lamps, first.lamps);
    }
}

static trp_status send_spare(void *, void *)
{
    return trp_send(trp_scene_find("room.2"), &(Game__Spare){});
}

Test(switching, old_code_keeps_settings_in_the_shape_that_it_knows)
{
    node_stop();
    const char *alone[] = {"modules=libgame.so", nullptr};
    configure("", "settings: { level: 4 }");
    rig_start((trp_node_options){.overrides = alone});
    CHECK_OK(trp_node_run(test_node, "room.0", send_spare, nullptr));
    AWAIT(log_count("lingering"));

    configure("", "settings: { level: 6, added: text }");
    reload_game("retuned");
    reload_game("retuned");
    CHECK_EQ(ask().level, 6);
    unsigned lines = log_count("lingering");
    AWAIT(log_count("lingering") > lines + 5);
    node_stop();
    CHECK_EQ(log_count("lingering at level 4"), log_count("lingering"));
}

static trp_status reload_from_module(void *scene, void *)
{
    trp_reload_report report;
    CHECK_EQ(trp_node_reload(test_node, nullptr, &report), TRP_CANNOT_WAIT);
    CHECK_EQ(trp_reload("libnone.so", &report), TRP_INVALID_ARGUMENT);
    CHECK(strstr(report.error.text, "no module has the file name \"libnone.so\""));
    CHECK_OK(trp_reload(nullptr, &report, .timeout_ms = 60000));
    CHECK(report.number == 1 && report.pause_ns > 0);
    CHECK_EQ(((Room *)scene)->loaded_by, 2);
    return TRP_OK;
}

Test(switching, a_module_can_ask_for_one)
{
    install("game2", "libgame.so");
    CHECK_OK(trp_node_run(test_node, "room.2", reload_from_module, nullptr));
}

static trp_status reload_impatiently(void *, void *)
{
    trp_reload_report report;
    return trp_reload(nullptr, &report, .timeout_ms = 1);
}

/* Reading a pipe holds the first reload up, in its table, until the pipe is written. */
Test(switching, those_that_wait_are_bounded_and_end_with_the_node)
{
    CHECK(unlink("scores") == 0 && mkfifo("scores", 0600) == 0);
    AWAIT(trp_node_run(test_node, "room.0", reload_impatiently, nullptr) == TRP_OVERLOADED);
    CHECK_EQ(ask().score, 5);
    CHECK_EQ(rename("scores", "pipe"), 0);
    write_file("scores", "7");
    write_file("pipe", "6");
    node_stop();
    CHECK(log_count("reload 1 of"));
}

enum {
    THREADS = 4,
    RELOADS_EACH = 10
};

static void *reload_repeatedly(void *unused)
{
    for (int i = 0; i < RELOADS_EACH; i++)
        reload(nullptr);
    return unused;
}

Test(switching, reloads_from_several_threads_take_turns)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], nullptr, reload_repeatedly, nullptr), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);
    CHECK_EQ(room(0).loads, THREADS * RELOADS_EACH);
    CHECK_EQ(reload(nullptr).number, THREADS * RELOADS_EACH + 1);
}
