#include "services/admin/http.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "services/admin/observer.h"
#include "services/node/node.h"

enum {
    CONNECTIONS_MAX = 64, /* One more is closed. */
    IDLE_SECONDS = 10,
};

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const unsigned char dashboard_page[] = {
#embed "dashboard/index.html" suffix(, 0)
};
static const unsigned char dashboard_script[] = {
#embed "dashboard/dashboard.js" suffix(, 0)
};
static const unsigned char dashboard_style[] = {
#embed "dashboard/dashboard.css" suffix(, 0)
};

/* Pages. Each returns its HTTP status. */

static unsigned write_metrics(trp_node *node, FILE *out)
{
    json_t *overview = trp__observe_overview(node->observer);
    trp__metrics_write(overview, out);
    json_decref(overview);
    return MHD_HTTP_OK;
}

static unsigned write_overview(trp_node *node, FILE *out)
{
    json_t *overview = trp__observe_overview(node->observer);
    json_dumpf(overview, out, JSON_COMPACT);
    json_decref(overview);
    return MHD_HTTP_OK;
}

/* Takes `problems`. */
static unsigned write_problems(json_t *problems, FILE *out)
{
    json_t *each;
    size_t count;
    json_array_foreach(problems, count, each)
        fprintf(out, "%s\n", json_string_value(each));
    json_decref(problems);
    if (!count)
        fputs("ok\n", out);
    return count ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
}

static unsigned write_health(trp_node *node, FILE *out)
{
    return write_problems(trp__observe_liveness_problems(node), out);
}

static unsigned write_readiness(trp_node *node, FILE *out)
{
    return write_problems(trp__observe_problems(node), out);
}

static const struct page {
    const char *path, *type;
    unsigned (*write)(trp_node *node, FILE *out);
    const char *text; /* If it never changes. */
    bool needs_workers;
} pages[] = {
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .write = write_metrics,
     .needs_workers = true},
    {"/healthz", PLAIN_TEXT, .write = write_health},
    {"/readyz", PLAIN_TEXT, .write = write_readiness},
    {"/overview.json", "application/json", .write = write_overview, .needs_workers = true},
    {"/", "text/html; charset=utf-8", .text = (const char *)dashboard_page},
    {"/dashboard.js", "text/javascript; charset=utf-8", .text = (const char *)dashboard_script},
    {"/dashboard.css", "text/css; charset=utf-8", .text = (const char *)dashboard_style},
};

/* Serving */

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const char *text)
{
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY));
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'self'; img-src data:; frame-ancestors 'none'");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_page(struct MHD_Connection *connection, trp_node *node,
                                 const struct page *page)
{
    if (page->text)
        return respond(connection, MHD_HTTP_OK, page->type, page->text);
    if (page->needs_workers && !node->has_workers)
        return respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN_TEXT,
                       "the node has not started its workers\n");
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    unsigned status = page->write(node, out);
    fclose(out);
    enum MHD_Result result = respond(connection, status, page->type, text);
    free(text);
    return result;
}

/* Any web site can point a name of its own at loopback, and then read the port through a visitor's
 * browser. It cannot do that with these, nor with the name that the port is configured by. */
static bool is_own_name(const trp_node *node, const char *host)
{
    char name[ADDRESS_TEXT_BYTES];
    int length = (int)strcspn(host, ":");
    snprintf(name, sizeof name, "%.*s", length, host);
    return *host == '[' || strcasecmp(name, "localhost") == 0 ||
           inet_pton(AF_INET, name, &(struct in_addr){}) == 1 ||
           strcasecmp(host, node->plan.config.admin_listen.value) == 0;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *, const char *, size_t *, void **)
{
    trp_node *node = context;
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    if (node->admin.is_loopback && host && !is_own_name(node, host))
        return respond(connection, MHD_HTTP_FORBIDDEN, PLAIN_TEXT,
                       "on loopback, the Host must be localhost or an IP address\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN_TEXT,
                       "this port is read-only\n");
    for (size_t i = 0; i < count_of(pages); i++)
        if (strcmp(pages[i].path, path) == 0)
            return send_page(connection, node, &pages[i]);
    return respond(connection, MHD_HTTP_NOT_FOUND, PLAIN_TEXT,
                   "try /, /metrics, /healthz or /readyz\n");
}

/* Opening and closing */

static trp_status listen_once(trp_node *node, const struct config_text *address, trp_error *error)
{
    struct admin_port *port = &node->admin;
    TRP_TRY(trp__address_listen(address->value, &port->listener, port->address, error));
    port->is_loopback =
        strstr(port->address, "127.") == port->address || strstr(port->address, "[::1]");
    return TRP_OK;
}

trp_status trp__admin_bind(trp_node *node, trp_error *error)
{
    return trp__node_acquire(node, &node->plan.config.admin_listen, listen_once, error);
}

trp_status trp__admin_serve(trp_node *node, trp_error *error)
{
    struct admin_port *port = &node->admin;
    if (!*port->address)
        return TRP_OK;
    /* The server's threads inherit the mask, and must take none of the program's signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    port->server =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC,
                         0, nullptr, nullptr, answer, node, MHD_OPTION_LISTEN_SOCKET,
                         port->listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!port->server)
        return trp__fail(error, TRP_FAILED, "cannot serve the admin port at %s", port->address);
    trp__log(node->log, TRP_INFO, "the dashboard is at http://%s/", port->address);
    if (!port->is_loopback)
        trp__log(node->log, TRP_WARNING,
                 "the admin port is not on loopback, and asks nobody for a password");
    return TRP_OK;
}

void trp__admin_close(trp_node *node)
{
    struct admin_port *port = &node->admin;
    if (port->server)
        MHD_stop_daemon(port->server);
    else if (port->listener >= 0)
        close(port->listener);
    port->server = nullptr;
    port->listener = -1;
}
