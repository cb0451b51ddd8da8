/* PostgreSQL behind a proxy that ends TLS, and sends records larger than the server's own. */
#include <netinet/in.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/un.h>
#include <unistd.h>

#include "backend.h"

BACKEND_SUITE(tls_proxy);

enum {
    SSL_REQUEST_BYTES = 8,
    MAX_RESPONSE_BYTES = 1 << 20,
    LOAD_COUNT = 3,
};

static int connect_to_server(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/.s.PGSQL.5432",
             getenv("TROUPE_TEST_POSTGRES"));
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(server >= 0 && connect(server, (struct sockaddr *)&address, sizeof address) == 0);
    return server;
}

static bool ends_with_ready_for_query(const char *bytes, size_t size)
{
    return size >= 6 && memcmp(bytes + size - 6, "Z\0\0\0\5", 5) == 0;
}

/* Each response is written at once, so all of its records but the last have 16 KiB. */
static void relay_until_closed(SSL *client, int server)
{
    static char request[SSL3_RT_MAX_PLAIN_LENGTH], response[MAX_RESPONSE_BYTES];
    struct pollfd sockets[] = {{SSL_get_fd(client), POLLIN, 0}, {server, POLLIN, 0}};
    for (size_t response_size = 0; poll(sockets, 2, -1) > 0;) {
        ssize_t size = sockets[0].revents ? SSL_read(client, request, sizeof request)
                                          : read(server, response + response_size,
                                                 sizeof response - response_size);
        if (size <= 0)
            return;
        if (sockets[0].revents) {
            CHECK_EQ(write(server, request, size), size);
        } else if (ends_with_ready_for_query(response, response_size += size)) {
            CHECK_EQ(SSL_write(client, response, (int)response_size), response_size);
            response_size = 0;
        }
    }
}

static void *serve_one_client(void *listener)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    CHECK(SSL_CTX_use_certificate_chain_file(context, CERTIFICATES "first.pem") == 1 &&
          SSL_CTX_use_PrivateKey_file(context, CERTIFICATES "first.key", SSL_FILETYPE_PEM) == 1);
    int socket = accept4(*(int *)listener, nullptr, nullptr, SOCK_CLOEXEC);
    char request[SSL_REQUEST_BYTES];
    CHECK(recv(socket, request, sizeof request, MSG_WAITALL) == sizeof request &&
          write(socket, "S", 1) == 1);
    SSL *client = SSL_new(context);
    CHECK(SSL_set_fd(client, socket) == 1 && SSL_accept(client) == 1);
    int server = connect_to_server();
    relay_until_closed(client, server);
    SSL_free(client);
    SSL_CTX_free(context);
    close(server);
    close(socket);
    return nullptr;
}

static void load_rows(struct database *database, int row_bytes)
{
    sql("UPDATE troupe_entities SET data = repeat('x', %d)::bytea", row_bytes);
    struct query queries[LOAD_COUNT];
    for (int i = 0; i < LOAD_COUNT; i++) {
        queries[i] = (struct query){.statement = SQL_PEEK, .id = 7};
        database->send(database, &queries[i]);
    }
    trp_error error;
    if (database->settle(database, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
    for (int i = 0; i < LOAD_COUNT; i++) {
        CHECK_EQ(queries[i].data.size, row_bytes);
        free(queries[i].data.data);
    }
}

/* With some of these sizes, the last record is larger than the free space in libpq's buffer. */
Test(tls_proxy, no_load_waits_for_bytes_that_openssl_holds)
{
    if (!on_postgres())
        cr_skip_test("SQLite has no server");
    database_install_fixture(2);
    signal(SIGPIPE, SIG_IGN);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
          listen(listener, 1) == 0 &&
          getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    pthread_t proxy;
    CHECK_EQ(pthread_create(&proxy, nullptr, serve_one_client, &listener), 0);

    char url[128];
    snprintf(url, sizeof url,
             "postgresql://%s@127.0.0.1:%u/postgres?sslmode=require&gssencmode=disable",
             database_get_role(), ntohs(address.sin_port));
    struct database *database = backend_open(url);
    for (int row_bytes = 8000; row_bytes < 24000; row_bytes += 400)
        load_rows(database, row_bytes);
    database->close(database);
    CHECK_EQ(pthread_join(proxy, nullptr), 0);
    close(listener);
}
