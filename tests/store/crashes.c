/* The demo as a process of its own, which is killed, stopped and crowded. TROUPE_KILLS and
 * TROUPE_LOGINS make the runs longer. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <troupe/client.h>

#include "database.h"
#include "support/node.h"
#include "support/scratch.h"
#include "support/seed.h"
#include "world.troupe.h"

enum {
    PLAYERS = 4,
    PATIENCE_MS = 200000,
};

struct player {
    char name[16];
    trp_connection *connection;
    bool registered, welcomed;
    int64_t confirmed, asked;
};

static pid_t node;
static char address[64];
static trp_client *client;
static struct player players[PLAYERS];

static void set_up(void)
{
    trp_error error;
    scratch_enter();
    seed_random();
    CHECK_OK(trp_client_create(&(trp_client_options){.timeout_ms = PATIENCE_MS}, &client, &error));
    for (int i = 0; i < PLAYERS; i++)
        snprintf(players[i].name, sizeof players[i].name, "player%d", i);
}

static void tear_down(void)
{
    trp_client_destroy(client);
    database_disconnect();
    scratch_remove();
}

TestSuite(crashes, .init = set_up, .fini = tear_down, .timeout = 240);

static unsigned number_from(const char *variable, unsigned fallback)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, nullptr, 10) : fallback;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define POLL_UNTIL(condition) AWAIT_WITH(trp_client_poll(client, 1), condition, #condition)

/* The node */

static FILE *node_log;

/* The rest of the next line of its log that has this text. */
static const char *await_log(const char *text)
{
    static char line[2048];
    do
        if (!fgets(line, sizeof line, node_log))
            check_failed(__FILE__, __LINE__, line);
    while (!strstr(line, text));
    return strstr(line, text) + strlen(text);
}

static const char *timeout_setting = "store.timeout_ms=60000";

static void launch(long workers, long shards)
{
    char yaml[1024];
    snprintf(yaml, sizeof yaml,
             "{ workers: %ld, location: { shards: %ld }, modules: ['" WORLD_MODULE "'],"
             "  scenes: { map: { type: Map, count: 4 } }, limits: { shutdown_ms: 100 },"
             "  gate: { listen: '127.0.0.1:0', login_timeout_ms: 0 } }",
             workers, shards);
    scratch_write("world.yaml", yaml);
    const char *setting = database_setting();
    int log[2];
    CHECK(pipe(log) == 0 && (node = fork()) >= 0);
    if (node == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log[1], STDERR_FILENO);
        close(STDIN_FILENO);
        execl(TROUPE, TROUPE, "run", "world.yaml", "--set", setting, "--set", timeout_setting,
              nullptr);
        _exit(127);
    }
    close(log[1]);
    node_log = fdopen(log[0], "r");
    CHECK(node_log);
    CHECK_EQ(sscanf(await_log("gate listening on "), "%63s", address), 1);
}

static bool nobody_is_connected(void)
{
    for (int i = 0; i < PLAYERS; i++)
        if (players[i].connection)
            return false;
    return true;
}

/* Its exit status, or the signal that ended it. */
static int await_end(void)
{
    int status;
    POLL_UNTIL(nobody_is_connected());
    CHECK_EQ(waitpid(node, &status, 0), node);
    fclose(node_log);
    return WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

/* Players */

static void closed(void *context, const trp_outcome *outcome)
{
    struct player *player = context;
    player->connection = nullptr;
    player->welcomed = false;
}

static void registered(void *context, const trp_outcome *outcome, const World__Registered *reply)
{
    CHECK_OK(outcome->status);
    ((struct player *)context)->registered = true;
}

static void welcomed(void *context, const trp_outcome *outcome, const World__Welcome *welcome)
{
    struct player *player = context;
    CHECK_OK(outcome->status);
    CHECK(welcome->coins >= player->confirmed && welcome->coins <= player->asked);
    player->confirmed = player->asked = welcome->coins;
    player->welcomed = true;
}

static void connect_as(struct player *player)
{
    trp_error error;
    CHECK_OK(trp_client_connect(client, address,
                                &(trp_connection_options){.context = player, .on_close = closed},
                                &player->connection, &error));
}

static void ask_to_register(struct player *player)
{
    CHECK_OK(trp_connection_call(player->connection, registered, 0,
                                 &(World__Register){.name = player->name, .password = "secret"}));
}

static void ask_to_log_in(struct player *player)
{
    CHECK_OK(trp_connection_call(player->connection, welcomed, 0,
                                 &(World__Login){.name = player->name, .password = "secret"}));
}

static void log_in(int count)
{
    for (int i = 0; i < count; i++) {
        connect_as(&players[i]);
        if (!players[i].registered)
            ask_to_register(&players[i]);
        ask_to_log_in(&players[i]);
    }
    for (int i = 0; i < count; i++)
        POLL_UNTIL(players[i].welcomed);
}

static void transferred(void *context, const trp_outcome *outcome, const World__Transferred *reply)
{
}

static unsigned failed_collect_count;

static void collect(struct player *player);

static void collected(void *context, const trp_outcome *outcome, const World__Purse *purse)
{
    struct player *player = context;
    failed_collect_count += !purse;
    if (!purse)
        return;
    CHECK_EQ(purse->coins, ++player->confirmed);
    if (random() % 8 == 0)
        (void)!trp_connection_call(player->connection, transferred, 0,
                                   &(World__Transfer){.map = random() % 4});
    collect(player);
}

static void collect(struct player *player)
{
    player->asked += trp_connection_call(player->connection, collected, 0,
                                         &(World__Collect){.coins = 1}) == TRP_OK;
}

static void collect_for_a_while(void)
{
    int64_t before = players[0].confirmed;
    for (int i = 0; i < PLAYERS; i++)
        for (int in_flight = 0; in_flight <= i; in_flight++)
            collect(&players[i]);
    POLL_UNTIL(players[0].confirmed > before);
    double until_ms = now_ms() + (double)(random() % 100000) / 1000;
    POLL_UNTIL(now_ms() >= until_ms);
}

Test(crashes, no_confirmed_coin_is_lost)
{
    unsigned kills = number_from("TROUPE_KILLS", 2);
    for (unsigned round = 0; round <= kills; round++) {
        int signal = round < kills ? SIGKILL : SIGTERM;
        launch(1 + random() % 3, 1 + random() % 5);
        log_in(PLAYERS);
        collect_for_a_while();
        CHECK_EQ(kill(node, signal), 0);
        CHECK_EQ(await_end(), signal == SIGKILL ? SIGKILL : 0);
    }
    long long total = 0;
    for (int i = 0; i < PLAYERS; i++)
        total += players[i].confirmed;
    fprintf(stderr, "%lld coins confirmed over %u kills\n", total, kills);
}

Test(crashes, a_node_that_cannot_save_says_what_and_exits_with_1)
{
    launch(2, 2);
    log_in(1);
    sql("DROP TABLE troupe_entities");
    collect(&players[0]); /* An unchanged player has nothing to lose. */
    POLL_UNTIL(failed_collect_count > 0);
    char *answer;
    trp_error error;
    CHECK_OK(trp_node_ask("data", "{\"command\":\"stop\"}", 0, &answer, &error));
    CHECK(strstr(answer, "could not save everything"));
    free(answer);
    CHECK(strstr(await_log("Player "), " could not be saved: "));
    CHECK_EQ(await_end(), 1);
}

/* The test's own lock holds the save up until the node has been paused. */
Test(crashes, a_paused_node_loses_its_locks)
{
    if (!on_postgres())
        cr_skip_test("SQLite is open on one node");
    timeout_setting = "store.timeout_ms=5000";
    launch(1, 1);
    log_in(1);
    database_lock();
    collect(&players[0]);
    POLL_UNTIL(sql("SELECT pg_stat_clear_snapshot();"
                   "SELECT count(*) " NODE_SESSIONS " AND wait_event_type = 'Lock'"));
    CHECK_EQ(kill(node, SIGSTOP), 0);
    database_unlock();
    AWAIT(!sql("SELECT count(*) " NODE_SESSIONS " AND state <> 'idle'"));
    database_lock();
    database_unlock();
    CHECK_EQ(kill(node, SIGKILL), 0);
    CHECK_EQ(await_end(), SIGKILL);
}

/* A burst of logins */

enum {
    MAX_ROUND_TRIPS = 1 << 20
};

static double round_trips_ms[MAX_ROUND_TRIPS], asked_ms;
static unsigned round_trip_count;

static void looked(void *context, const trp_outcome *outcome, const World__View *view)
{
    CHECK_OK(outcome->status);
    round_trips_ms[round_trip_count++] = now_ms() - asked_ms;
    asked_ms = 0;
}

static void admitted(void *context, const trp_outcome *outcome, const World__Welcome *welcome)
{
    CHECK_OK(outcome->status);
    ++*(unsigned *)context;
}

static void enrolled(void *context, const trp_outcome *outcome, const World__Registered *reply)
{
    CHECK_OK(outcome->status);
    ++*(unsigned *)context;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Each comes on a connection of its own, and counts itself in `done`. */
static void crowd_in(unsigned count, bool to_register, unsigned *done)
{
    for (unsigned i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "crowd%u", i);
        trp_connection *connection;
        trp_error error;
        CHECK_OK(trp_client_connect(client, address, &(trp_connection_options){.context = done},
                                    &connection, &error));
        CHECK_OK(to_register
                     ? trp_connection_call(connection, enrolled, 0,
                                           &(World__Register){.name = name, .password = "secret"})
                     : trp_connection_call(connection, admitted, 0,
                                           &(World__Login){.name = name, .password = "secret"}));
    }
}

Test(crashes, a_player_is_served_during_a_burst_of_logins)
{
    unsigned count = number_from("TROUPE_LOGINS", 3), enrolments = 0, admissions = 0;
    launch(2, 2);
    log_in(1);
    crowd_in(count, true, &enrolments);
    POLL_UNTIL(enrolments == count);

    double began_ms = now_ms();
    crowd_in(count, false, &admissions);
    while (admissions < count && round_trip_count < MAX_ROUND_TRIPS) {
        asked_ms = now_ms();
        CHECK_OK(trp_connection_call(players[0].connection, looked, 0, &(World__Look){}));
        POLL_UNTIL(asked_ms == 0);
        usleep(1000);
    }
    CHECK_EQ(admissions, count);
    qsort(round_trips_ms, round_trip_count, sizeof *round_trips_ms, compare);
    fprintf(stderr,
            "%u logins in %.0f ms; of %u round trips, p99 %.2f ms and the longest %.2f ms\n", count,
            now_ms() - began_ms, round_trip_count, round_trips_ms[round_trip_count * 99 / 100],
            round_trips_ms[round_trip_count - 1]);
    CHECK_EQ(kill(node, SIGTERM), 0);
    CHECK_EQ(await_end(), 0);
}
