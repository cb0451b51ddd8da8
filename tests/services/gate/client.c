/* The C client against a real gate, through a relay that cuts connections with bytes in flight. */
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "client/connection.h"
#include "support/seed.h"
#include "ways.h"
#include <troupe/client.h>

static struct {
    int listening, client, node; /* The last two are -1 between connections. */
    const char *key;
    char address[32];
    bool swallows;            /* It keeps the present connection open, and passes nothing on. */
    uint64_t forwarded_count; /* Of reads that have been passed on. */
} relay;

enum direction {
    TO_NODE,
    TO_CLIENT,
};

/* A cut that follows an exact number of bytes in one direction. */
static struct {
    bool is_pending, is_reset;
    enum direction direction;
    size_t remaining_bytes;
} planned_cut;

static trp_client *client;
static trp_connection *connection;
static struct {
    uint32_t replies, notes, resumes, errors;
    trp_status close_status;
    char close_text[200];
} seen;

static void close_connections(bool is_reset)
{
    if (relay.client >= 0) {
        if (is_reset) {
            setsockopt(relay.client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                       sizeof(struct linger));
        } else { /* So that each side sees the end, even if unread input then causes a reset. */
            shutdown(relay.client, SHUT_WR);
            shutdown(relay.node, SHUT_WR);
        }
        close(relay.client);
        (is_reset ? wire_reset : wire_close)(relay.node);
    }
    relay.client = relay.node = -1;
    relay.swallows = false;
}

static void cut(void)
{
    close_connections(random() % 2);
}

/* Returns false if the connection has ended. */
static bool pass_on(int from, int to)
{
    char bytes[2000];
    ssize_t size = recv(from, bytes, 1 + random() % sizeof bytes, MSG_DONTWAIT);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    relay.forwarded_count++;
    if (planned_cut.is_pending &&
        planned_cut.direction == (to == relay.node ? TO_NODE : TO_CLIENT)) {
        if ((size_t)size > planned_cut.remaining_bytes) {
            send(to, bytes, planned_cut.remaining_bytes, MSG_NOSIGNAL);
            planned_cut.is_pending = false;
            close_connections(planned_cut.is_reset);
            return false;
        }
        planned_cut.remaining_bytes -= size;
    }
    return send(to, bytes, size, MSG_NOSIGNAL) == size;
}

static void step(void)
{
    uint64_t previous_count = relay.forwarded_count;
    trp_client_poll(client, 0);
    int newer = accept4(relay.listening, nullptr, nullptr, SOCK_CLOEXEC);
    if (newer >= 0) {
        cut();
        setsockopt(newer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        relay.client = newer;
        relay.node = wire_dial(relay.key);
    }
    if (relay.client >= 0 && !relay.swallows &&
        !(pass_on(relay.client, relay.node) && pass_on(relay.node, relay.client)))
        cut();
    if (relay.forwarded_count == previous_count)
        usleep(20);
}

#define STEP_UNTIL(condition) AWAIT_WITH(step(), condition, #condition)

static void on_login(void *, const trp_outcome *outcome, const LoggedIn *)
{
    seen.replies += outcome->status == TRP_OK;
}

static void on_echo(void *, const trp_outcome *outcome, const Echoed *reply)
{
    CHECK_OK(outcome->status);
    CHECK(outcome->tag == seen.replies && strtoul(reply->text, nullptr, 10) == seen.replies);
    CHECK_EQ(seen.notes, seen.replies++);
}

static void on_note(void *, const Note *note)
{
    CHECK_EQ(strtoul(note->text, nullptr, 10), *note->text ? ++seen.notes : 0);
}

static void on_resume(void *, const trp_outcome *)
{
    seen.resumes++;
}

static void on_error(void *, const trp_outcome *)
{
    seen.errors++;
}

static void on_close(void *, const trp_outcome *outcome)
{
    seen.close_status = outcome->status;
    snprintf(seen.close_text, sizeof seen.close_text, "%s", outcome->text);
}

static void dial(const char *host, trp_client_options options, bool resume)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    relay.listening = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    CHECK(!bind(relay.listening, (void *)&address, sizeof address) && !listen(relay.listening, 8) &&
          !getsockname(relay.listening, (void *)&address, &(socklen_t){sizeof address}));
    snprintf(relay.address, sizeof relay.address, "%s:%d", host, ntohs(address.sin_port));
    relay.client = relay.node = -1;
    relay.key = options.tls_authorities || options.tls ? "gate.tls.listen" : "gate.listen";

    trp_error error;
    options.epoll = strstr(probe.io, "epoll");
    options.timeout_ms = 100000;
    CHECK_OK(trp_client_create(&options, &client, &error));
    trp_client_on_push(client, Note, on_note);
    trp_connection_options callbacks = {
        .on_error = on_error, .on_close = on_close, .resume = resume, .on_resume = on_resume};
    CHECK_OK(trp_client_connect(client, relay.address, &callbacks, &connection, &error));
    CHECK_OK(trp_connection_call(connection, on_login, 0, &(Login){}));
}

static void log_in(trp_client_options options)
{
    dial("127.0.0.1", options, true);
    STEP_UNTIL(seen.replies == 1);
}

static void stop(void)
{
    cut();
    close(relay.listening);
    if (client)
        trp_client_destroy(client);
    client = nullptr;
    memset(&seen, 0, sizeof seen);
    wire_stop();
}

static void prepare(void)
{
    seed_random();
    relay.listening = relay.client = -1;
}

TestSuite(c_client, .init = prepare, .fini = stop, .timeout = 120);

/* The avatar fails a Count that is lost or repeated, and the callbacks check the other direction.
 */
static void converse_through_cuts(trp_client_options options)
{
    enum {
        CUTS = 15
    };
    probe_start(ALL_PORTS);
    options.max_unsent_bytes = 2 * KIB;
    log_in(options);
    uint32_t counts = 0, calls = 0;
    while (seen.resumes < CUTS) {
        char text[256];
        snprintf(text, sizeof text, "%u %s", calls + 1, wire_text(random() % 200));
        for (long i = random() % 3; i > 0; i--)
            counts += trp_connection_send(connection, &(Count){.number = counts + 1}) == TRP_OK;
        calls += trp_connection_call(connection, on_echo, calls + 1,
                                     &(Echo){.text = text, .notes = 1}) == TRP_OK;
        /* The odds are for each read, not for each step. Otherwise a slow node's handshakes
         * would all be cut, for longer than the grace time. */
        uint64_t previous_count = relay.forwarded_count;
        step();
        if (relay.forwarded_count > previous_count && random() % 25 == 0)
            cut();
        CHECK_OK(seen.close_status);
    }
    STEP_UNTIL(seen.replies == 1 + calls && probe.counted == counts);
    CHECK(seen.errors == 0 && probe.connects == 1 && probe.disconnects == 0);
    trp_connection_close(connection);
    STEP_UNTIL(probe.disconnects == 1);
}

TestOnEachIo(c_client, loses_and_repeats_nothing)
{
    converse_through_cuts((trp_client_options){});
}

TestOnEachIo(c_client, loses_and_repeats_nothing_over_tls)
{
    converse_through_cuts((trp_client_options){.tls_authorities = CERTIFICATES "first.pem"});
}

/* One step, in which the client does not back off after a failed attempt. */
static void step_without_backoff(void)
{
    CHECK_OK(seen.close_status);
    if (!connection->stream)
        client->next_attempt_ns = connection->resume->attempt_ns = 0;
    step();
}

static bool has_client_noticed_cut(void)
{
    return !connection->stream || poll(&(struct pollfd){relay.listening, POLLIN}, 1, 0) == 1;
}

/* Drops the connection with frames to replay in both directions: two calls and a Count. */
static void drop_with_frames_in_flight(void)
{
    char text[16];
    uint32_t number = seen.replies;
    snprintf(text, sizeof text, "%u", number);
    /* The node answers this call, but the client gets neither the push nor the reply. */
    CHECK_OK(trp_connection_call(connection, on_echo, number, &(Echo){.text = text, .notes = 1}));
    AWAIT_WITH((trp_client_poll(client, 0), pass_on(relay.client, relay.node), usleep(20)),
               recv(relay.node, text, 1, MSG_DONTWAIT | MSG_PEEK) == 1, "the node sends");
    close_connections(true);
    /* The node has seen neither of these. */
    snprintf(text, sizeof text, "%u", number + 1);
    CHECK_OK(trp_connection_send(connection, &(Count){.number = probe.counted + 1}));
    CHECK_OK(
        trp_connection_call(connection, on_echo, number + 1, &(Echo){.text = text, .notes = 1}));
}

/* Cuts one attempt after `*offset` bytes, the next `offset_step` bytes later, and so on, until the
 * client has resumed. Then checks what arrives. Returns false if the last attempt was too short to
 * be cut. */
static bool cut_attempts_from(size_t *offset, size_t offset_step, enum direction direction,
                              bool is_reset)
{
    uint32_t expected_replies = seen.replies + 2, previous_resumes = seen.resumes;
    drop_with_frames_in_flight();
    do {
        planned_cut = (typeof(planned_cut)){true, is_reset, direction, *offset};
        *offset += offset_step;
        AWAIT_WITH(step_without_backoff(),
                   !planned_cut.is_pending || seen.replies == expected_replies, "the attempt ends");
        AWAIT_WITH(trp_client_poll(client, 1), planned_cut.is_pending || has_client_noticed_cut(),
                   "the client notices the cut");
    } while (seen.resumes == previous_resumes);
    bool was_cut = !planned_cut.is_pending;
    planned_cut.is_pending = false;
    AWAIT_WITH(step_without_backoff(), seen.replies == expected_replies, "both calls are answered");
    CHECK_EQ(probe.counted, seen.replies / 2);
    return was_cut;
}

/* A sanitizer makes handshakes several times slower. */
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
constexpr size_t TLS_OFFSET_STEP = 11;
#else
constexpr size_t TLS_OFFSET_STEP = 1;
#endif

static void cut_resumes_at_every_byte(trp_client_options options, bool is_reset)
{
    probe_start(ALL_PORTS, "gate.resume_grace_ms=86400000");
    options.keepalive_ms = UINT32_MAX;
    log_in(options);
    size_t offset_step = options.tls_authorities ? TLS_OFFSET_STEP : 1;
    for (enum direction direction = TO_NODE; direction <= TO_CLIENT; direction++) {
        size_t offset = random() % offset_step;
        while (cut_attempts_from(&offset, offset_step, direction, is_reset))
            continue;
        CHECK(offset > sizeof(struct resume_answer));
    }
    CHECK(seen.errors == 0 && probe.connects == 1 && probe.disconnects == 0);
}

TestOnEachIo(c_client, survives_a_close_at_every_byte_of_a_resume)
{
    cut_resumes_at_every_byte((trp_client_options){}, false);
}

TestOnEachIo(c_client, survives_a_reset_at_every_byte_of_a_resume)
{
    cut_resumes_at_every_byte((trp_client_options){}, true);
}

/* These two take a handshake for each byte, so each runs on one back end. */
Test(c_client, survives_a_close_at_every_byte_of_a_resume_over_tls)
{
    probe.io = "io=epoll";
    cut_resumes_at_every_byte((trp_client_options){.tls_authorities = CERTIFICATES "first.pem"},
                              false);
}

Test(c_client, survives_a_reset_at_every_byte_of_a_resume_over_tls)
{
    cut_resumes_at_every_byte((trp_client_options){.tls_authorities = CERTIFICATES "first.pem"},
                              true);
}

/* Only the client sees the drop, so the node's grace time has not begun when the client's ends. */
Test(c_client, resumes_a_session_that_the_node_still_has_after_the_grace_time)
{
    probe_start("gate.resume_grace_ms=20");
    log_in((trp_client_options){});
    close(relay.client);
    relay.client = -1;
    AWAIT_WITH(trp_client_poll(client, 1), resume_is_away(connection->resume),
               "the client is away");
    usleep(40000);
    STEP_UNTIL(seen.resumes || seen.close_status);
    CHECK_OK(seen.close_status);
}

Test(c_client, does_not_resume_with_a_certificate_that_fails_verification)
{
    probe_start(ALL_PORTS, "gate.resume_grace_ms=100");
    log_in((trp_client_options){.tls_authorities = CERTIFICATES "first.pem"});
    /* The certificate does not name this host. */
    free(connection->resume->host);
    connection->resume->host = strdup("localhost");
    cut();
    STEP_UNTIL(seen.close_status);
    CHECK(seen.close_status == TRP_UNREACHABLE && seen.resumes == 0);
    cr_assert(strstr(seen.close_text, "hostname mismatch"), "%s", seen.close_text);
}

Test(c_client, replaces_a_connection_that_has_gone_silent)
{
    probe_start();
    log_in((trp_client_options){.keepalive_ms = 50});
    relay.swallows = true;
    CHECK_OK(trp_connection_call(connection, on_echo, 1, &(Echo){.text = "1", .notes = 1}));
    STEP_UNTIL(seen.replies == 2);
    CHECK(seen.resumes >= 1);
}

Test(c_client, hears_a_kick_and_stays_away)
{
    probe_start();
    log_in((trp_client_options){});
    CHECK_OK(trp_connection_send(connection, &(Boot){.status = 1234, .text = "out"}));
    STEP_UNTIL(seen.close_status);
    CHECK(seen.close_status == 1234 && strcmp(seen.close_text, "out") == 0 && seen.resumes == 0);
}

Test(c_client, learns_that_its_session_has_ended)
{
    probe_start();
    log_in((trp_client_options){});
    CHECK_OK(trp_connection_send(connection, &(Leave){}));
    AWAIT_WITH((trp_client_poll(client, 1), pass_on(relay.client, relay.node)), probe.disconnects,
               "the session ends");
    cut();
    STEP_UNTIL(seen.close_status);
    CHECK_EQ(seen.close_status, TRP_NOT_FOUND);
}

Test(c_client, gives_up_after_the_grace_time)
{
    probe_start("gate.resume_grace_ms=100");
    log_in((trp_client_options){});
    cut();
    shutdown(relay.listening, SHUT_RDWR);
    STEP_UNTIL(seen.close_status);
    CHECK_EQ(seen.close_status, TRP_UNREACHABLE);
}

Test(c_client, goes_on_without_where_it_is_not_offered)
{
    probe_start("gate.resume_grace_ms=0");
    log_in((trp_client_options){});
    CHECK_EQ(seen.errors, 1);
    cut();
    STEP_UNTIL(seen.close_status);
    CHECK_EQ(seen.close_status, TRP_UNREACHABLE);
}

Test(c_client, pings_when_it_has_nothing_to_say)
{
    probe_start();
    dial("127.0.0.1", (trp_client_options){.keepalive_ms = 10}, false);
    STEP_UNTIL(seen.replies == 1);
    struct wire_header header;
    AWAIT_WITH(trp_client_poll(client, 100),
               recv(relay.client, &header, sizeof header, MSG_DONTWAIT | MSG_PEEK) == sizeof header,
               "a frame comes");
    CHECK(header.opcode == WIRE_PING && header.call == 0);
}

static void check_distrusted(const char *host, trp_client_options options, const char *reason)
{
    probe_start(ALL_PORTS);
    dial(host, options, false);
    STEP_UNTIL(seen.close_status);
    cr_assert(strstr(seen.close_text, reason), "%s", seen.close_text);
    stop();
    CHECK_EQ(probe.logins, 0);
}

Test(c_client, trusts_only_a_certificate_of_its_authority_for_its_host)
{
    check_distrusted("127.0.0.1", (trp_client_options){.tls = true}, "self-signed");
    check_distrusted("127.0.0.1",
                     (trp_client_options){.tls_authorities = CERTIFICATES "second.pem"},
                     "self-signed");
    check_distrusted("localhost", (trp_client_options){.tls_authorities = CERTIFICATES "first.pem"},
                     "hostname mismatch");
}
