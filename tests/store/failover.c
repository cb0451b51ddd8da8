/* Three real nodes of an elastic cluster, one of which is killed, paused or cut off for longer than
 * its lease while players collect coins. It reaches PostgreSQL throughout, which is the harder
 * case.
 *
 * The lease and the timeouts are short, unless TROUPE_TIMEOUTS is `default`. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors.h"
#include "database.h"
#include "fleet.h"
#include "ordeal.h"
#include "services/etcd/process.h"

#define TWICE "is alive twice"
#define REFUSED_SAVE "could not be saved: it was deleted, or has a newer owner"

/* Lines of the witness that came from a node between its pause and its exit. */
static unsigned excused;

static void tear_down(void)
{
    fleet_close();
    server_stop();
    ordeal_tear_down();
}

TestSuite(failover, .fini = tear_down);

static void set_up(void)
{
    ordeal_set_up();
    cr_assert(on_postgres(), "run this under scripts/with_postgres.sh");
    setenv("etcd_host", network_host(OUTSIDE), true);
    server_start("");
    fleet_use_etcd((uint16_t)strtoul(strrchr(server_url(), ':') + 1, nullptr, 10));
    bool by_default = strcmp(getenv("TROUPE_TIMEOUTS") ?: "", "default") == 0;
    for (int node = 0; node < FLEET_NODES; node++) {
        fleet_set(node, "%s", database_setting());
        fleet_set(node, "store.timeout_ms=%d", by_default ? 5000 : 2000);
        fleet_set(node, "cluster.timeout_ms=%d", by_default ? 3000 : 1500);
        if (!by_default)
            fleet_set(node, "cluster.lease_ms=3000");
    }
}

/* The database's own account of whose saves it accepted, and of who loaded what. The row's lock
 * puts those of one id in order. */
static void begin_audit(void)
{
    sql("CREATE TABLE audit (turn serial, id bigint, node text, is_load bool);"
        "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " INSERT INTO audit (id, node, is_load)"
        " VALUES (new.id, current_setting('fleet.node'), new.epoch > old.epoch);"
        " RETURN new; END $$;"
        "CREATE TRIGGER auditing BEFORE UPDATE ON troupe_entities"
        " FOR EACH ROW EXECUTE FUNCTION audit()");
}

static int64_t saves_by(int node)
{
    return sql("SELECT count(*) FROM audit WHERE node = '%s' AND NOT is_load", fleet_name(node));
}

/* Triggers run in the order of their names, so the audit still sees each load raise the epoch. */
static void remove_epoch_fence(void)
{
    sql("CREATE FUNCTION keep_epoch() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN new.epoch = old.epoch; RETURN new; END';"
        "CREATE TRIGGER keeping_epoch BEFORE UPDATE ON troupe_entities"
        " FOR EACH ROW EXECUTE FUNCTION keep_epoch()");
}

/* The victim's saves that were accepted after another node had loaded the entity. */
static int64_t count_stale_saves(int victim)
{
    const char *name = fleet_name(victim);
    CHECK(sql("SELECT count(*) FROM audit WHERE node <> '%s' AND is_load", name) > 0);
    return sql("SELECT count(*) FROM audit save JOIN audit takeover USING (id)"
               " WHERE save.node = '%s' AND NOT save.is_load AND takeover.node <> save.node"
               " AND takeover.is_load AND takeover.turn < save.turn",
               name);
}

static void await_exit(enum fault fault, int victim)
{
    unsigned testimonies = fleet_logged(victim, TWICE);
    unsigned expulsions = fleet_logged(victim, "has lost its lease");
    int status = 0;
    fleet_release(victim);
    COLLECT_UNTIL(fleet_reap(victim, &status));
    CHECK_EQ(status, W_EXITCODE(1, 0));
    CHECK_EQ(fleet_logged(victim, "has lost its lease"), expulsions + 1);
    /* It may run for a moment, but the audit must show no save. */
    if (fault == FAULT_PAUSE)
        excused += fleet_logged(victim, TWICE) - testimonies;
}

/* The collectors rest until the victim has ticked twice with no save in between. */
static void wait_for_unsaved_change(int victim)
{
    char request[32];
    snprintf(request, sizeof request, "%s.tick", fleet_name(victim));
    for (int64_t saves = -1; saves != saves_by(victim);) {
        saves = saves_by(victim);
        for (int i = 0; i < 2; i++) {
            CHECK_EQ(mkdir(request, 0700), 0); /* The witness removes it. */
            AWAIT(access(request, F_OK) != 0);
        }
    }
}

static unsigned departures_of(int node)
{
    char text[32];
    snprintf(text, sizeof text, "node %s has left", fleet_name(node));
    return fleet_logged_anywhere(text);
}

/* Ends with the victim's exit. Returns the milliseconds until every player has had a new coin
 * confirmed by the other nodes. */
static uint64_t fail_over(enum fault fault, int victim)
{
    sql("DELETE FROM audit");
    collectors_settle_on(victim);
    COLLECT_UNTIL(saves_by(victim) > 0);
    collectors_run_for(random() % 500); /* To any point between two renewals. */
    if (fault == FAULT_PAUSE)
        wait_for_unsaved_change(victim);

    unsigned departures = departures_of(victim);
    uint64_t began_ms = collectors_now_ms();
    fleet_inflict(fault, victim);
    sql("DELETE FROM audit");
    collectors_avoid(victim);
    collectors_await_progress();
    uint64_t took_ms = collectors_now_ms() - began_ms;
    COLLECT_UNTIL(departures_of(victim) > departures);

    if (fault != FAULT_KILL)
        await_exit(fault, victim);
    return took_ms;
}

/* Returns as fail_over does. */
static uint64_t go_through(enum fault fault, int victim)
{
    unsigned refusals = fleet_logged(victim, REFUSED_SAVE);
    uint64_t took_ms = fail_over(fault, victim);
    CHECK_EQ(count_stale_saves(victim), 0);
    /* A paused node makes its final saves after its players have been replaced. */
    CHECK(fault != FAULT_PAUSE || fleet_logged(victim, REFUSED_SAVE) > refusals);
    unsigned starts = fleet_logged(victim, "gate listening");
    fleet_mend(victim);
    COLLECT_UNTIL(fleet_logged(victim, "gate listening") > starts);
    collectors_avoid(NOBODY);
    collectors_await_progress();
    CHECK_EQ(fleet_logged_anywhere(TWICE), excused);
    return took_ms;
}

static void start_audited_cluster(void)
{
    set_up();
    fleet_start();
    collectors_await_progress();
    begin_audit();
}

static void repeat(enum fault fault, const char *name)
{
    start_audited_cluster();
    unsigned first = random() % FLEET_NODES;
    for (unsigned round = 0; round < ordeal_rounds(); round++) {
        uint64_t took_ms = go_through(fault, (int)((first + round) % FLEET_NODES));
        fprintf(stderr, "%s, on %s: all served again after %.2f s\n", name, network_kind(),
                (double)took_ms / 1000);
    }
    ordeal_finish();
    CHECK_EQ(fleet_logged_anywhere(TWICE), excused);
    fprintf(stderr, "%s: %lld coins confirmed, and none lost\n", name,
            (long long)collectors_coins());
}

Test(failover, follows_a_kill)
{
    repeat(FAULT_KILL, "kill");
}

Test(failover, follows_a_pause)
{
    repeat(FAULT_PAUSE, "pause");
}

Test(failover, the_audit_finds_stale_saves_if_the_epoch_fence_is_removed)
{
    start_audited_cluster();
    remove_epoch_fence();
    int victim = (int)(random() % FLEET_NODES);
    fail_over(FAULT_PAUSE, victim);
    CHECK(count_stale_saves(victim) > 0);
}

Test(failover, follows_a_partition)
{
    repeat(FAULT_PARTITION, "partition");
}

Test(failover, follows_a_partition_by_proxy)
{
    setenv("TROUPE_NETWORK", "proxy", true);
    repeat(FAULT_PARTITION, "partition");
}
