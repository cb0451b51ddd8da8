#define TRP_MESSAGES_ONLY 1 /* This is no module. */

#include "robot.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "world.troupe.h"

enum {
    MAP_SIZE = 1024,
    MOST_LOOKS_ON_A_MAP = 32,
};

constexpr uint64_t WALK_NS = 2 * NS_PER_SECOND;
#define WHISPER_START "psst "

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("robots: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

static void check_sent(const struct robot *robot, const char *what, trp_status status)
{
    /* A connection that is closing refuses to send, and is about to give the better reason. */
    if (status != TRP_OK && status != TRP_UNREACHABLE)
        fail("cannot send %s: %s", what, trp_status_text(status));
    robot->crowd->sent++;
}

static void check_outcome(const char *what, const trp_outcome *outcome)
{
    if (outcome->status != TRP_OK)
        fail("%s: %s (%s)", what, trp_status_text(outcome->status), outcome->text);
}

/* Returns the time. */
static uint64_t count_arrival(struct crowd *crowd, struct histogram *latencies, uint64_t due_ns)
{
    uint64_t arrived_ns = now_ns();
    histogram_add(latencies, arrived_ns - due_ns);
    crowd->received++;
    crowd->awaited--;
    return arrived_ns;
}

/* Walking, looking and changing maps */

void robot_walk(struct robot *robot, uint64_t time_ns)
{
    if (time_ns < robot->next_walk_ns)
        return;
    World__Move move = {.x = (float)(random() % MAP_SIZE), .y = (float)(random() % MAP_SIZE)};
    check_sent(robot, "Move", trp_connection_send(robot->connection, &move));
    robot->next_walk_ns = time_ns + WALK_NS;
}

static void on_moved(void *context, const World__Moved *)
{
    ((struct robot *)context)->crowd->received++;
}

static void explore_on(struct robot *robot, struct histogram *latencies, uint64_t due_ns)
{
    uint64_t arrived_ns = count_arrival(robot->crowd, latencies, due_ns);
    if (robot->crowd->asks_on_answer)
        robot_explore(robot, arrived_ns);
}

static void on_view(void *context, const trp_outcome *outcome, const World__View *view)
{
    struct robot *robot = context;
    check_outcome("Look", outcome);
    if (view->map != robot->map)
        fail("player %" PRIu64 " is on map %u and not %u", robot->player, view->map, robot->map);
    if (view->population == 0)
        fail("player %" PRIu64 " sees nobody on its own map", robot->player);
    explore_on(robot, &robot->crowd->looks, outcome->tag);
}

static void on_transferred(void *context, const trp_outcome *outcome,
                           const World__Transferred *transferred)
{
    struct robot *robot = context;
    check_outcome("Transfer", outcome);
    robot->map = transferred->map;
    explore_on(robot, &robot->crowd->transfers, outcome->tag);
}

static void plan_stay(struct robot *robot)
{
    robot->looks_left = 1 + (uint32_t)(random() % MOST_LOOKS_ON_A_MAP);
}

void robot_explore(struct robot *robot, uint64_t due_ns)
{
    robot_walk(robot, due_ns);
    if (robot->looks_left-- > 0) {
        check_sent(robot, "Look",
                   trp_connection_call(robot->connection, on_view, due_ns, &(World__Look){}));
    } else {
        World__Transfer transfer = {.map = (uint32_t)random() % robot->map_count};
        check_sent(robot, "Transfer",
                   trp_connection_call(robot->connection, on_transferred, due_ns, &transfer));
        plan_stay(robot);
    }
    robot->crowd->awaited++;
}

/* Whispering. The text says when the whisper was due, so any number may be on their way. */

void robot_whisper(struct conversation *conversation, uint64_t due_ns)
{
    char text[sizeof WHISPER_START "18446744073709551615"];
    snprintf(text, sizeof text, WHISPER_START "%" PRIu64, due_ns);
    World__Whisper whisper = {
        .to = conversation->listener->player, .number = conversation->said++, .text = text};
    struct robot *speaker = conversation->speaker;
    check_sent(speaker, "Whisper", trp_connection_send(speaker->connection, &whisper));
    speaker->crowd->awaited++;
}

/* 0 if no robot says such a thing. */
static uint64_t due_time_in(const char *text)
{
    if (strncmp(text, WHISPER_START, strlen(WHISPER_START)) != 0)
        return 0;
    char *end;
    uint64_t due_ns = strtoull(text + strlen(WHISPER_START), &end, 10);
    return *end ? 0 : due_ns;
}

static struct conversation *conversation_with(struct robot *listener, uint64_t speaker)
{
    for (size_t i = 0; i < FRIENDS; i++)
        if (listener->hears[i].speaker && listener->hears[i].speaker->player == speaker)
            return &listener->hears[i];
    fail("player %" PRIu64 " heard a stranger, %" PRIu64, listener->player, speaker);
}

static void check_whisper(void *context, const World__Whispered *whispered)
{
    struct robot *robot = context;
    struct conversation *conversation = conversation_with(robot, whispered->from);
    if (whispered->number != conversation->heard)
        fail("a whisper was %s: number %" PRIu64 " came in place of %" PRIu64,
             whispered->number < conversation->heard ? "repeated" : "lost or reordered",
             whispered->number, conversation->heard);
    uint64_t due_ns = due_time_in(whispered->text);
    if (conversation->heard++ == conversation->said || !due_ns)
        fail("whisper %" PRIu64 " is not what was said", whispered->number);

    uint64_t arrived_ns = count_arrival(robot->crowd, &robot->crowd->whispers, due_ns);
    if (robot->crowd->asks_on_answer)
        robot_whisper(conversation, arrived_ns);
}

static void repeat_whisper(void *context, const World__Whispered *whispered)
{
    struct robot *robot = context;
    World__Whisper answer = {.to = whispered->from, .text = whispered->text};
    check_sent(robot, "Whisper", trp_connection_send(robot->connection, &answer));
}

void robots_listen(trp_client *client, bool repeat)
{
    trp_client_on_push(client, World__Moved, on_moved);
    trp_client_on_push(client, World__Whispered, (repeat ? repeat_whisper : check_whisper));
}

/* Entering */

static void on_welcome(void *context, const trp_outcome *outcome, const World__Welcome *welcome)
{
    struct robot *robot = context;
    check_outcome("Guest", outcome);
    robot->player = welcome->player;
    robot->map = welcome->map;
    robot->map_count = welcome->maps;
    robot->crowd->awaited--;
    plan_stay(robot);
}

static void on_error(void *, const trp_outcome *outcome)
{
    check_outcome("the server sent an error", outcome);
}

static void on_close(void *, const trp_outcome *outcome)
{
    if (outcome->status != TRP_CANCELLED)
        check_outcome("a connection closed", outcome);
}

void robot_enter(struct robot *robot, struct crowd *crowd, trp_client *client, const char *address)
{
    *robot = (struct robot){.crowd = crowd};
    trp_error error;
    trp_connection_options options = {.context = robot, .on_error = on_error, .on_close = on_close};
    if (trp_client_connect(client, address, &options, &robot->connection, &error))
        fail("%s", error.text);
    check_sent(robot, "Guest",
               trp_connection_call(robot->connection, on_welcome, 0, &(World__Guest){}));
    crowd->awaited++;
}
