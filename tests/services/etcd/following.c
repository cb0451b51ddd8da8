#include <inttypes.h>

#include "client.h"
#include "relay.h"
#include "services/etcd/records.h"

TestSuite(following, .init = set_up, .fini = tear_down, .timeout = 120);

Test(following, it_outlasts_a_compaction_a_cut_and_silence)
{
    server_start("");
    struct client *writer = client_open(server_url(), "");
    struct client *follower = client_following(relay_start(), "");

    /* Between a list and its watch, the revision that the watch needs is compacted. */
    follower->held = true;
    cr_assert_eq(client_make(writer, "a", "1"), TRP_OK);
    EVENTUALLY(client_sees(follower, "a=1 "));
    cr_assert_eq(client_make(writer, "b", "2"), TRP_OK);
    uint64_t revision = server_ask("kv/put", "{'key': 'eA=='}");
    server_ask("kv/compaction", "{'revision': %" PRIu64 "}", revision);
    follower->held = false;
    EVENTUALLY(client_sees(follower, "a=1 b=2 "));

    relay_set(RELAY_CUT);
    cr_assert_eq(client_make(writer, "c", "3"), TRP_OK);
    relay_set(RELAY_PASS);
    EVENTUALLY(client_sees(follower, "a=1 b=2 c=3 "));

    relay_set(RELAY_SILENT);
    client_close(writer);
    relay_set(RELAY_PASS);
    EVENTUALLY(client_sees(follower, ""));
    cr_expect_eq(follower->lapses, 0);
    relay_stop();
}

/* A follower would get by on its watches' timeouts alone, only slowly. */
Test(following, a_watch_ends_at_a_change_or_a_compaction_and_not_before)
{
    server_start("");
    struct client *writer = client_open(server_url(), "");
    struct gateway gateway;
    struct etcd_reply reply;
    cr_assert_eq(trp__gateway_init(&gateway, &writer->config.cluster.etcd, &reply.reason), TRP_OK);
    cr_assert_eq(client_make(writer, "a", "1"), TRP_OK);
    uint64_t made = server_ask("kv/put", "{'key': 'eA=='}") - 1;

    cr_expect_eq(trp__etcd_call(&gateway, trp__records_watch("troupe", made),
                                etcd_now_ns() + ns_from_ms(200), &reply),
                 TRP_UNREACHABLE);
    cr_expect_eq(trp__etcd_call(&gateway, trp__records_watch("troupe", made - 1), NEVER, &reply),
                 TRP_OK);
    json_decref(reply.json);
    server_ask("kv/compaction", "{'revision': %" PRIu64 "}",
               server_ask("kv/put", "{'key': 'eA=='}"));
    cr_expect_eq(trp__etcd_call(&gateway, trp__records_watch("troupe", made), NEVER, &reply),
                 TRP_OK);
    json_decref(reply.json);
    trp__gateway_free(&gateway);
}

Test(following, a_client_turns_to_the_url_that_answers)
{
    server_start("");
    char urls[128];
    snprintf(urls, sizeof urls, "%s/, %s", relay_start(), server_url());
    struct client *client = client_following(urls, "");
    relay_set(RELAY_SILENT);
    client_await_renewals(client, 2);
    cr_expect_eq(client_make(client, "a", "1"), TRP_OK);
    relay_stop();
    EVENTUALLY(client_sees(client, "a=1 "));
    expect_listed(client_open(urls, ""), "a=1 ");
    cr_expect_eq(client->lapses, 0);
}
