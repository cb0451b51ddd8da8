/* One robot: what it asks of the world, and its checks of what comes back. The first fault ends the
 * program. */
#pragma once

#include <troupe/client.h>

#include "robots_histogram.h"

constexpr uint64_t NS_PER_MS = 1000000;
constexpr uint64_t NS_PER_SECOND = 1000000000;

enum {
    FRIENDS = 2 /* That each robot whispers to. */
};

/* What all robots share. */
struct crowd {
    bool asks_on_answer; /* Each call or whisper that arrives brings on the next. */
    uint64_t awaited;    /* Calls and whispers that have yet to arrive. */
    uint64_t sent, received;
    struct histogram looks, transfers, whispers; /* In nanoseconds from when each was due. */
};

/* The whispers from one robot to another, numbered from 0. */
struct conversation {
    struct robot *speaker, *listener;
    uint64_t said, heard;
};

struct robot {
    struct crowd *crowd;
    trp_connection *connection;
    uint64_t player;
    uint32_t map, map_count;
    uint64_t next_walk_ns;
    uint32_t looks_left; /* Until it goes to another map. */
    struct conversation hears[FRIENDS];
};

uint64_t now_ns(void);
[[noreturn]] void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Has the client's robots check the whispers that they hear, or else repeat them to the speaker. */
void robots_listen(trp_client *client, bool repeat);

/* Connects, and enters as a guest. The rest may be called once that is no longer awaited. */
void robot_enter(struct robot *robot, struct crowd *crowd, trp_client *client, const char *address);
/* Picks a new goal, if it has had the last for long enough. */
void robot_walk(struct robot *robot, uint64_t time_ns);
/* Walks on, and looks around or, now and then, changes maps. */
void robot_explore(struct robot *robot, uint64_t due_ns);
void robot_whisper(struct conversation *conversation, uint64_t due_ns);
