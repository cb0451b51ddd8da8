#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "relay.h"
#include "services/etcd/channel.h"

TestSuite(lease, .init = set_up, .fini = tear_down, .timeout = 120);

Test(lease, a_short_outage_costs_two_lines_of_log_and_nothing_else)
{
    server_start("");
    struct client *client = client_following(server_url(), "");
    cr_assert_eq(client_make(client, "a", "1"), TRP_OK);
    client_await_renewals(client, 1);
    cr_expect_gt(client->until_ns, etcd_now_ns() + ns_from_ms(5000));

    server_signal(SIGSTOP);
    EVENTUALLY(client_logged(client, "etcd is unreachable: it does not answer"));
    server_signal(SIGCONT);
    EVENTUALLY(client_logged(client, "etcd is reachable again"));

    server_stop();
    cr_expect_eq(client_make(client, "b", "2"), TRP_UNREACHABLE);
    EVENTUALLY(client_logged(client, "etcd is unreachable: etcd at http://127.0.0.1:"));
    server_start("");
    EVENTUALLY(client_logged(client, "etcd is reachable again") == 2);
    cr_expect_eq(client_make(client, "c", "3"), TRP_OK);
    EVENTUALLY(client_sees(client, "a=1 c=3 "));
    cr_expect(client->lapses == 0 && client->losses == 0);
    cr_expect_eq(client_logged(client, "\n"), 4);
}

Test(lease, it_lapses_before_others_see_its_records_go)
{
    server_start("");
    struct client *other = client_following(server_url(), "");
    struct client *client = client_following(relay_start(), "lease_ms: 1000");
    cr_assert_eq(client_make(client, "a", "1"), TRP_OK);
    EVENTUALLY(client_sees(other, "a=1 "));
    relay_set(RELAY_SILENT);
    EVENTUALLY(client_sees(other, ""));
    cr_expect(client->lapses == 1 && client->losses == 0);

    relay_set(RELAY_PASS);
    EVENTUALLY(client->losses);
    cr_expect_eq(client_make(client, "a", "2"), TRP_FAILED);
    expect_listed(other, "");
    client_close(client);
    cr_expect(client->lapses == 1 && client->losses == 1);
    relay_stop();
}

/* When etcd starts, it gives each lease its whole time again. */
Test(lease, a_lapsed_one_may_be_renewed)
{
    server_start("");
    struct client *client = client_following(server_url(), "lease_ms: 1000");
    cr_assert_eq(client_make(client, "a", "1"), TRP_OK);
    server_stop();
    EVENTUALLY(client->lapses);
    server_start("");
    client_await_renewals(client, 1);
    expect_listed(client, "a=1 ");
    cr_expect(client->lapses == 1 && client->losses == 0);

    /* Nor does it take etcd to close. */
    server_signal(SIGSTOP);
    client_close(client);
}

Test(lease, records_outlast_a_pause_of_etcd_that_expires_every_lease)
{
    server_start("");
    struct client *first = client_following(server_url(), "lease_ms: 1000");
    struct client *second = client_following(server_url(), "lease_ms: 1000");
    cr_assert_eq(client_make(first, "a", "1"), TRP_OK);
    cr_assert_eq(client_make(second, "b", "2"), TRP_OK);
    server_signal(SIGSTOP);
    EVENTUALLY(first->lapses && second->lapses);
    nap_ms(500); /* etcd's deadline is up to a beat later than a client's. */
    server_signal(SIGCONT);

    EVENTUALLY(first->losses || first->until_ns > first->lapsed_ns);
    EVENTUALLY(second->losses || second->until_ns > second->lapsed_ns);
    cr_expect(first->losses == 0 && second->losses == 0);
    expect_listed(first, "a=1 b=2 ");
    client_close(second);
    EVENTUALLY(client_sees(first, "a=1 "));
}

Test(lease, reports_the_ttl_that_etcd_granted)
{
    /* etcd's least TTL is 1.5 election timeouts. */
    server_start("--heartbeat-interval 20 --election-timeout 2000");
    cr_expect_eq(client_open(server_url(), "lease_ms: 1000")->notary->lease_ms, 3000);
}

Test(lease, a_process_that_was_stopped_for_too_long_learns_it_first)
{
    server_start("");
    struct client *client = client_following(server_url(), "lease_ms: 1000");
    char *arguments[] = {"sh", "-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID", nullptr};
    pid_t pauser;
    cr_assert_eq(posix_spawnp(&pauser, "sh", nullptr, nullptr, arguments, environ), 0);
    cr_assert_eq(waitpid(pauser, nullptr, 0), pauser);
    /* A renewal before it would make it early, which the client checks. */
    EVENTUALLY(client->lapses);
}

Test(lease, opening_fails_as_unreachable_while_etcd_is_down)
{
    server_start("");
    server_stop();
    struct client *client = client_try_once(server_url(), "");
    cr_expect_eq(client->open_status, TRP_UNREACHABLE);
    cr_expect(strstr(client->error.text, "etcd at http://127.0.0.1:"));
    server_start("");
    cr_expect_eq(client_make(client_open(server_url(), ""), "a", "1"), TRP_OK);
}
