/* Nodes whose modules differ, as in the middle of an upgrade. */
#include <string.h>

#include "services/cluster/rig.h"
#include <troupe/troupe.h>

RigSuite(schemas);

static void start_with(const char *module_of_b)
{
    rig.modules[B] = module_of_b;
    rig_start(A);
    rig_start(B);
    rig_await_calls(A);
}

/* Of every length, so that padding and trailers fall everywhere, among mail that crosses raw. */
static trp_status converse(void *desk, void *)
{
    trp_instance far = rig_far_desk(desk);
    Desk__Joined joined;
    Desk__Audited audited;
    TRP_TRY(trp_call(far, &(Desk__Join){}, &joined));
    for (uint32_t i = 1; i <= 100; i++) {
        Desk__Echo request = {.text = trp_format("%*u", i, i), .n_numbers = 1, .numbers = &i};
        Desk__Echoed reply;
        TRP_TRY(trp_send(far, &(Desk__Count){.number = i}));
        TRP_TRY(i % 2 ? trp_call(far, &request, &reply) : trp_call(joined.id, &request, &reply));
        CHECK(strcmp(reply.text, request.text) == 0 && reply.sum == i && reply.edition == 2);
    }
    TRP_TRY(trp_call(far, &(Desk__Audit){}, &audited));
    CHECK(audited.counted == 100 && audited.disorders == 0);
    return TRP_OK;
}

Test(schemas, that_differ_compatibly_work_together)
{
    start_with("second");
    CHECK_OK(rig_run(A, converse, nullptr));
}

static trp_status echo(void *desk, void *request)
{
    Desk__Echoed reply;
    return trp_call(rig_far_desk(desk), (Desk__Echo *)request, &reply);
}

Test(schemas, strings_that_are_not_utf8_cross_in_both_directions)
{
    start_with("second");
    CHECK_OK(rig_run(A, echo, &(Desk__Echo){.garble = true}));
    CHECK_OK(rig_run(A, echo, &(Desk__Echo){.text = "\xff"}));
}

Test(schemas, mail_that_does_not_decode_fails_alone)
{
    start_with("second");
    CHECK_EQ(rig_run(A, echo, &(Desk__Echo){.sets_conflict = true}), TRP_BAD_MESSAGE);
    CHECK_EQ(rig_run(A, echo, &(Desk__Echo){.conflict = 1}), TRP_NOT_FOUND);
    CHECK_OK(rig_call(A));
    CHECK_EQ(log_count("lost contact"), 0);
}

static trp_status call_fresh(void *desk, void *)
{
    Desk__Echoed reply;
    TRP_TRY(trp_call(rig_far_desk(desk), &(Desk__Fresh){.text = "news"}, &reply));
    return strcmp(reply.text, "news") == 0 ? TRP_OK : TRP_FAILED;
}

Test(schemas, a_reload_on_one_node_adds_a_message_and_keeps_the_contact)
{
    start_with("first");
    CHECK_EQ(rig_run(A, call_fresh, nullptr), TRP_NOT_FOUND);
    trp_reload_report report;
    CHECK_OK(trp_node_reload(rig.nodes[B], MODULES "/fresh/libdesk.so", &report));
    CHECK_OK(rig_run(A, call_fresh, nullptr));
    CHECK_EQ(log_count("lost contact"), 0);

    rig_stop(A);
    rig_start(A);
    rig_await_calls(A);
    CHECK_OK(rig_run(A, call_fresh, nullptr));
}
