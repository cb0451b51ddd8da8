/* PostgreSQL as it is deployed: reconfigured, behind a pooler, with a standby, with few rights. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "vault.h"

/* One that with_postgres.sh runs until its input is closed. */
static struct server {
    pid_t script;
    int input;
    char directory[64];
} servers[2];
static size_t server_count;

/* `options` ends with null. Returns the directory of the server's socket. */
static const char *start_server(const char *const options[])
{
    struct server *server = &servers[server_count++];
    const char *arguments[8] = {"bash", POSTGRES_SCRIPT};
    size_t count = 2;
    while (*options)
        arguments[count++] = *options++;
    arguments[count++] = "sh";
    arguments[count++] = "-c";
    arguments[count] = "echo \"$TROUPE_TEST_POSTGRES\" && exec cat";

    int input[2], output[2];
    CHECK(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    CHECK_EQ(posix_spawnp(&server->script, "bash", &actions, nullptr, (char **)arguments, environ),
             0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    server->input = input[1];
    ssize_t size = read(output[0], server->directory, sizeof server->directory);
    CHECK(size > 0);
    server->directory[size - 1] = '\0';
    close(output[0]);
    return server->directory;
}

static void set_up(void)
{
    vault_enter();
    if (!on_postgres())
        cr_skip_test("SQLite has no server");
}

static void tear_down(void)
{
    vault_leave();
    while (server_count) {
        struct server *server = &servers[--server_count];
        close(server->input);
        CHECK_EQ(waitpid(server->script, nullptr, 0), server->script);
    }
}

TestSuite(servers, .init = set_up, .fini = tear_down, .timeout = 120);

/* For a test that changes more than its own role and schema. */
static const char *start_private_server(void)
{
    const char *directory = start_server((const char *[]){nullptr});
    CHECK_EQ(setenv("TROUPE_TEST_POSTGRES", directory, true), 0);
    database_setting();
    return directory;
}

static void open_with_hosts(const char *first_host, const char *second_host)
{
    char setting[256];
    snprintf(setting, sizeof setting, "store.url=postgresql:///postgres?user=%s&host=%s%s%s",
             database_get_role(), first_host, second_host ? "," : "", second_host ?: "");
    vault_open(2, setting);
}

/* Has each save record whether its transaction has the store's settings. */
static void audit_settings(void)
{
    sql("CREATE TABLE audit (has_settings bool);"
        "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " INSERT INTO audit VALUES (current_setting('synchronous_commit') = 'on'"
        " AND current_setting('transaction_isolation') = 'read committed'"
        " AND current_setting('statement_timeout') = '1min'"
        " AND current_setting('idle_in_transaction_session_timeout') = '1min');"
        " RETURN NULL; END $$;"
        "CREATE TRIGGER auditing AFTER UPDATE ON troupe_entities"
        " FOR EACH ROW EXECUTE FUNCTION audit()");
}

static void check_settings_audit(void)
{
    CHECK(sql("SELECT count(*) FROM audit WHERE has_settings") > 0);
    CHECK_EQ(sql("SELECT count(*) FROM audit WHERE NOT has_settings"), 0);
}

static void create_entities(Stage *stage)
{
    new_miser(stage, 1, 1);
    new_miser(stage, 2, 1);
}

static void save_and_reload_entities(Stage *stage)
{
    Miser *first = trp_child(stage, Miser, 1) ?: load_miser(stage, 1);
    Miser *second = trp_child(stage, Miser, 2) ?: load_miser(stage, 2);
    uint64_t expected = second->state.number = ++first->state.number;
    CHECK_OK(trp_store_save_both(first, second));
    trp_dispose(first);
    CHECK_EQ(load_miser(stage, 1)->state.number, expected);
    CHECK_EQ(stored_coins(2), expected);
}

static void set_server_default(const char *setting, const char *value)
{
    sql("ALTER SYSTEM SET %s = %s", setting, value);
    sql("SELECT pg_reload_conf()");
    AWAIT(sql("SELECT (current_setting('%s') = '%s')::int", setting, value));
}

/* The other tests' nodes must not depend on this default either, so the server is the shared one.
 */
Test(servers, a_reload_does_not_turn_synchronous_commit_off)
{
    sql("ALTER ROLE CURRENT_USER SET default_transaction_isolation = serializable");
    vault_open(2, nullptr);
    audit_settings();
    stage_run(create_entities);
    set_server_default("synchronous_commit", "off");
    stage_run(save_and_reload_entities);
    set_server_default("synchronous_commit", "on");
    check_settings_audit();
}

Test(servers, pgbouncer_works_in_transaction_mode)
{
    sql("ALTER ROLE CURRENT_USER SET synchronous_commit = off;"
        "ALTER ROLE CURRENT_USER SET default_transaction_isolation = serializable");
    const char *pooler =
        start_server((const char *[]){"--pgbouncer", database_get_role(), nullptr});
    open_with_hosts(pooler, nullptr);
    audit_settings();
    stage_run(create_entities);
    stage_run(save_and_reload_entities);
    CHECK_OK(vault_close());
    open_with_hosts(pooler, nullptr);
    stage_run(save_and_reload_entities);
    check_settings_audit();
    CHECK_EQ(log_count("the store has failed"), 0);
}

Test(servers, the_writable_server_is_used_before_and_after_a_switchover)
{
    const char *primary = start_private_server();
    const char *standby = start_server((const char *[]){"--standby", nullptr});
    open_with_hosts(standby, primary);
    stage_run(create_entities);
    stage_run(save_and_reload_entities);

    set_server_default("default_transaction_read_only", "on");
    int64_t position = sql("SELECT pg_current_wal_flush_lsn() - '0/0'");
    database_disconnect();
    CHECK_EQ(setenv("TROUPE_TEST_POSTGRES", standby, true), 0);
    AWAIT(sql("SELECT pg_last_wal_replay_lsn() - '0/0'") >= position);
    CHECK(sql("SELECT pg_promote()::int"));
    count_writes();
    stage_run(save_and_reload_entities);
    CHECK(writes_of(2) > 0);
}

Test(servers, a_role_that_may_not_terminate_sessions_starts)
{
    start_private_server();
    sql("REVOKE EXECUTE ON FUNCTION pg_terminate_backend FROM PUBLIC;"
        "ALTER ROLE CURRENT_USER NOSUPERUSER");
    vault_open(2, nullptr);
    stage_run(create_entities);
    stage_run(save_and_reload_entities);
}
