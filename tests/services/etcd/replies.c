#include <criterion/criterion.h>
#include <string.h>

#include "services/etcd/records.h"

static trp_status status_of(long http_status, const char *body)
{
    struct etcd_reply reply = {};
    trp__reply_read(&reply, "URL", http_status, body, strlen(body));
    json_decref(reply.json);
    cr_expect_null(strchr(reply.reason.text, '\n'));
    return reply.status;
}

/* A renewal without a TTL means that the lease is lost, so only etcd's own may pass for one. */
Test(replies, only_a_whole_answer_of_etcd_is_a_success)
{
    char renewal[] = "{\"result\":{\"header\":{\"revision\":\"1\"},\"TTL\":\"6\"}}";
    cr_expect_eq(status_of(200, renewal), TRP_OK);
    cr_expect_eq(status_of(502, renewal), TRP_UNREACHABLE);
    for (size_t size = strlen(renewal); size--;) {
        renewal[size] = '\0';
        cr_expect_eq(status_of(200, renewal), TRP_UNREACHABLE, "%s", renewal);
    }
    cr_expect_eq(status_of(200, "{}"), TRP_UNREACHABLE);
    cr_expect_eq(status_of(200, "[1]"), TRP_UNREACHABLE);
    cr_expect_eq(status_of(200, "<html>\n</html>"), TRP_UNREACHABLE);
}

Test(replies, an_error_is_a_refusal_only_if_nothing_can_have_been_done)
{
    cr_expect_eq(status_of(503, "{\"message\":\"timed out\",\"code\":14}"), TRP_UNREACHABLE);
    cr_expect_eq(status_of(500, "{\"message\":\"leader changed\",\"code\":2}"), TRP_UNREACHABLE);
    cr_expect_eq(status_of(200, "{\"error\":{\"grpc_code\":14}}"), TRP_UNREACHABLE);
    cr_expect_eq(status_of(200, "{\"error\":{\"grpc_code\":16}}"), TRP_DENIED);
    cr_expect_eq(status_of(429, "{\"message\":\"no space\",\"code\":8}"), TRP_OVERLOADED);
    cr_expect_eq(status_of(429, "rate limit of a proxy"), TRP_UNREACHABLE);
    cr_expect_eq(status_of(404, "404 page not found\n"), TRP_FAILED);
}

Test(replies, a_list_with_a_broken_record_is_no_snapshot)
{
    const char *broken[][2] = {{"*", ""}, {"YQ==", ""}, {"YS9yZWNvcmRzL2I=", "*"}};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++) {
        json_t *list = json_pack("{s[{ss ss}]}", "kvs", "key", broken[i][0], "value", broken[i][1]);
        struct snapshot snapshot;
        cr_expect_eq(trp__records_read("a", list, &snapshot), TRP_FAILED);
        cr_expect_eq(snapshot.count, 0);
        json_decref(list);
    }
}
