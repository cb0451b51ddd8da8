/* Resuming, frame by frame. */
#include <string.h>
#include <unistd.h>

#include "support/seed.h"
#include "ways.h"

TestSuite(resume, .fini = wire_stop, .timeout = 120);

enum {
    RESUME = 96,
    RESUMED,
    ACKNOWLEDGE,
    GOODBYE,
    CALL = 77,
};

struct __attribute__((packed)) terms {
    uint8_t token[32];
    uint64_t received;
    uint32_t grace_ms; /* Only in the answer. */
};

static int ask(struct terms terms, uint64_t received)
{
    int fd = wire_connect();
    terms.received = received;
    wire_send_frame(fd, RESUME, CALL, &terms, offsetof(struct terms, grace_ms));
    return fd;
}

static struct terms expect_terms(int fd)
{
    struct terms terms;
    struct wire_frame frame = EXPECT_FRAME(fd, RESUMED, 0, CALL);
    CHECK_EQ(frame.size, sizeof terms);
    memcpy(&terms, frame.body, sizeof terms);
    return terms;
}

/* Afterwards each side has received one frame. */
static int log_in(struct terms *terms, trp_id *avatar)
{
    int fd = ask((struct terms){}, 0);
    wire_send(fd, 1, &(Login){});
    *terms = expect_terms(fd);
    *avatar = EXPECT(fd, 1, LoggedIn)->avatar;
    return fd;
}

static void expect_refusal(int fd)
{
    EXPECT_ERROR(fd, CALL, TRP_NOT_FOUND);
    EXPECT_END(fd);
    wire_close(fd);
}

struct push {
    trp_id avatar;
    Note note;
};

static trp_status push_in_room(void *, void *argument)
{
    const struct push *push = argument;
    return trp_call(push->avatar, &push->note, nullptr);
}

static trp_status push(trp_id avatar, uint32_t number, char *text)
{
    struct push push = {avatar, {.number = number, .text = text}};
    return trp_node_run(test_node, "room", push_in_room, &push);
}

TestOnEachIo(resume, goes_on_from_the_clients_count_on_any_worker_and_in_any_way)
{
    probe_start(ALL_PORTS, "workers=3");
    struct terms terms;
    trp_id avatar;
    int fd = log_in(&terms, &avatar);
    CHECK(terms.received == 0 && terms.grace_ms == 30000);
    for (uint32_t round = 0; round < 3 * WAY_COUNT; round++) {
        wire_send(fd, 2, &(Echo){.notes = 1});
        EXPECT(fd, 0, Note);
        EXPECT(fd, 2, Echoed); /* As if this one had been lost. */
        if (round % 3)
            (round % 3 == 1 ? wire_close : wire_reset)(fd);
        CHECK_OK(push(avatar, round, nullptr));

        choose_way((int)round % WAY_COUNT);
        int old = fd;
        fd = ask(terms, 1 + 3 * round + 1);
        CHECK_EQ(expect_terms(fd).received, 1 + round + 1);
        EXPECT(fd, 2, Echoed);
        CHECK_EQ(EXPECT(fd, 0, Note)->number, round);
        while (round % 3 == 0 && wire_read(old, &(struct wire_frame){}))
            continue;
    }
    CHECK(probe.connects == 1 && probe.disconnects == 0);
    wire_send_frame(fd, GOODBYE, 0, "", 0);
    EXPECT_FRAME(fd, GOODBYE, 0, 0);
    EXPECT_END(fd);
    expect_refusal(ask(terms, 0));
    probe_check_disconnects(1);
}

Test(resume, answer_to_a_call_waits_for_the_client)
{
    probe_start();
    int fd = ask((struct terms){}, 0);
    struct terms terms = expect_terms(fd);
    wire_send(fd, 1, &(Login){.hold = true});
    AWAIT(probe.holds);
    wire_reset(fd);
    fd = ask(terms, 0);
    wire_send(fd, 2, &(Echo){}); /* It travels with the connection. */
    CHECK_EQ(expect_terms(fd).received, 1);
    probe.released = true;
    EXPECT(fd, 1, LoggedIn);
    EXPECT(fd, 2, Echoed);
}

Test(resume, wrong_token_is_refused_and_harms_nobody)
{
    probe_start();
    struct terms terms;
    trp_id avatar;
    int fd = log_in(&terms, &avatar);
    for (size_t i = 0; i < sizeof terms.token; i++) {
        struct terms forged = terms;
        forged.token[i] ^= 1;
        expect_refusal(ask(forged, 1));
    }
    EXPECT_SERVED(fd);
    AWAIT(probe.sessions == 1);
}

Test(resume, count_that_cannot_be_met_ends_the_session)
{
    probe_start("gate.resume_bytes=16384");
    struct terms terms;
    trp_id avatar;
    log_in(&terms, &avatar);
    expect_refusal(ask(terms, 2));

    int fd = log_in(&terms, &avatar);
    for (int i = 0; i < 20; i++) {
        CHECK_OK(push(avatar, 0, wire_text(KIB)));
        EXPECT(fd, 0, Note);
    }
    expect_refusal(ask(terms, 1));

    fd = log_in(&terms, &avatar);
    wire_send_frame(fd, ACKNOWLEDGE, 0, &(uint64_t){2}, sizeof(uint64_t));
    EXPECT_ERROR(fd, 0, TRP_BAD_MESSAGE);
    EXPECT_FRAME(fd, GOODBYE, 0, 0);
    probe_check_disconnects(3);
}

Test(resume, delayed_request_of_an_abandoned_attempt_harms_nobody)
{
    probe_start();
    struct terms terms;
    trp_id avatar;
    int fd = log_in(&terms, &avatar);
    EXPECT_SERVED(fd);
    fd = ask(terms, 2);
    expect_terms(fd);
    expect_refusal(ask(terms, 1));
    EXPECT_SERVED(fd);

    wire_send_frame(fd, ACKNOWLEDGE, 0, &(uint64_t){3}, sizeof(uint64_t));
    PING(fd);
    expect_refusal(ask(terms, 2));
    EXPECT_SERVED(fd);
}

Test(resume, too_much_for_a_client_that_is_away_ends_the_session)
{
    probe_start("gate.resume_bytes=16384", "gate.resume_grace_ms=86400000");
    struct terms terms;
    trp_id avatar;
    wire_reset(log_in(&terms, &avatar));
    AWAIT(push(avatar, 0, wire_text(KIB)) != TRP_OK);
    expect_refusal(ask(terms, 1));
    probe_check_disconnects(1);
    CHECK(log_count("gate.resume_bytes"));
}

Test(resume, node_acknowledges_every_four_kibibytes)
{
    probe_start();
    struct terms terms;
    trp_id avatar;
    int fd = log_in(&terms, &avatar);
    for (uint32_t i = 1; i <= 4; i++)
        wire_send(fd, 0, &(Count){.number = i, .text = wire_text(KIB)});
    CHECK(memcmp(EXPECT_FRAME(fd, ACKNOWLEDGE, 0, 0).body, &(uint64_t){5}, sizeof(uint64_t)) == 0);
}

Test(resume, kick_or_newer_login_ends_the_session_for_good)
{
    probe_start("gate.resume_grace_ms=86400000");
    struct terms terms;
    trp_id avatar;
    int fd = log_in(&terms, &avatar);
    wire_send(fd, 0, &(Boot){.status = TRP_DENIED});
    EXPECT(fd, 0, Note);
    EXPECT_ERROR(fd, 0, TRP_DENIED);
    EXPECT_FRAME(fd, GOODBYE, 0, 0);
    expect_refusal(ask(terms, 1));

    wire_reset(log_in(&terms, &avatar));
    fd = wire_connect();
    wire_send(fd, 1, &(Login){.avatar = avatar});
    EXPECT(fd, 1, LoggedIn);
    AWAIT(probe.sessions == 1);
    expect_refusal(ask(terms, 1));

    wire_reset(log_in(&terms, &avatar)); /* Nor does one that is away hold up the node's stop. */
    wire_stop();
    CHECK_EQ(probe.disconnects, 3);
}

Test(resume, is_denied_late_malformed_or_when_turned_off)
{
    probe_start();
    int fd = wire_connect();
    wire_send_frame(fd, RESUME, CALL, "short", 5);
    EXPECT_ERROR(fd, CALL, TRP_DENIED);
    wire_send_frame(fd, RESUME, CALL, &(struct terms){}, offsetof(struct terms, grace_ms));
    EXPECT_ERROR(fd, CALL, TRP_DENIED);
    wire_stop();

    probe_start("gate.resume_grace_ms=0");
    fd = ask((struct terms){}, 0);
    EXPECT_ERROR(fd, CALL, TRP_DENIED);
    PING(fd);
}

TestOnEachIo(resume, around_the_end_of_the_grace_time_is_resumed_or_expired_and_never_both)
{
    enum {
        GRACE_US = 20000,
        CLIENTS = 40
    };
    seed_random();
    probe_start("gate.resume_grace_ms=20");
    struct terms terms[CLIENTS];
    trp_id avatars[CLIENTS];
    int fds[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        fds[i] = log_in(&terms[i], &avatars[i]);
    for (int i = 0; i < CLIENTS; i++)
        wire_reset(fds[i]);
    for (int i = 0; i < CLIENTS - 1; i++) {
        fds[i] = ask(terms[i], 1);
        usleep(i == 0 ? GRACE_US * 3 / 4 : random() % (GRACE_US / CLIENTS));
    }
    AWAIT(push(avatars[CLIENTS - 1], 0, nullptr) == TRP_NOT_FOUND);
    expect_refusal(ask(terms[CLIENTS - 1], 1));

    unsigned expired = 1;
    for (int i = 0; i < CLIENTS - 1; i++) {
        struct wire_frame answer;
        CHECK(wire_read(fds[i], &answer));
        if (answer.header.opcode == RESUMED) {
            EXPECT_SERVED(fds[i]);
        } else {
            AWAIT(push(avatars[i], 0, nullptr) == TRP_NOT_FOUND);
            expired++;
        }
    }
    AWAIT(probe.sessions == CLIENTS - expired && probe.disconnects == expired);
}
