/* Register, Login and Collect in the demo. Hashing is slow, so each test covers several promises.
 */
#include <string.h>

#include "database.h"
#include "services/wire.h"
#include "support/scratch.h"
#include "world.troupe.h"

#define PASSWORD "correct horse"

static void leave(void)
{
    database_disconnect();
    wire_stop();
    scratch_remove();
}

TestSuite(accounts, .init = scratch_enter, .fini = leave, .timeout = 240);

static void start(unsigned workers, unsigned shards)
{
    node_start("workers: %u\n"
               "modules: ['" WORLD_MODULE "']\n"
               "data: data\n"
               "scenes: { map: { type: Map, count: 4, tick_hz: 100 } }\n"
               "location: { shards: %u }\n"
               "store: { timeout_ms: 60000 }\n"
               "log: { level: debug }\n"
               "gate: { listen: '127.0.0.1:0', login_timeout_ms: 0, idle_timeout_ms: 0 }\n",
               workers, shards);
}

static int ask_to_register(char *name, char *password)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(World__Register){.name = name, .password = password});
    return fd;
}

static int ask_to_log_in(char *name, char *password)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(World__Login){.name = name, .password = password});
    return fd;
}

static uint64_t sign_up(char *name)
{
    return EXPECT(ask_to_register(name, PASSWORD), 1, World__Registered)->player;
}

static int log_in(char *name, int64_t coins)
{
    int fd = ask_to_log_in(name, PASSWORD);
    CHECK_EQ(EXPECT(fd, 1, World__Welcome)->coins, coins);
    return fd;
}

static int64_t collect(int fd, uint32_t coins)
{
    wire_send(fd, 2, &(World__Collect){.coins = coins});
    return EXPECT(fd, 2, World__Purse)->coins;
}

/* Passes over pushes. */
static World__View look(int fd)
{
    struct wire_frame frame;
    wire_send(fd, 3, &(World__Look){});
    do
        CHECK(wire_read(fd, &frame));
    while (frame.header.opcode == World__Moved__type.opcode);
    return *wire_decode(frame, World__View);
}

static void transfer(int fd, uint32_t map)
{
    wire_send(fd, 4, &(World__Transfer){.map = map});
    EXPECT(fd, 4, World__Transferred);
}

static int guest_on(uint32_t map)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(World__Guest){});
    EXPECT(fd, 1, World__Welcome);
    transfer(fd, map);
    return fd;
}

Test(accounts, a_name_is_taken_once_in_any_case)
{
    start(2, 2);
    EXPECT_ERROR(ask_to_register("", PASSWORD), 1, TRP_INVALID_ARGUMENT);
    EXPECT_ERROR(ask_to_register("ann", ""), 1, TRP_INVALID_ARGUMENT);
    EXPECT_ERROR(ask_to_register(wire_text(65), PASSWORD), 1, TRP_INVALID_ARGUMENT);
    sign_up(wire_text(64));

    int rivals[] = {ask_to_register("Åsa", PASSWORD), ask_to_register("åSA", PASSWORD)};
    struct wire_frame first, second;
    CHECK(wire_read(rivals[0], &first) && wire_read(rivals[1], &second));
    CHECK_EQ(first.header.status + second.header.status, TRP_ALREADY_EXISTS);
    EXPECT_ERROR(ask_to_register("ÅSA", "other"), 1, TRP_ALREADY_EXISTS);
    log_in("åsa", 0);
    CHECK_EQ(sql("SELECT count(*) FROM troupe_entities"), 4);
}

Test(accounts, wrong_guesses_are_alike_limited_and_leave_no_password_behind)
{
    start(2, 2);
    sign_up("ann");
    EXPECT_ERROR(ask_to_log_in("bob", PASSWORD), 1, TRP_DENIED);
    EXPECT_ERROR(ask_to_log_in("", PASSWORD), 1, TRP_DENIED);

    int guesses[12], denied = 0;
    for (int i = 0; i < 12; i++)
        guesses[i] = ask_to_log_in(i % 2 ? "ann" : "ANN", "wrong horse");
    for (int i = 0; i < 12; i++) {
        struct wire_frame frame;
        CHECK(wire_read(guesses[i], &frame));
        CHECK(frame.header.status == TRP_DENIED || frame.header.status == TRP_OVERLOADED);
        denied += frame.header.status == TRP_DENIED;
    }
    CHECK_EQ(denied, 10);
    EXPECT_ERROR(ask_to_log_in("ann", PASSWORD), 1, TRP_OVERLOADED);

    wire_stop();
    CHECK_EQ(log_count("horse"), 0);
    static const char rows_with[] =
        "SELECT count(*) FROM troupe_entities WHERE instr(data, CAST('%s' AS BLOB))";
    CHECK_EQ(sql(rows_with, "horse"), 0);
    CHECK_EQ(sql(rows_with, "$argon2id$"), 1);
}

Test(accounts, map_place_and_coins_survive_a_restart_with_another_layout)
{
    start(2, 1);
    uint64_t id = sign_up("ann");
    int fd = log_in("ann", 0);
    CHECK_EQ(collect(fd, 5), 5);
    CHECK_EQ(collect(guest_on(0), 7), 7);
    World__View first = look(fd);
    uint32_t map = (first.map + 1) % 4;
    float x = first.x + 1;
    transfer(fd, map);
    wire_send(fd, 0, &(World__Move){.x = x, .y = first.y});
    AWAIT(look(fd).x == x);
    wire_stop();
    CHECK_EQ(sql("SELECT count(*) FROM troupe_entities"), 2);

    start(3, 7);
    fd = ask_to_log_in("ann", PASSWORD);
    const World__Welcome *welcome = EXPECT(fd, 1, World__Welcome);
    CHECK(welcome->player == id && welcome->map == map && welcome->coins == 5);
    World__View view = look(fd);
    CHECK(view.map == map && view.x == x && view.y == first.y && view.population == 1);
}

Test(accounts, a_second_login_takes_over_and_of_two_at_once_one_stays)
{
    start(2, 2);
    sign_up("ann");
    int first = log_in("ann", 0);
    CHECK_EQ(collect(first, 5), 5);
    int rivals[] = {ask_to_log_in("ann", PASSWORD), ask_to_log_in("ann", PASSWORD)};
    EXPECT_CLOSE(first, TRP_REPLACED);

    struct wire_frame frames[2];
    for (int i = 0; i < 2; i++)
        CHECK(wire_read(rivals[i], &frames[i]));
    /* The loser may get an answer or two before it is told. */
    int loser = 0;
    for (; frames[loser].header.status == TRP_OK; loser = !loser) {
        wire_send(rivals[loser], 3, &(World__Look){});
        CHECK(wire_read(rivals[loser], &frames[loser]));
    }
    CHECK_EQ(frames[loser].header.status, TRP_REPLACED);
    CHECK_EQ(collect(rivals[!loser], 1), 6);
}

Test(accounts, a_login_wins_over_a_client_that_does_not_read)
{
    start(2, 2);
    uint64_t id = sign_up("ann");
    log_in("ann", 0);
    int talker = guest_on(0);
    for (int i = 0; i < 100; i++)
        wire_send(talker, 0, &(World__Whisper){.to = id, .text = wire_text(60000)});
    look(talker);
    struct wire_frame frame;
    int fd = ask_to_log_in("ann", PASSWORD);
    do
        CHECK(wire_read(fd, &frame));
    while (frame.header.opcode == World__Whispered__type.opcode);
    CHECK_EQ(wire_decode(frame, World__Welcome)->player, id);
}

Test(accounts, one_who_leaves_even_during_login_is_put_away_and_whispers_do_not_wake_it)
{
    start(2, 2);
    uint64_t id = sign_up("ann");
    int fd = log_in("ann", 0);
    transfer(fd, 2);
    int watcher = guest_on(2);
    CHECK_EQ(look(watcher).population, 2);

    /* Her last save is held up, and her next login has to see it. */
    database_lock();
    wire_close(fd);
    AWAIT(look(watcher).population == 1);
    wire_send(watcher, 0, &(World__Whisper){.to = id, .text = "hello"});
    AWAIT(log_count("world.Whispered was not delivered: no actor"));
    fd = ask_to_log_in("ann", PASSWORD);
    database_unlock();
    CHECK_EQ(EXPECT(fd, 1, World__Welcome)->map, 2);
    wire_close(fd);

    /* A hash takes longer than this pause, and the later login's ends no sooner. */
    fd = ask_to_log_in("ann", PASSWORD);
    usleep(10000);
    wire_reset(fd);
    EXPECT_ERROR(ask_to_log_in("bob", PASSWORD), 1, TRP_DENIED);
    AWAIT(look(watcher).population == 1);
}

Test(accounts, a_failing_store_confirms_no_coin_and_denies_no_one)
{
    start(2, 2);
    sign_up("ann");
    int fd = log_in("ann", 0);
    database_break();
    wire_send(fd, 2, &(World__Collect){.coins = 5});
    EXPECT_ERROR(fd, 2, TRP_UNREACHABLE);
    int watcher = guest_on(look(fd).map);
    wire_close(fd);
    AWAIT(look(watcher).population == 1);
    EXPECT_ERROR(ask_to_log_in("ann", PASSWORD), 1, TRP_UNREACHABLE);
    EXPECT_ERROR(ask_to_register("ann", PASSWORD), 1, TRP_UNREACHABLE);
    database_mend();
    log_in("ann", 5);
}
