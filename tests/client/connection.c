#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server.h"
#include "shop.troupe.h"

TestSuite(connection, .timeout = 120, .fini = server_stop);

enum {
    ORDER = 100,
    RECEIPT = 101,
    REMARK = 102
};

/* Every callback adds a line, so a test sees what ran, how often and in what order. */
static char heard[8192];
#define NOTE(...) snprintf(heard + strlen(heard), sizeof heard - strlen(heard), __VA_ARGS__)

static void expect(const char *lines)
{
    CLIENT_UNTIL(strlen(heard) >= strlen(lines));
    cr_assert_str_eq(heard, lines);
    heard[0] = '\0';
}

static void on_receipt(void *context, const trp_outcome *outcome, const Shop__Receipt *receipt)
{
    cr_assert(context == heard && !receipt == (outcome->status != TRP_OK));
    if (receipt)
        NOTE("receipt %d: %u\n", (int)outcome->tag, receipt->count);
    else
        NOTE("call %d: %d %s\n", (int)outcome->tag, outcome->status, outcome->text);
}

static void on_pong(void *context, const trp_outcome *outcome)
{
    cr_assert_eq(context, heard);
    NOTE("ping %d: %d\n", (int)outcome->tag, outcome->status);
}

static void on_remark(void *context, const Shop__Remark *remark)
{
    cr_assert_eq(context, heard);
    NOTE("remark: %s\n", remark->text);
}

static void on_error(void *context, const trp_outcome *outcome)
{
    cr_assert_eq(context, heard);
    NOTE("error: %d %s\n", outcome->status, outcome->text);
}

static void on_close(void *context, const trp_outcome *outcome)
{
    cr_assert_eq(context, heard);
    NOTE("close: %d %s\n", outcome->status, outcome->text);
}

static const trp_connection_options noting = {
    .context = heard, .on_error = on_error, .on_close = on_close};

static void start(trp_client_options options)
{
    server_start(options, noting);
    trp_client_on_push(client, Shop__Remark, on_remark);
}

static trp_status try_order(uint64_t tag)
{
    return trp_connection_call(connection, on_receipt, tag, &(Shop__Order){});
}

/* Returns the call's number. */
static uint32_t order(uint64_t tag)
{
    cr_assert_eq(try_order(tag), TRP_OK);
    return server_read().call;
}

TestOnBoth(connection, bare_literals_are_encoded)
{
    start((trp_client_options){});
    cr_assert_eq(
        trp_connection_call(connection, on_receipt, 1,
                            &(Shop__Order){.count = 7, .item = &(Shop__Item){.name = "x"}}),
        TRP_OK);
    struct frame frame = server_read();
    cr_assert(frame.opcode == ORDER && frame.status == 0 && frame.call != 0 &&
              frame.body_size == 7);
    cr_assert_arr_eq(frame.body, "\x08\x07\x12\x03\x0a\x01x", 7);

    cr_assert_eq(trp_connection_send(connection, &(Shop__Remark){}), TRP_OK);
    frame = server_read();
    cr_assert(frame.opcode == REMARK && frame.call == 0 && frame.body_size == 0);
}

TestOnBoth(connection, each_answer_finds_its_own_call_once)
{
    start((trp_client_options){});
    uint32_t first = order(1), second = order(2), third = order(3);
    server_write(RECEIPT, 0, third, "\x08\x1e");
    server_write(RECEIPT, 0, third, "\x08\x1f");
    server_write(RECEIPT, 0, first + 1024, "\x08\x01");
    server_write(FRAME_OPCODE_ERROR, 1001, first, "sold out");
    server_write(RECEIPT, 0, second, "");
    expect("receipt 3: 30\ncall 1: 1001 sold out\nreceipt 2: 0\n");
}

TestOnBoth(connection, an_answer_that_is_no_reply_fails_only_its_call)
{
    start((trp_client_options){});
    server_write(REMARK, 0, order(1), "");
    server_write(RECEIPT, 0, order(2), "\x08");
    server_write(FRAME_OPCODE_ERROR, 0, order(3), "no status");
    server_write(RECEIPT, 0, order(4), "");
    expect("call 1: 2 the answer is not the call's reply\n"
           "call 2: 2 the answer is not the call's reply\n"
           "call 3: 2 no status\nreceipt 4: 0\n");
}

TestOnBoth(connection, a_ping_is_answered_by_a_pong)
{
    start((trp_client_options){});
    for (int answer = FRAME_OPCODE_PING; answer <= FRAME_OPCODE_PONG; answer++) {
        cr_assert_eq(trp_connection_ping(connection, on_pong, answer), TRP_OK);
        struct frame ping = server_read();
        cr_assert_eq(ping.opcode, FRAME_OPCODE_PING);
        server_write(answer, 0, ping.call, "");
    }
    expect("ping 1: 2\nping 2: 0\n");
}

TestOnBoth(connection, a_deadline_ends_the_wait_and_the_late_reply_is_dropped)
{
    start((trp_client_options){.timeout_ms = 20});
    uint64_t start_ns = trp__io_now_ns();
    uint32_t call = order(1);
    while (!heard[0])
        trp_client_poll(client, UINT32_MAX);
    cr_assert_geq(trp__io_now_ns() - start_ns, 20000000);
    server_write(RECEIPT, 0, call, "");
    server_write(REMARK, 0, 0, "");
    expect("call 1: 5 no answer in time\nremark: \n");
}

TestOnBoth(connection, pushes_and_errors_leave_it_open)
{
    start((trp_client_options){});
    server_write(999, 0, 0, "unknown");
    server_write(REMARK, 0, 0, "\x0a\x01\xff");
    server_write(FRAME_OPCODE_ERROR, TRP_DENIED, 0, "not yet");
    server_write(REMARK, 0, 0, "\x0a\x02hi");
    shutdown(server_fd, SHUT_WR);
    expect("error: 2 a pushed message does not decode\nerror: 3 not yet\nremark: hi\n"
           "close: 10 closed by the server\n");
}

TestOnBoth(connection, frames_split_at_every_byte_read_the_same)
{
    static const char frame[] = "\x0c\0\0\0\x66\0\0\0\0\0\0\0\x0a\x02hi";
    start((trp_client_options){});
    for (size_t i = 0; i < 2 * (sizeof frame - 1); i++) {
        server_write_bytes(&frame[i % (sizeof frame - 1)], 1);
        trp_client_poll(client, 1);
    }
    expect("remark: hi\nremark: hi\n");
}

TestOnBoth(connection, the_last_error_is_the_reason_for_the_close)
{
    start((trp_client_options){});
    order(1);
    server_write(FRAME_OPCODE_ERROR, TRP_REPLACED, 0, "bye");
    shutdown(server_fd, SHUT_WR);
    expect("error: 8 bye\ncall 1: 8 bye\nclose: 8 bye\n");
}

TestOnBoth(connection, a_long_error_text_is_cut)
{
    char text[2000] = "", line[1100];
    memset(text, 'x', sizeof text - 1);
    start((trp_client_options){});
    server_write(FRAME_OPCODE_ERROR, TRP_FAILED, 0, text);
    snprintf(line, sizeof line, "error: 13 %.1023s\n", text);
    expect(line);
}

TestOnBoth(connection, an_impossible_length_closes_it)
{
    start((trp_client_options){});
    server_write_bytes("\xff\xff\xff\xff", 4);
    expect("close: 7 the server sent a frame of impossible length\n");
}

TestOnBoth(connection, a_missing_server_ends_its_calls)
{
    trp_error error;
    start((trp_client_options){});
    cr_assert_eq(trp_client_connect(client, "nonsense", &noting, &connection, &error),
                 TRP_INVALID_ARGUMENT);
    close(rig.listening_fd);
    cr_assert_eq(trp_client_connect(client, rig.address, &noting, &connection, &error), TRP_OK);
    cr_assert_eq(try_order(1), TRP_OK);
    expect("call 1: 10 Connection refused\nclose: 10 Connection refused\n");
}

static void echo_and_close(void *context, const Shop__Remark *remark)
{
    cr_assert_eq(trp_connection_send(connection, &(Shop__Remark){.text = "a longer text"}), TRP_OK);
    on_remark(context, remark);
    trp_connection_close(connection);
    trp_connection_close(connection);
    cr_assert_eq(try_order(2), TRP_UNREACHABLE);
}

TestOnBoth(connection, a_close_in_a_callback_delivers_output_and_stops_input)
{
    start((trp_client_options){});
    trp_client_on_push(client, Shop__Remark, echo_and_close);
    order(1);
    server_write(REMARK, 0, 0, "\x0a\x03one");
    server_write(REMARK, 0, 0, "\x0a\x03two");
    expect("remark: one\ncall 1: 14 closed by the client\nclose: 14 closed by the client\n");
    cr_assert_eq(server_read().opcode, REMARK);
    CLIENT_UNTIL(peer_at_end(server_fd));
}

static void reconnect(void *context, const trp_outcome *outcome)
{
    trp_error error;
    on_close(context, outcome);
    NOTE("connect: %d\n", trp_client_connect(client, rig.address, nullptr, &connection, &error));
}

TestOnBoth(connection, destroying_the_client_ends_calls_and_delivers_output)
{
    server_start((trp_client_options){},
                 (trp_connection_options){.context = heard, .on_close = reconnect});
    cr_assert_eq(try_order(1), TRP_OK);
    shutdown(server_fd, SHUT_WR);
    trp_client_destroy(client);
    client = nullptr;
    expect("call 1: 14 closed by the client\nclose: 14 closed by the client\nconnect: 9\n");
    uint8_t bytes[64];
    size_t size = 0;
    while (!peer_at_end(server_fd))
        size += peer_receive(server_fd, bytes, sizeof bytes);
    cr_assert_eq(size, FRAME_LENGTH_BYTES + FRAME_HEADER_BYTES);
}

TestOnBoth(connection, open_calls_are_bounded)
{
    start((trp_client_options){.max_calls = 2});
    uint32_t first = order(1);
    order(2);
    cr_assert_eq(try_order(3), TRP_OVERLOADED);
    cr_assert_eq(trp_connection_ping(connection, on_pong, 3), TRP_OVERLOADED);
    server_write(RECEIPT, 0, first, "");
    expect("receipt 1: 0\n");
    cr_assert_eq(try_order(4), TRP_OK);
}

TestOnBoth(connection, output_is_bounded_and_what_was_accepted_arrives)
{
    enum {
        FRAME_BYTES = 16,
        LIMIT = 10 * FRAME_BYTES
    };
    const Shop__Remark remark = {.text = "hi"};
    start((trp_client_options){.max_unsent_bytes = LIMIT});
    for (int i = 0; i < LIMIT / FRAME_BYTES; i++)
        cr_assert_eq(trp_connection_send(connection, &remark), TRP_OK);
    cr_assert_eq(trp_connection_send(connection, &remark), TRP_OVERLOADED);
    cr_assert_eq(try_order(1), TRP_OVERLOADED);

    for (int i = 0; i < LIMIT / FRAME_BYTES; i++)
        cr_assert_eq(server_read().opcode, REMARK);
    CLIENT_UNTIL(try_order(2) == TRP_OK);
    cr_assert_eq(server_read().opcode, ORDER);
}

Test(connection, a_message_that_is_too_large_opens_no_call)
{
    start((trp_client_options){});
    Shop__Order huge = {.wrapping = {TRP_MAX_MESSAGE_BYTES, calloc(1, TRP_MAX_MESSAGE_BYTES)}};
    cr_assert_eq(trp_connection_send(connection, &huge), TRP_TOO_LARGE);
    cr_assert_eq(trp_connection_call(connection, on_receipt, 1, &huge), TRP_TOO_LARGE);
    free(huge.wrapping.data);
    trp_connection_close(connection);
    expect("close: 14 closed by the client\n");
}
