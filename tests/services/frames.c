/* What the gate makes of a client's bytes. */
#include <string.h>

#include "services/probe.h"

TestSuite(frames, .fini = wire_stop, .timeout = 120);

enum {
    DEFAULT_LIMIT = 65536,
    UNUSED_OPCODE = 999,
};

TestOnEachIo(frames, ping_is_answered_before_login)
{
    probe_start();
    int fd = wire_connect();
    wire_send_bytes(fd, "\x0b\0\0\0\x01\0\0\0\x01\x02\x03\xff\0\xfe!", 15);
    struct wire_frame pong = EXPECT_FRAME(fd, WIRE_PONG, 0, 0xff030201);
    CHECK(pong.size == 3 && memcmp(pong.body, "\0\xfe!", 3) == 0);
}

static void check_limit(uint32_t limit)
{
    int bystander = probe_login(nullptr);
    const char *body = wire_text(limit - WIRE_HEADER_BYTES);
    wire_send_frame(bystander, WIRE_PING, 5, body, strlen(body));
    cr_assert_str_eq((const char *)EXPECT_FRAME(bystander, WIRE_PONG, 0, 5).body, body);

    const uint32_t lengths[] = {0, 7, limit + 1, UINT32_MAX};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        int fd = wire_connect();
        wire_send_bytes(fd, &lengths[i], sizeof *lengths); /* The length alone is enough. */
        EXPECT_CLOSE(fd, lengths[i] > limit ? TRP_TOO_LARGE : TRP_BAD_MESSAGE);
    }
    EXPECT_SERVED(bystander);
    AWAIT(probe.sessions == 1);
}

TestOnEachIo(frames, length_out_of_range_closes_only_that_client)
{
    probe_start();
    check_limit(DEFAULT_LIMIT);
}

Test(frames, limit_can_be_configured)
{
    probe_start("gate.max_frame_bytes=100000");
    check_limit(100000);
}

TestOnEachIo(frames, reason_outlives_unread_input_and_follows_earlier_answers)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_gather();
    wire_send(fd, 2, &(Echo){});
    wire_send_frame(fd, WIRE_PING, 3, wire_text(DEFAULT_LIMIT * 2), DEFAULT_LIMIT * 2);
    wire_flush(fd, SIZE_MAX);
    EXPECT(fd, 2, Echoed);
    EXPECT_CLOSE(fd, TRP_TOO_LARGE);
}

static void check_refused(int fd, uint16_t opcode, const void *body, size_t size, trp_status status)
{
    for (uint32_t call = 0; call < 2; call++) {
        wire_send_frame(fd, opcode, call, body, size);
        cr_assert_str_eq((const char *)EXPECT_ERROR(fd, call, status).body,
                         trp_status_text(status));
    }
}

Test(frames, only_opcodes_for_clients_are_taken)
{
    probe_start();
    int fd = probe_login(nullptr);
    check_refused(fd, UNUSED_OPCODE, "", 0, TRP_UNKNOWN_OPCODE);
    check_refused(fd, UINT16_MAX, "", 0, TRP_UNKNOWN_OPCODE);
    const uint16_t denied[] = {WIRE_ERROR, WIRE_PONG, Create__type.opcode, Echoed__type.opcode,
                               Note__type.opcode};
    for (size_t i = 0; i < sizeof denied / sizeof *denied; i++)
        check_refused(fd, denied[i], "", 0, TRP_DENIED);

    for (int opcode = WIRE_PONG; opcode < TRP_FIRST_USER_OPCODE; opcode++) {
        struct wire_frame answer;
        wire_send_frame(fd, opcode, 0, "", 0);
        CHECK(wire_read(fd, &answer));
        CHECK(answer.header.status == TRP_UNKNOWN_OPCODE || answer.header.status == TRP_DENIED);
    }
    EXPECT_SERVED(fd);
}

Test(frames, messages_for_an_actor_are_denied_before_login)
{
    probe_start();
    int fd = wire_connect();
    check_refused(fd, Echo__type.opcode, "", 0, TRP_DENIED);
    check_refused(fd, Count__type.opcode, "", 0, TRP_DENIED);
    PING(fd);
}

Test(frames, malformed_bodies_are_bad_messages)
{
    static const char *const bodies[] = {
        "\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", /* An overlong varint. */
        "\x18\x80",                                         /* Cut off: a varint, */
        "\x0a\x05xy",                                       /* a string, */
        "\x12\x02\x0a\x7f",                                 /* and an inner one. */
        "\x0a\xff\xff\xff\xff\x0f",                         /* A length of 4 GiB. */
        "\x0a\x02\xc3(",                                    /* Invalid UTF-8. */
    };
    probe_start();
    int fd = probe_login(nullptr);
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        check_refused(fd, Echo__type.opcode, bodies[i], strlen(bodies[i]), TRP_BAD_MESSAGE);
    check_refused(fd, Echo__type.opcode, "\x0a\x03x\0y", 5, TRP_BAD_MESSAGE);
    EXPECT_SERVED(fd);
}

/* An Echo within an Echo, and so on, with every length in three bytes. */
static void send_nested(int fd, size_t levels)
{
    static uint8_t body[DEFAULT_LIMIT];
    for (size_t i = 0; i < levels; i++) {
        size_t rest = (levels - i - 1) * 4;
        memcpy(body + i * 4, (uint8_t[]){0x12, rest | 0x80, rest >> 7 | 0x80, rest >> 14}, 4);
    }
    wire_send_frame(fd, Echo__type.opcode, 1, body, levels * 4);
}

Test(frames, nesting_is_bounded)
{
    probe_start();
    int fd = probe_login(nullptr);
    send_nested(fd, 10000);
    EXPECT_ERROR(fd, 1, TRP_BAD_MESSAGE);
    send_nested(fd, 10);
    EXPECT(fd, 1, Echoed);
}

static void converse_in_pieces(uint32_t calls, size_t piece_bytes)
{
    int fd = wire_connect();
    wire_gather();
    wire_send(fd, UINT32_MAX, &(Login){});
    for (uint32_t i = 1; i <= calls; i++) {
        wire_send(fd, 0, &(Count){.number = i});
        wire_send(fd, i, &(Echo){.text = wire_text(i % 40)});
    }
    wire_flush(fd, piece_bytes);
    EXPECT(fd, UINT32_MAX, LoggedIn);
    for (uint32_t i = 1; i <= calls; i++)
        cr_assert_str_eq(EXPECT(fd, i, Echoed)->text, wire_text(i % 40));
    CHECK_EQ(probe.counted, calls);
}

TestOnEachIo(frames, may_be_split_at_every_byte)
{
    probe_start();
    converse_in_pieces(5, 1);
}

TestOnEachIo(frames, hundreds_may_share_a_packet_with_the_login)
{
    probe_start();
    converse_in_pieces(500, SIZE_MAX);
}

Test(frames, pushes_come_before_the_answer)
{
    probe_start();
    for (int worker = 0; worker < 2; worker++) {
        int fd = probe_login(nullptr);
        wire_send(fd, 1, &(Echo){.notes = 1000});
        wire_send(fd, 2, &(Echo){.notes = 1, .status = 65535});
        for (uint32_t i = 0; i < 1000; i++)
            CHECK_EQ(EXPECT(fd, 0, Note)->number, i);
        EXPECT(fd, 1, Echoed);
        EXPECT(fd, 0, Note);
        EXPECT_ERROR(fd, 2, 65535);
    }
}

Test(frames, one_way_messages_are_answered_only_when_they_fail)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Count){.number = 1});
    wire_send(fd, 0, &(Echo){});
    EXPECT_SERVED(fd);

    wire_send(fd, 0, &(Count){.number = 7});
    EXPECT_ERROR(fd, 0, TRP_INVALID_ARGUMENT);
    wire_send(fd, 0, &(Echo){.status = TRP_APPLICATION});
    EXPECT_ERROR(fd, 0, TRP_APPLICATION);
    wire_send(fd, 0, &(Unhandled){});
    EXPECT_ERROR(fd, 0, TRP_NOT_FOUND);
    EXPECT_SERVED(fd);
}

Test(frames, one_way_message_cannot_be_called)
{
    probe_start();
    int stranger = wire_connect(), player = probe_login(nullptr);
    wire_send(stranger, 4, &(Leave){});
    EXPECT_ERROR(stranger, 4, TRP_INVALID_ARGUMENT);
    PING(stranger);
    wire_send(player, 4, &(Count){.number = 1});
    EXPECT_ERROR(player, 4, TRP_INVALID_ARGUMENT);
    EXPECT_SERVED(player);
    CHECK_EQ(probe.counted, 0);
}
