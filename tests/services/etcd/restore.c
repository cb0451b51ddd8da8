/* An etcd that is restored, emptied or replaced, and URLs of another etcd cluster. */
#include <stdio.h>
#include <stdlib.h>

#include "client.h"
#include "relay.h"

TestSuite(restore, .init = set_up, .fini = tear_down, .timeout = 120);

static void run_while_stopped(const char *command)
{
    server_stop();
    cr_assert_eq(system(command), 0); /* NOLINT(cert-env33-c,bugprone-command-processor) */
    server_start("");
}

/* The backup has the client's lease and the record a=1, which the client then sees deleted. */
static struct client *follow_past_backup(const char *url)
{
    struct client *writer = client_open(server_url(), "lease_ms: 1000");
    struct client *client = client_following(url, "");
    cr_assert_eq(client_make(writer, "a", "1"), TRP_OK);
    run_while_stopped("cp -r etcd/data backup");
    EVENTUALLY(client_sees(client, "a=1 "));
    client_close(writer);
    EVENTUALLY(client_sees(client, ""));
    return client;
}

#define RESTORE_COMMAND "rm -r etcd/data && mv backup etcd/data"

Test(restore, a_lower_revision_ends_the_lease_and_old_records_then_expire)
{
    server_start("");
    struct client *client = follow_past_backup(server_url());
    run_while_stopped(RESTORE_COMMAND);
    EVENTUALLY(client->losses);
    EVENTUALLY(client_logged(client, "etcd has been restored or emptied"));
    client_close(client);

    client = client_following(server_url(), "");
    cr_assert_eq(client_make(client, "b", "2"), TRP_OK);
    EVENTUALLY(client_sees(client, "b=2 "));
}

Test(restore, is_noticed_after_other_writes_have_raised_the_revision)
{
    server_start("");
    struct client *client = follow_past_backup(relay_start());
    uint64_t revision = server_ask("kv/put", "{'key': 'eA=='}");
    relay_set(RELAY_CUT);
    run_while_stopped(RESTORE_COMMAND);
    while (server_ask("kv/put", "{'key': 'eA=='}") <= revision)
        continue;
    relay_set(RELAY_PASS);
    EVENTUALLY(client->losses);
    cr_expect(client_sees(client, ""));
    client_close(client);
    relay_stop();
}

/* It gets a new peer URL, and therefore a new cluster id. */
Test(restore, an_empty_etcd_at_the_same_url_ends_the_lease)
{
    server_start("");
    struct client *client = client_following(server_url(), "lease_ms: 1000");
    client->may_lapse_early = true;
    run_while_stopped("rm -r etcd/data");
    EVENTUALLY(client->losses);
}

Test(restore, answers_of_another_etcd_cluster_are_ignored)
{
    server_start("");
    struct client *member = client_open(server_url(), "");
    cr_assert_eq(client_make(member, "a", "1"), TRP_OK);
    char urls[128];
    snprintf(urls, sizeof urls, "%s, %s", start_foreign_server(), server_url());
    struct client *client = client_following(urls, "lease_ms: 1000");
    cr_expect(client_sees(client, "a=1 "));

    server_stop();
    EVENTUALLY(client->lapses || client->losses);
    cr_expect_neq(client_make(client, "b", "2"), TRP_OK);
    cr_expect_eq(client->notary->count(client->notary, "c", &(uint64_t){}), TRP_UNREACHABLE);
    server_start("");
    client_await_renewals(client, 1);
    cr_expect_eq(client->losses, 0);
    expect_listed(client, "a=1 ");
    EVENTUALLY(client_logged(client, "ignoring etcd at") == 1);
}
