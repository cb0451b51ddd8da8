/* Sends from threads that are not workers. */
#include <pthread.h>

#include "waiting.h"

TestSuite(outside, .fini = node_stop, .timeout = 120);

enum {
    THREADS = 4,
    NOTES_EACH = 10000,
    WINDOW_BYTES = 65536,
};

static trp_instance clerks[THREADS];

/* They have the ids 1 and up. */
static void hire_clerks(Stage *stage)
{
    for (int i = 0; i < THREADS; i++)
        clerks[i] = hire_as(i, i + 1);
}

static void open_with_small_limits(unsigned workers)
{
    const char *settings[] = {"limits.window_bytes=65536", "limits.backlog_bytes=4096",
                              "limits.shutdown_ms=60000", nullptr};
    stages_open(workers, (trp_node_options){.overrides = settings});
    stage_run(hire_clerks);
}

static void insist(trp__address to, uint32_t stream, uint64_t number)
{
    trp_status status;
    AWAIT((status = trp_node_send(test_node, to, NOTE(stream, number))) != TRP_OVERLOADED);
    CHECK_OK(status);
}

static void *send_notes(void *unused)
{
    static atomic_uint threads;
    uint32_t thread = threads++;
    for (uint64_t number = 1; number <= NOTES_EACH; number++) {
        uint32_t clerk = number % THREADS;
        insist(thread % 2 ? TRP__ADDRESS(clerks[clerk]) : TRP__ADDRESS((trp_id)clerk + 1),
               thread * THREADS + clerk, number);
    }
    return nullptr;
}

static void send_from_threads(unsigned workers)
{
    open_with_small_limits(workers);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], nullptr, send_notes, nullptr);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);
    node_stop();
    cr_assert_eq(notes_taken, THREADS * NOTES_EACH);
}

Test(outside, all_that_is_accepted_arrives_in_each_threads_order_before_1_worker_stops)
{
    send_from_threads(1);
}

Test(outside, all_that_is_accepted_arrives_in_each_threads_order_before_3_workers_stop)
{
    send_from_threads(3);
}

static void nothing(Stage *stage)
{
    CHECK_OK(trp_sleep_ms(1));
}

/* Sends until a refusal stands though the workers have had time to catch up. */
static uint64_t fill(trp__address to)
{
    uint64_t sent = 0;
    for (int refusals = 0; refusals < 5; refusals++) {
        for (; trp_node_send(test_node, to, NOTE(0, sent + 1)) == TRP_OK; refusals = 0)
            CHECK(++sent < 4 * WINDOW_BYTES / sizeof(uint64_t));
        stage_run(nothing);
    }
    return sent;
}

static void expect_only_the_stuck_to_refuse(trp__address stuck, trp__address other)
{
    CHECK_OK(trp_node_send(test_node, stuck, CUE(hold)));
    AWAIT(holding);
    uint64_t sent = fill(stuck);
    insist(other, 1, 1);
    AWAIT(notes_taken == 1);
    released = true;
    insist(stuck, 0, sent + 1);
    AWAIT(notes_taken == sent + 2);
}

Test(outside, a_stuck_actor_refuses_only_its_own_mail_and_loses_none)
{
    open_with_small_limits(1);
    expect_only_the_stuck_to_refuse(TRP__ADDRESS(clerks[0]), TRP__ADDRESS(clerks[1]));
}

Test(outside, so_does_a_stuck_id)
{
    open_with_small_limits(2);
    expect_only_the_stuck_to_refuse(TRP__ADDRESS((trp_id)2), TRP__ADDRESS((trp_id)4));
}

static trp_status block(void *self)
{
    holding++;
    AWAIT(released);
    return TRP_OK;
}

Test(outside, mail_to_a_blocked_worker_is_bounded_and_the_sender_is_not_blocked)
{
    open_with_small_limits(2);
    CHECK_OK(trp_node_send(test_node, clerks[FAR], CUE(block)));
    AWAIT(holding);
    uint64_t sent = fill(TRP__ADDRESS(clerks[FAR]));
    released = true;
    AWAIT(notes_taken == sent);
}

Test(outside, a_node_stops_with_mail_waiting_for_a_stuck_actor_and_counts_it)
{
    stages_open(
        1, (trp_node_options){.overrides = (const char *[]){"limits.window_bytes=65536",
                                                            "limits.backlog_bytes=4096", nullptr}});
    stage_run(hire_clerks);
    CHECK_OK(trp_node_send(test_node, clerks[0], CUE(hold)));
    AWAIT(holding);
    char expected[64];
    snprintf(expected, sizeof expected, "%u messages in all were not delivered",
             (unsigned)fill(TRP__ADDRESS(clerks[0])));
    node_stop();
    cr_assert_eq(log_count(expected), 1);
}

static trp_status note_that_nobody_sent_it(void *self)
{
    CHECK_EQ(trp_sender().handle, 0);
    take_note(0, 1);
    return TRP_OK;
}

static trp_instance far_stage;

static void find_far_stage(Stage *stage)
{
    far_stage = stage_at(FAR);
}

Test(outside, it_may_create_an_actor_and_has_no_sender)
{
    open_with_small_limits(2);
    stage_run(find_far_stage);
    CHECK_OK(trp_node_send(test_node, TRP_NEW(Clerk, far_stage), CUE(note_that_nobody_sent_it)));
    AWAIT(notes_taken == 1);
}

Test(outside, what_cannot_be_delivered_is_refused_or_logged)
{
    open_with_small_limits(2);
    trp_instance of_another_run = {~clerks[0].place, clerks[0].handle};
    CHECK_EQ(trp_node_send(test_node, (trp_instance){}, NOTE(0, 1)), TRP_NOT_FOUND);
    CHECK_EQ(trp_node_send(test_node, (trp_id)0, NOTE(0, 1)), TRP_NOT_FOUND);
    CHECK_EQ(trp_node_send(test_node, of_another_run, NOTE(0, 1)), TRP_NOT_FOUND);
    Test__Contents huge = {.data = {TRP_MAX_MESSAGE_BYTES, calloc(1, TRP_MAX_MESSAGE_BYTES)}};
    CHECK_EQ(trp_node_send(test_node, clerks[0], &(Test__Parcel){.contents = &huge}),
             TRP_TOO_LARGE);
    free(huge.data.data);
    CHECK_OK(trp_node_send(test_node, (trp_id)404, NOTE(0, 1)));
    AWAIT(log_count("was not delivered: no actor is registered"));
}

Test(outside, a_message_that_the_node_knows_in_another_shape_or_not_at_all_is_not_delivered)
{
    open_with_small_limits(1);
    trp_message_type reshaped = Test__Note__type, unknown = Test__Note__type;
    reshaped.layout++;
    unknown.opcode = 999;
    CHECK_OK(trp__node_send(test_node, TRP__ADDRESS(clerks[0]), &unknown, NOTE(0, 1)));
    CHECK_OK(trp__node_send(test_node, TRP__ADDRESS(clerks[0]), &reshaped, NOTE(0, 2)));
    node_stop();
    cr_expect(notes_taken == 0 && log_count("another schema"));
    cr_expect(log_count("2 messages in all were not delivered"));
}
