/* The client: its sockets, its loop and the deadlines of its calls. */
#include <string.h>

#include "client/connection.h"
#include "io/tls.h"
#include "scheduler/base.h"

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_KEEPALIVE_MS = 10000,
    DEFAULT_MAX_CALLS = 4096,
    DEFAULT_MAX_UNSENT_BYTES = 1 << 20,
};

void trp_client_raise_descriptor_limit(void)
{
    trp__raise_descriptor_limit();
}

static trp_client_options with_defaults(const trp_client_options *given)
{
    trp_client_options options = given ? *given : (trp_client_options){};
    options.timeout_ms = options.timeout_ms ?: DEFAULT_TIMEOUT_MS;
    options.keepalive_ms = options.keepalive_ms ?: DEFAULT_KEEPALIVE_MS;
    options.max_calls = options.max_calls ?: DEFAULT_MAX_CALLS;
    options.max_unsent_bytes = options.max_unsent_bytes ?: DEFAULT_MAX_UNSENT_BYTES;
    return options;
}

trp_status trp_client_create(const trp_client_options *given, trp_client **created,
                             trp_error *error)
{
    trp_client_options options = with_defaults(given);
    struct tls *tls = nullptr;
    if (options.tls || options.tls_authorities)
        TRP_TRY(trp__tls_for_client(options.tls_authorities, &tls, error));
    struct io *io;
    trp_status status = trp__io_create(
        &(struct io_options){.kind = options.epoll ? IO_EPOLL : IO_AUTO}, &io, error);
    if (status != TRP_OK) {
        trp__tls_release(tls);
        return status;
    }

    trp_client *client = must(calloc(1, sizeof *client));
    client->options = options;
    client->io = io;
    trp__io_set_linger_extension(io, true);
    client->tls = tls;
    client->next_attempt_ns = NEVER;
    client->next_keepalive_ns = trp__io_now_ns() + ns_from_ms(options.keepalive_ms);
    list_init(&client->away);
    client->decoder = trp__codec_create();
    client->encoder = trp__codec_create();
    list_init(&client->open);
    list_init(&client->closing);
    list_init(&client->new_calls);
    list_init(&client->timed_calls);
    *created = client;
    return TRP_OK;
}

void trp__client_on_push(trp_client *client, const trp_message_type *type, trp__function function)
{
    size_t i = 0;
    while (i < client->push_handler_count && client->push_handlers[i].type->opcode != type->opcode)
        i++;
    if (i == client->push_handler_count)
        client->push_handlers = must(reallocarray(
            client->push_handlers, ++client->push_handler_count, sizeof *client->push_handlers));
    client->push_handlers[i] = (struct push_handler){.type = type, .function = function};
}

static trp_status resolve(trp_client *client, const char *address, trp_error *error)
{
    if (client->last_address && strcmp(client->last_address, address) == 0)
        return TRP_OK;
    TRP_TRY(trp__address_resolve(address, &client->last_endpoint, error));
    free(client->last_address);
    free(client->last_host);
    client->last_address = must(strdup(address));
    client->last_host = trp__address_host(address);
    return TRP_OK;
}

trp_status trp_client_connect(trp_client *client, const char *address,
                              const trp_connection_options *options, trp_connection **connection,
                              trp_error *error)
{
    if (client->destroying)
        return trp__fail(error, TRP_SHUTTING_DOWN, "the client is being destroyed");
    int fd;
    TRP_TRY(resolve(client, address, error));
    TRP_TRY(trp__endpoint_connect(&client->last_endpoint, &fd, error));
    *connection = trp__connection_open(client, fd, options);
    return TRP_OK;
}

static void start_deadlines(trp_client *client, uint64_t now_ns)
{
    uint64_t deadline_ns = now_ns + ns_from_ms(client->options.timeout_ms);
    LIST_EACH(each, &client->new_calls)
        container_of(each, struct call, by_deadline)->deadline_ns = deadline_ns;
    list_splice(&client->timed_calls, &client->new_calls);
}

static struct call *oldest_call(const trp_client *client)
{
    if (list_empty(&client->timed_calls))
        return nullptr;
    return container_of(client->timed_calls.next, struct call, by_deadline);
}

static uint64_t time_to_wait_ns(const trp_client *client, uint64_t now_ns, uint64_t limit_ns)
{
    const struct call *oldest = oldest_call(client);
    uint64_t due_ns = MIN(client->next_attempt_ns, client->next_keepalive_ns);
    if (oldest)
        due_ns = MIN(due_ns, oldest->deadline_ns);
    if (!list_empty(&client->closing) || due_ns <= now_ns)
        return 0;
    return MIN(due_ns - now_ns, limit_ns);
}

static void keep_alive(trp_client *client, uint64_t now_ns)
{
    client->next_keepalive_ns = now_ns + ns_from_ms(client->options.keepalive_ms);
    LIST_EACH(each, &client->open)
        trp__connection_keep_alive(container_of(each, trp_connection, member));
}

static void expire_calls(trp_client *client, uint64_t now_ns)
{
    struct call *call;
    while ((call = oldest_call(client)) && call->deadline_ns <= now_ns)
        trp__call_fail(call, TRP_TIMED_OUT, "no answer in time");
}

/* A connection that is closed meanwhile waits for the next poll, so this ends. */
static void finish_closing(trp_client *client)
{
    struct link closing;
    list_init(&closing);
    list_splice(&closing, &client->closing);
    while (!list_empty(&closing))
        trp__connection_finish(container_of(list_pop(&closing), trp_connection, member));
}

void trp_client_poll(trp_client *client, uint32_t timeout_ms)
{
    struct poller *poller = trp__io_poller(client->io);
    uint64_t now_ns = trp__io_now_ns();
    start_deadlines(client, now_ns);
    poller->poll(poller, time_to_wait_ns(client, now_ns, ns_from_ms(timeout_ms)));
    now_ns = trp__io_now_ns();
    if (now_ns >= client->next_keepalive_ns)
        keep_alive(client, now_ns);
    if (now_ns >= client->next_attempt_ns)
        trp__resume_make_attempts(client, now_ns);
    finish_closing(client);
    expire_calls(client, now_ns);
}

void trp_client_destroy(trp_client *client)
{
    client->destroying = true;
    trp__io_set_linger_extension(client->io, false);
    LIST_EACH(each, &client->open)
        trp_connection_close(container_of(each, trp_connection, member));
    finish_closing(client);

    struct poller *poller = trp__io_poller(client->io);
    while (trp__io_stream_count(client->io) > 0)
        poller->poll(poller, WAIT_FOREVER);
    trp__io_destroy(client->io);
    trp__codec_destroy(client->decoder);
    trp__codec_destroy(client->encoder);
    free(client->body);
    free(client->push_handlers);
    free(client->last_address);
    free(client->last_host);
    trp__tls_release(client->tls);
    free(client);
}
