/* What the control socket tells of a node's insides. tests/cli/inside.sh covers the command and the
 * admin port. */
#include <pthread.h>

#include "scheduler/json.h"
#include "support/node.h"
#include "support/scratch.h"
#include "support/seed.h"
#include "ward.h"

static thread_local json_t *answer;

static void start(void)
{
    scratch_enter();
    node_start("{ workers: 2, data: data, limits: { slow_handler_ms: 200, shutdown_ms: 0 },"
               "  scenes: { east: { type: Ward, worker: 0 }, west: { type: Ward, worker: 1 } } }");
}

static void stop(void)
{
    ward_is_jammed = false;
    node_stop();
    json_decref(answer);
    scratch_remove();
}

TestSuite(inside, .init = start, .fini = stop, .timeout = 120);

/* Sets `answer`, and returns its status. */
static trp_status ask_as(int token, const char *command, const char *argument)
{
    json_t *request =
        json_pack("{ss ss* si}", "command", command, "argument", argument, "token", token);
    char *text = json_dumps(request, 0), *line;
    trp_error error;
    CHECK_OK(trp_node_ask("data", text, 60000, &line, &error));
    json_decref(answer);
    CHECK(answer = json_loads(line, 0, nullptr));
    json_decref(request);
    free(text);
    free(line);
    return (trp_status)number_at(answer, "status");
}

static trp_status ask(const char *command, const char *argument)
{
    return ask_as(0, command, argument);
}

/* Until every worker has answered, which on a crowded machine may take more than one try. */
static void look(const char *command, const char *argument)
{
    AWAIT((CHECK_OK(ask(command, argument)), !count_at(answer, "silent")));
}

/* The part of `value` at a path such as "found.0.entity". */
static json_t *part_of(json_t *value, const char *path)
{
    char *copy = strdup(path), *rest = copy;
    for (char *step; (step = strsep(&rest, "."));)
        value = json_is_array(value) ? json_array_get(value, strtoul(step, nullptr, 10))
                                     : json_object_get(value, step);
    free(copy);
    return value;
}

static json_int_t number(const char *path)
{
    CHECK(json_is_integer(part_of(answer, path)));
    return json_integer_value(part_of(answer, path));
}

static bool says(json_t *value, const char *path, const char *text)
{
    return strcmp(json_string_value(part_of(value, path)) ?: "", text) == 0;
}

static json_t *item_with(const char *list, const char *path, const char *text)
{
    size_t i;
    json_t *each;
    json_array_foreach(part_of(answer, list), i, each)
        if (says(each, path, text))
            return each;
    return nullptr;
}

static void take_overview(void)
{
    AWAIT((CHECK_OK(ask("top", nullptr)), json_is_true(part_of(answer, "workers.0.answered")) &&
                                              json_is_true(part_of(answer, "workers.1.answered"))));
}

static json_int_t total(const char *path)
{
    return json_integer_value(part_of(part_of(answer, "workers.0"), path)) +
           json_integer_value(part_of(part_of(answer, "workers.1"), path));
}

static json_int_t figure_of(const char *handler, const char *key)
{
    take_overview();
    return number_at(item_with("handlers", "handler", handler), key);
}

static trp_status admit_here(void *ward, void *id)
{
    return trp_call(trp_instance_of(ward), &(Ward__Admit){.id = *(trp_id *)id}, &(Ward__Done){});
}

static void admit(const char *ward, trp_id id)
{
    CHECK_OK(trp_node_run(test_node, ward, admit_here, &id));
}

static trp_status move_here(void *ward, void *id)
{
    return trp_move(*(trp_id *)id, trp_instance_of(ward));
}

#define SEND(id, ...) AWAIT(trp_node_send(test_node, (trp_id)(id), __VA_ARGS__) == TRP_OK)

static void send_notes(trp_id id, unsigned count)
{
    unsigned before = notes_read;
    for (unsigned i = 0; i < count; i++)
        SEND(id, &(Ward__Note){.number = before + i});
    AWAIT(notes_read == before + count);
}

/* Counters */

Test(inside, every_run_is_counted_once_on_either_path_and_across_a_reload)
{
    admit("east", 1);
    admit("west", 2);
    send_notes(1, 3000);
    CHECK_OK(ask("trace", "2")); /* Which keeps its mail off the fast path. */
    send_notes(2, 500);
    CHECK_EQ(figure_of("read_note", "runs"), 3500);
    CHECK_EQ(total("messages_by_id"), 3500);
    CHECK(total("location_misses") >= 2 && total("location_lookups") >= 2);

    send_notes(1, 7);
    trp_reload_report report;
    CHECK_OK(trp_node_reload(test_node, nullptr, &report));
    send_notes(1, 1);
    CHECK_EQ(figure_of("read_note", "runs"), 3508);
    CHECK(says(item_with("handlers", "handler", "read_note"), "message", "ward.Note"));
}

static trp_status call_in_all_ways(void *, void *)
{
    Ward__Done done;
    Ward__Ask denied = {.status = TRP_DENIED}, odd = {.status = 1234};
    CHECK_EQ(trp_call((trp_id)1, &denied, &done), TRP_DENIED);
    CHECK_EQ(trp_call((trp_id)99, &denied, &done), TRP_NOT_FOUND);
    trp_request both[] = {TRP_REQUEST((trp_id)1, &denied, &done),
                          TRP_REQUEST((trp_id)1, &odd, &done)};
    CHECK_EQ(trp_call_all(both, 2), TRP_DENIED);
    return trp_send((trp_id)99, &(Ward__Note){});
}

Test(inside, calls_are_counted_by_outcome_and_so_are_moves_and_lost_mail)
{
    admit("east", 1);
    CHECK_OK(trp_node_run(test_node, "west", call_in_all_ways, nullptr));
    AWAIT((take_overview(), total("undelivered") == 1));
    CHECK_EQ(total("calls.ok"), 1);
    CHECK_EQ(total("calls.denied"), 2);
    CHECK_EQ(total("calls.not found"), 1);
    CHECK_EQ(total("calls.application"), 1);

    CHECK_OK(trp_node_run(test_node, "west", move_here, &(trp_id){1}));
    take_overview();
    CHECK_EQ(number("workers.0.moves"), 1);
    CHECK_EQ(number("workers.1.moves"), 0);
}

static void fidget_once(trp_id id)
{
    SEND(id, &(Ward__Fidget){.ms = 30});
    send_notes(id, 1);
}

Test(inside, time_is_charged_to_a_handler_that_runs_and_not_to_one_that_waits)
{
    admit("east", 1);
    admit("west", 2);
    SEND(1, &(Ward__Doze){});
    AWAIT(figure_of("doze", "runs"));
    json_int_t dozing_ns = figure_of("doze", "sampled_ns");
    AWAIT((fidget_once(2), figure_of("fidget", "sampled_ns") >= 90000000));
    CHECK_EQ(figure_of("doze", "sampled_ns"), dozing_ns);
}

TRP_COMPONENT(Laggard, {});

static trp_status lag(Laggard *)
{
    usleep(110000); /* Over two ticks. */
    return TRP_OK;
}
TRP_UPDATE(Laggard, lag);

static trp_status add_laggard(void *ward, void *)
{
    return trp_add(ward, Laggard, nullptr);
}

Test(inside, a_slow_system_shows_in_its_time_and_in_skipped_ticks)
{
    CHECK_OK(trp_node_run(test_node, "west", add_laggard, nullptr));
    AWAIT(figure_of("lag", "runs") >= 2 && figure_of("lag", "sampled_ns") >= 110000000);
    CHECK(number("workers.1.skipped_ticks") >= 1);
    CHECK(number("workers.1.ticks.total_ns") >= 220000000);
    look("scenes", "we");
    CHECK_EQ(count_at(answer, "found"), 1);
    CHECK(number("found.0.skipped_ticks") >= 1);
}

/* Waits and entities */

static json_t *wait_of(const char *ref)
{
    look("waits", nullptr);
    return item_with("found", "entity.ref", ref);
}

Test(inside, waits_lead_from_a_stuck_actor_to_the_cause)
{
    admit("east", 1);
    admit("west", 2);
    admit("west", 3);
    SEND(3, &(Ward__Doze){});
    AWAIT(wait_of("3"));
    SEND(2, &(Ward__Doze){});
    AWAIT(wait_of("2"));
    SEND(1, &(Ward__Consult){.other = 2});
    for (uint32_t i = 0; i < 25; i++)
        SEND(1, &(Ward__Note){.text = "hello", .number = i});
    AWAIT((look("inspect", "1"), number("found.0.backlog.messages") == 25));
    CHECK_EQ(json_array_size(part_of(answer, "found.0.backlog.first")), 20);
    CHECK_EQ(number("found.0.backlog.first.19.fields.number"), 19);
    CHECK(says(answer, "found.0.backlog.first.0.fields.text", "hello"));
    CHECK(says(answer, "found.0.components.1.state.diagnosis", "confidential"));
    CHECK(says(answer, "found.0.waits.0.handler", "consult"));

    json_t *wait = wait_of("1");
    CHECK(wait == part_of(answer, "found.0") && truth_at(wait, "holds_mail"));
    CHECK(says(wait, "on.0.kind", "reply") && says(wait, "on.0.message", "ward.Ask"));
    CHECK(says(wait, "on.0.at.ref", "2") && says(wait, "on.0.at.scene", "west"));
    CHECK(number_at(wait, "left_ms") > 3000000 && number_at(wait, "left_ms") <= 3600000);
    wait = wait_of("2");
    CHECK(says(wait, "on.0.kind", "lock") && says(wait, "on.0.at.ref", "3"));
    CHECK(says(wait_of("3"), "on.0.kind", "the end of a sleep"));

    take_overview();
    CHECK(says(answer, "backlogs.0.actor.ref", "1") &&
          says(answer, "backlogs.0.behind", "consult"));
    CHECK_EQ(number("workers.0.backlog_messages"), 25);
    CHECK_EQ(total("suspended"), 3);
}

static trp_status add_nameless(void *ward, void *)
{
    Patient *patient;
    TRP_TRY(trp_create(ward, Patient, &patient));
    return trp_send(trp_instance_of(patient), &(Ward__Doze){});
}

Test(inside, an_actor_with_no_id_is_found_by_the_name_that_it_was_shown_with)
{
    CHECK_OK(trp_node_run(test_node, "west", add_nameless, nullptr));
    AWAIT((look("waits", nullptr), count_at(answer, "found")));
    char ref[64];
    snprintf(ref, sizeof ref, "%s", text_at(part_of(answer, "found.0.entity"), "ref"));
    look("inspect", ref);
    CHECK(*ref == '@' && says(answer, "found.0.parent.ref", "west"));
    CHECK(says(answer, "found.0.waits.0.handler", "doze"));
}

Test(inside, a_ref_that_names_nothing_is_refused)
{
    admit("east", 1);
    const char *refs[] = {"",
                          "0",
                          "2",
                          "-1",
                          " 1",
                          "1x",
                          "18446744073709551617",
                          "@",
                          "@0.",
                          "@0.ffffffffffffffff",
                          "@9.1",
                          "north"};
    for (size_t i = 0; i < sizeof refs / sizeof *refs; i++) {
        AWAIT(ask("inspect", refs[i]) != TRP_OK || !count_at(answer, "silent"));
        CHECK_EQ(number("status"), TRP_NOT_FOUND);
    }
    CHECK_EQ(ask("inspect", nullptr), TRP_BAD_MESSAGE);
    CHECK_EQ(ask("trace", nullptr), TRP_BAD_MESSAGE);
}

static trp_status open_annexes(void *, void *)
{
    for (int i = 0; i < 1003; i++)
        TRP_TRY(trp_scene_create(Ward, nullptr, .name = trp_format("annex %0240d", i),
                                 .worker = TRP_WORKER(0), .tick_hz = TRP_NO_TICKS));
    return TRP_OK;
}

Test(inside, an_answer_larger_than_the_socket_arrives_whole_and_says_what_it_left_out)
{
    CHECK_OK(trp_node_run(test_node, "east", open_annexes, nullptr));
    look("scenes", "annex");
    CHECK_EQ(count_at(answer, "found"), 1000);
    CHECK_EQ(number("omitted"), 3);
}

static trp_status fill_ward(void *ward, void *count)
{
    for (int i = 0; i < *(int *)count; i++) {
        Patient *patient, *visitor;
        TRP_TRY(trp_create(ward, Patient, &patient));
        TRP_TRY(trp_create(patient, Patient, nullptr));
        TRP_TRY(trp_create(ward, Patient, &visitor));
        trp_dispose(visitor);
    }
    return trp_add(ward, Chart, nullptr);
}

Test(inside, children_are_counted_alike_whether_they_take_one_turn_or_many)
{
    CHECK_OK(trp_node_run(test_node, "east", fill_ward, &(int){3}));
    look("inspect", "east");
    CHECK_EQ(number("found.0.children"), 3);
    CHECK_OK(trp_node_run(test_node, "west", fill_ward, &(int){5000}));
    look("inspect", "west");
    CHECK_EQ(number("found.0.children"), 5000);
}

/* Traces */

Test(inside, each_trace_gets_all_mail_in_order_and_counts_what_it_cannot_keep)
{
    admit("east", 1);
    admit("east", 2);
    for (int token = 1; token <= 2; token++)
        AWAIT(ask_as(token, "trace", "1") == TRP_OK && count_at(answer, "found"));
    send_notes(1, 300);
    send_notes(2, 1);
    for (int token = 1; token <= 2; token++) {
        CHECK_OK(ask_as(token, "trace", "1"));
        size_t i;
        json_t *mail;
        json_array_foreach(part_of(answer, "found.0.messages"), i, mail)
            CHECK_EQ(number_at(json_object_get(mail, "fields"), "number"), i);
        CHECK_EQ(i, 256);
        CHECK_EQ(number("found.0.skipped"), 44);
    }
}

Test(inside, a_trace_follows_a_move_and_ends_with_its_actor)
{
    admit("east", 1);
    look("trace", "1");
    CHECK_OK(trp_node_run(test_node, "west", move_here, &(trp_id){1}));
    look("trace", "1");
    send_notes(1, 1);
    SEND(1, &(Ward__Leave){});
    AWAIT(ask("inspect", "1") == TRP_NOT_FOUND);
    look("trace", "1");
    CHECK(says(answer, "found.0.actor.scene", "west"));
    CHECK(says(answer, "found.0.messages.1.message", "ward.Leave"));
    AWAIT(ask("trace", "1") == TRP_NOT_FOUND);
}

/* Hard times */

Test(inside, a_stuck_worker_is_named_and_keeps_its_figures_until_it_is_back)
{
    admit("east", 1);
    admit("west", 2);
    send_notes(2, 5);
    take_overview();
    ward_is_jammed = true;
    SEND(2, &(Ward__Fidget){});
    AWAIT(ask("status", nullptr) == TRP_OK &&
          strstr(text_at(part_of(answer, "workers.1"), "where"), "fidget"));
    CHECK_OK(ask("top", nullptr));
    CHECK(json_is_false(part_of(answer, "workers.1.answered")));
    CHECK(strstr(json_string_value(part_of(answer, "problems.0")), "Patient 2 in west"));
    CHECK_EQ(number_at(item_with("handlers", "handler", "read_note"), "runs"), 5);
    CHECK_OK(ask("inspect", "2"));
    CHECK(!count_at(answer, "found") && number("silent.0.worker") == 1);

    ward_is_jammed = false;
    look("inspect", "2");
    CHECK_EQ(count_at(answer, "found"), 1);
}

enum {
    CROWD = 6
};

static atomic_bool is_over;

static void *keep_looking(void *argument)
{
    static const char *const commands[] = {"top", "scenes", "waits", "inspect", "trace"};
    for (unsigned i = 0; !is_over; i++) {
        trp_status status = ask(commands[i % 5], (char[]){(char)('1' + i % CROWD), '\0'});
        CHECK(status == TRP_OK || status == TRP_NOT_FOUND);
    }
    json_decref(answer);
    return argument;
}

/* Disposal takes with it a lock's holder and those who queue for it, all at once. */
static trp_status clear_ward(void *ward, void *)
{
    for (trp_id id = 1; id <= CROWD; id++)
        trp_dispose(trp_child(ward, Patient, id));
    return TRP_OK;
}

static trp_status stir(void *ward, void *)
{
    trp_id id = 1 + (trp_id)random() % CROWD;
    switch (random() % 8) {
    case 0:
        return clear_ward(ward, nullptr);
    case 1:
        return trp_move(id, trp_instance_of(ward), .timeout_ms = 1);
    case 2:
        return trp_send(id, &(Ward__Doze){});
    case 3:
        return trp_send(id, &(Ward__Consult){.other = id % CROWD + 1});
    case 4:
        return trp_send(id, &(Ward__Note){.text = "hello"});
    default:
        return admit_here(ward, &id);
    }
}

Test(inside, looking_is_safe_while_actors_come_wait_move_and_go)
{
    seed_random();
    pthread_t onlooker;
    CHECK_EQ(pthread_create(&onlooker, nullptr, keep_looking, nullptr), 0);
    for (int i = 0; i < 600; i++)
        (void)!trp_node_run(test_node, random() % 2 ? "east" : "west", stir, nullptr);
    is_over = true;
    pthread_join(onlooker, nullptr);
    AWAIT(
        (CHECK_OK(trp_node_run(test_node, "east", clear_ward, nullptr)),
         CHECK_OK(trp_node_run(test_node, "west", clear_ward, nullptr)), take_overview(),
         total("suspended") == 0 && total("backlog_bytes") == 0 && total("backlog_messages") == 0));
}
