/* Node a has a call and a watch open to an actor on b, which moves. A node that has passed them on
 * may stop at once: neither fails. */
#include "services/elastic/realm.h"

REALM_SUITE(transfers);

enum {
    ID = 7,
    SEED_COUNT = 60,
    PAUSE_MS = 10000,
};

TRP_ACTOR(Callee, {});
TRP_ACTOR(Caller, {});
TAKES_CUES(Caller);

static struct {
    trp_reply_token token;
    bool has_returned;
    trp_status status;
    unsigned notice_count;
} call;

static trp_status defer_reply(Callee *self, const Test__Ask *request, Test__Answer *reply)
{
    call.token = trp_reply_later();
    return TRP_OK;
}
TRP_HANDLER(Callee, Test__Ask, defer_reply);

/* Mail to d, which is paused in some tests, makes any round of the source worker wait for d. */
static trp_status notify_d(Callee *self)
{
    return call.has_returned ? TRP_OK : trp_send(trp_scene_find("d"), CUE(rest));
}
TRP_DESTROY(Callee, notify_d);

static trp_status count_notice(Caller *self, const trp_ended *ended)
{
    call.notice_count++;
    return TRP_OK;
}
TRP_ENDED(Caller, count_notice);

static trp_status create_callee(void *stage)
{
    Callee *callee;
    TRP_TRY(trp_create(stage, Callee, &callee, .id = ID));
    return trp_register(callee);
}

static trp_status watch_and_call(void *caller)
{
    trp_watch(caller, (trp_id)ID);
    call.status = trp_call((trp_id)ID, ASK(0, 0), nullptr);
    call.has_returned = true;
    return TRP_OK;
}

static trp_status create_caller(void *stage)
{
    return trp_send(TRP_NEW(Caller, trp_instance_of(stage)), CUE(watch_and_call));
}

static trp_status move_to_a(void *stage)
{
    return trp_move((trp_id)ID, trp_scene_find("a"));
}

static trp_status move_to_c(void *stage)
{
    return trp_move((trp_id)ID, trp_scene_find("c"));
}

static trp_status send_reply(void *stage)
{
    return trp_reply_status(call.token, TRP_DENIED);
}

static void open_call(uint64_t seed)
{
    call = (typeof(call)){};
    realm_open(NODES, seed, "workers: 1\nlocation: { nodes: a }\n", "");
    CHECK_OK(run_on(B, create_callee));
    CHECK_OK(run_on(A, create_caller));
    advance(SETTLING_MS);
}

static void check_call_completes_on(int node)
{
    advance(SETTLING_MS);
    CHECK(!call.has_returned);
    CHECK_EQ(call.notice_count, 0);
    CHECK_OK(run_on(node, send_reply));
    advance(SETTLING_MS);
    CHECK_EQ(call.status, TRP_DENIED);
}

Test(transfers, the_source_of_a_move_may_stop_at_once)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        open_call(seed);
        CHECK_OK(run_on(C, move_to_c));
        CHECK_OK(stop(B));
        check_call_completes_on(C);
        realm_close();
    }
}

Test(transfers, a_paused_node_does_not_delay_a_redirect)
{
    open_call(0);
    trp_node_pause(nodes[D], PAUSE_MS);
    CHECK_OK(run_on(C, move_to_c));
    advance(SETTLING_MS);
    CHECK_OK(stop(B));
    check_call_completes_on(C);
}

Test(transfers, an_intermediate_node_may_stop)
{
    open_call(0);
    trp_node_pause(nodes[D], PAUSE_MS);
    CHECK_OK(run_on(C, move_to_c));
    CHECK_OK(run_on(A, move_to_a));
    advance(SETTLING_MS);
    CHECK_OK(stop(C));
    check_call_completes_on(A);
}
