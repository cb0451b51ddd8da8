#include "harness/mob.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "harness/frames.h"
#include "harness/machine.h"

enum kind {
    DEAF,
    FLOODING,
    DRIBBLING,
    GARBLING,
    KIND_COUNT
};

enum tape {
    TAPE_CALLS,
    TAPE_ONE_WAY,
    TAPE_BAD_BODIES, /* In good frames, so that the connection stays. */
    TAPE_NOISE,
    TAPE_COUNT
};

enum {
    TAPE_FRAMES = 2048,
    TAPE_BYTES = TAPE_FRAMES * sizeof(struct echo_frame),
    POLL_MS = 10,
};
static const double RETURN_S = 0.1;

struct member {
    enum kind kind;
    const uint8_t *tape;
    int socket; /* -1 until it comes back. */
    size_t position;
    double next_s; /* It does nothing before then. */
};

static void record_tapes(struct echo_frame tapes[TAPE_COUNT][TAPE_FRAMES])
{
    unsigned short seed[3] = {1};
    for (uint32_t i = 0; i < TAPE_FRAMES; i++) {
        for (enum tape tape = 0; tape < TAPE_COUNT; tape++)
            tapes[tape][i] = bench_echo_frame(BENCH_OPCODE_ECHO, 1 + i);
        tapes[TAPE_ONE_WAY][i].header.call = 0;
        for (size_t at = 0; at < sizeof(struct echo_frame); at++) {
            ((uint8_t *)&tapes[TAPE_NOISE][i])[at] = (uint8_t)nrand48(seed);
            if (at >= sizeof(struct header))
                ((uint8_t *)&tapes[TAPE_BAD_BODIES][i])[at] = (uint8_t)nrand48(seed);
        }
    }
}

static enum tape tape_for(enum kind kind, bool second_half)
{
    if (kind == GARBLING)
        return second_half ? TAPE_NOISE : TAPE_BAD_BODIES;
    return kind == FLOODING && second_half ? TAPE_ONE_WAY : TAPE_CALLS;
}

static void arrive(struct member *member, uint16_t port)
{
    member->socket = bench_dial(port);
    member->position = 0;
    if (member->kind != DRIBBLING)
        bench_call(member->socket, 0);
}

/* Returns false if the gate has closed it. */
static bool act(struct member *member, short events, double now_s)
{
    static uint8_t discarded[TAPE_BYTES];
    if (events & (POLLERR | POLLHUP | POLLRDHUP) ||
        (events & POLLIN && recv(member->socket, discarded, TAPE_BYTES, MSG_DONTWAIT) <= 0))
        return false;
    if (!(events & POLLOUT))
        return true;
    size_t size = member->kind == DRIBBLING ? 1 : TAPE_BYTES - member->position;
    ssize_t sent =
        send(member->socket, member->tape + member->position, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    member->position = (member->position + (size_t)sent) % TAPE_BYTES;
    member->next_s = member->kind == DRIBBLING ? now_s + 1 : 0;
    return true;
}

/* `polls` has one entry more, for the control socket. Returns false once that is closed. */
static bool take_turns(struct member *members, struct pollfd *polls, uint32_t count, uint16_t port)
{
    double now_s = bench_now_s();
    for (uint32_t i = 0; i < count; i++) {
        struct member *member = &members[i];
        bool is_due = member->next_s <= now_s;
        if (member->socket < 0 && is_due)
            arrive(member, port);
        polls[i].fd = member->socket;
        polls[i].events =
            (short)(POLLRDHUP | (is_due ? POLLOUT : 0) | (member->kind == DEAF ? 0 : POLLIN));
    }
    bench_require(poll(polls, count + 1, POLL_MS), "poll");
    for (uint32_t i = 0; i < count; i++) {
        if (!act(&members[i], polls[i].revents, now_s)) {
            bench_hang_up(members[i].socket);
            members[i].socket = -1;
            members[i].next_s = now_s + RETURN_S;
        }
    }
    return !polls[count].revents;
}

void bench_mob_run(uint16_t port, uint32_t each, int control)
{
    static struct echo_frame tapes[TAPE_COUNT][TAPE_FRAMES];
    record_tapes(tapes);
    uint32_t count = each * KIND_COUNT;
    struct member *members = bench_allocate(count, sizeof *members);
    struct pollfd *polls = bench_allocate(count + 1, sizeof *polls);
    polls[count] = (struct pollfd){.fd = control, .events = POLLIN};
    for (uint32_t i = 0; i < count; i++) {
        members[i].kind = i / each;
        members[i].tape = (const uint8_t *)tapes[tape_for(i / each, i % each >= each / 2)];
        arrive(&members[i], port);
    }
    send(control, "", 1, MSG_NOSIGNAL);
    while (take_turns(members, polls, count, port))
        continue;
    for (uint32_t i = 0; i < count; i++)
        if (members[i].socket >= 0)
            bench_hang_up(members[i].socket);
    free(members);
    free(polls);
}
