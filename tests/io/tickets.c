/* Session tickets, between OpenSSL's client and a server's layers, with no socket. */
#include <criterion/criterion.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "io/layers.h"
#include "io/tls.h"

static _Atomic uint64_t current_ns;
static struct tls *server;
static SSL_CTX *client_context;

static uint64_t read_test_clock(const struct clock *)
{
    return current_ns;
}

static void create_contexts(void)
{
    static const struct clock clock = {read_test_clock};
    cr_assert_eq(trp__tls_for_server(CERTIFICATES "first.pem", CERTIFICATES "first.key", &server,
                                     &(trp_error){}),
                 TRP_OK);
    trp__tls_set_clock(server, &clock);
    client_context = SSL_CTX_new(TLS_client_method());
}

static void free_contexts(void)
{
    SSL_CTX_free(client_context);
    trp__tls_release(server);
}

TestSuite(tickets, .init = create_contexts, .fini = free_contexts, .timeout = 120);

static void exchange_records(SSL *client, struct layers *layers)
{
    uint8_t bytes[4096];
    struct buffer payload = {}, wire = {};
    SSL_read(client, bytes, sizeof bytes);
    for (int size; (size = BIO_read(SSL_get_wbio(client), bytes, sizeof bytes)) > 0;)
        trp__layers_read(layers, bytes, size, &payload);
    trp__layers_write(layers, &payload, false, &wire);
    if (buffer_size(&wire) > 0)
        BIO_write(SSL_get_rbio(client), buffer_bytes(&wire), (int)buffer_size(&wire));
    trp__buffer_clear(&wire);
}

/* Makes a connection that offers `*session`, if it is not null, and replaces that with the new one.
 * Returns whether the server has accepted the ticket. */
static bool connect_with_ticket(SSL_SESSION **session)
{
    SSL *client = SSL_new(client_context);
    SSL_set_bio(client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_session(client, *session);
    SSL_set_connect_state(client);
    struct layers *layers = trp__layers_create(&(struct layer_options){.tls = server});
    for (int flight = 0; flight < 4; flight++)
        exchange_records(client, layers);
    if (!SSL_is_init_finished(client))
        abort();
    bool was_resumed = SSL_session_reused(client);
    SSL_shutdown(client); /* Or else OpenSSL discards the session. */
    SSL_SESSION_free(*session);
    *session = SSL_get1_session(client);
    SSL_free(client);
    trp__layers_free(layers);
    return was_resumed;
}

static void check_rotation(int version)
{
    SSL_CTX_set_max_proto_version(client_context, version);
    SSL_SESSION *renewed = nullptr, *expired = nullptr, *unused = nullptr;
    cr_assert_not(connect_with_ticket(&expired));
    current_ns += TLS_TICKET_PERIOD_NS - 1;
    cr_assert_not(connect_with_ticket(&renewed));
    cr_assert(connect_with_ticket(&renewed));

    current_ns += TLS_TICKET_PERIOD_NS;
    cr_assert(connect_with_ticket(&renewed), "a ticket outlives one rotation");
    current_ns += 1;
    cr_assert_not(connect_with_ticket(&expired), "a key lasts two periods");
    cr_assert(connect_with_ticket(&renewed), "a renewed ticket has the new key");

    cr_assert_not(connect_with_ticket(&unused));
    current_ns += 2 * TLS_TICKET_PERIOD_NS;
    cr_assert_not(connect_with_ticket(&unused), "a key expires on an idle server too");
    SSL_SESSION_free(renewed);
    SSL_SESSION_free(expired);
    SSL_SESSION_free(unused);
}

Test(tickets, keys_rotate_in_tls_1_3)
{
    check_rotation(TLS1_3_VERSION);
}

Test(tickets, keys_rotate_in_tls_1_2)
{
    check_rotation(TLS1_2_VERSION);
}

enum {
    THREAD_COUNT = 3,
    ROTATION_COUNT = 20,
};

static pthread_barrier_t barrier;
static atomic_int resumed_count;

static void *connect_in_each_period(void *)
{
    SSL_SESSION *session = nullptr;
    for (int i = 0; i <= ROTATION_COUNT; i++) {
        resumed_count += connect_with_ticket(&session);
        if (pthread_barrier_wait(&barrier))
            current_ns += TLS_TICKET_PERIOD_NS;
        pthread_barrier_wait(&barrier);
    }
    SSL_SESSION_free(session);
    return nullptr;
}

Test(tickets, threads_that_race_to_rotate_lose_no_ticket)
{
    pthread_t threads[THREAD_COUNT];
    pthread_barrier_init(&barrier, nullptr, THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++)
        cr_assert_eq(pthread_create(&threads[i], nullptr, connect_in_each_period, nullptr), 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    cr_assert_eq(resumed_count, THREAD_COUNT * ROTATION_COUNT);
}
