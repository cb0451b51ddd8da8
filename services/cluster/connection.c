/* The life of a socket on the cluster's thread: its frames, its limits and its end. */
#include <ctype.h>
#include <stdio.h>

#include "services/cluster/links.h"

enum {
    SPARE_STRANGERS = 128, /* Beyond what the cluster's own nodes may need at once. */
    MAX_STRANGERS_FRAME_BYTES = FRAME_HEADER_BYTES + REASON_BYTES,
    MAX_HELLO_BYTES = 16 << 20,
    TLS_HANDSHAKE_RECORD = 22, /* The first byte from a TLS client. */
};

#define CHECK_THE_KEYS "both nodes need the same cluster.secret and cluster.encrypt"

/* Ending */

static void retire(struct connection *connection)
{
    connection->cluster->stranger_count -= connection->is_stranger;
    connection->state = CLOSED;
    list_remove(&connection->link);
    list_append(&connection->cluster->closed, &connection->link);
}

/* After its stream has been given up. `reason` is null if there is nothing to report. */
static void finish(struct connection *connection, trp_log_level level, const char *reason)
{
    struct cluster *cluster = connection->cluster;
    struct member *member = connection->member;
    enum connection_state state = connection->state;
    retire(connection);
    if (state == STANDING && cluster->leaving) {
        member->control = nullptr;
    } else if (state == STANDING) {
        trp__member_end_contact(member, level, reason ?: "a newer link has replaced it");
    } else if (state == BECOMING_LANE) {
        trp__bond_fail(connection->bond, "a lane could not be taken over");
    } else if (connection->dialled) {
        trp__member_missed(member, level, reason);
    } else if (reason && !cluster->leaving) {
        char subject[REASON_BYTES];
        snprintf(subject, sizeof subject, "refused a link from %s", connection->peer);
        trp__cluster_complain(
            cluster, connection->is_stranger ? &cluster->about_strangers : &cluster->about_members,
            level, subject, reason);
    }
}

void trp__connection_close(struct connection *connection, enum farewell farewell,
                           const char *format, ...)
{
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    trp__frame_send(connection->stream, &(struct frame){.opcode = LINK_FAREWELL,
                                                        .status = (uint16_t)farewell,
                                                        .body = (uint8_t *)reason,
                                                        .body_size = (uint32_t)strlen(reason)});
    trp__stream_close(connection->stream);
    finish(connection, TRP_WARNING, farewell == FAREWELL_FAULT ? reason : nullptr);
}

/* For one that is not listening, so that its descriptor does not linger. */
static void drop(struct connection *connection, trp_log_level level, const char *reason)
{
    trp__stream_abort(connection->stream);
    finish(connection, level, reason);
}

void trp__connections_close_with(struct member *member, const char *reason)
{
    LIST_EACH(each, &member->cluster->strangers)
        if (container_of(each, struct connection, link)->member == member)
            drop(container_of(each, struct connection, link), TRP_DEBUG, nullptr);
    LIST_EACH(each, &member->cluster->connections) {
        struct connection *connection = container_of(each, struct connection, link);
        if (connection->member == member)
            drop(connection, TRP_INFO, connection->state == STANDING ? reason : nullptr);
    }
}

void trp__connections_close_all(struct cluster *cluster)
{
    LIST_EACH(each, &cluster->strangers)
        drop(container_of(each, struct connection, link), TRP_DEBUG, nullptr);
    LIST_EACH(each, &cluster->connections) {
        struct connection *connection = container_of(each, struct connection, link);
        if (connection->state == STANDING)
            trp__connection_close(connection, FAREWELL_STOPPING, "it is stopping");
        else
            drop(connection, TRP_DEBUG, nullptr);
    }
}

void trp__connections_free_closed(struct cluster *cluster)
{
    LIST_EACH(each, &cluster->closed) {
        struct connection *connection = container_of(each, struct connection, link);
        bond_release(connection->bond);
        free(connection);
    }
    list_init(&cluster->closed);
}

/* Reading */

/* Its text may be anybody's. */
static void read_farewell(struct connection *connection, const struct frame *frame)
{
    char reason[REASON_BYTES];
    snprintf(reason, sizeof reason, "%s%.*s", frame->status == FAREWELL_FAULT ? "it says: " : "",
             (int)frame->body_size, (const char *)frame->body);
    for (char *each = reason; *each; each++)
        if (!isascii(*each) || iscntrl(*each))
            *each = '?';
    drop(connection, frame->status == FAREWELL_FAULT ? TRP_WARNING : TRP_INFO,
         frame->status == FAREWELL_SURPLUS ? nullptr : reason);
}

static size_t on_received(void *context, const uint8_t *bytes, size_t size)
{
    struct connection *connection = context;
    size_t used = 0, consumed = 1;
    while (consumed && connection->state <= STANDING) {
        struct frame frame;
        uint32_t limit =
            connection->state == AWAITING_HELLO ? MAX_HELLO_BYTES : MAX_STRANGERS_FRAME_BYTES;
        if (trp__frame_read(bytes + used, size - used, limit, &frame, &consumed) != TRP_OK)
            trp__connection_close(connection, FAREWELL_FAULT,
                                  bytes[used] == TLS_HANDSHAKE_RECORD
                                      ? "one end uses TLS and the other does not; " CHECK_THE_KEYS
                                      : "it does not speak the protocol of Troupe's links");
        else if (consumed && frame.opcode == LINK_FAREWELL)
            read_farewell(connection, &frame);
        else if (consumed)
            trp__handshake_read(connection, &frame);
        used += consumed;
    }
    if (connection->state == STANDING)
        connection->silent_ticks = 0;
    return used;
}

static void on_ended(void *context, int error)
{
    struct connection *connection = context;
    const char *fault = trp__stream_fault(connection->stream);
    const char *cause = fault ?: error ? strerror(error) : "it closed the connection";
    bool is_unproven = connection->state < AWAITING_HELLO;
    if (is_unproven && (fault || (!error && connection->dialled))) {
        char reason[REASON_BYTES];
        snprintf(reason, sizeof reason, "%s; " CHECK_THE_KEYS, cause);
        trp__stream_close(connection->stream); /* So that the alert goes out. */
        finish(connection, TRP_WARNING, reason);
    } else if (connection->state == STANDING) {
        drop(connection, TRP_WARNING, cause);
    } else {
        /* A node that has not started yet, or a balancer that tries the port, is no cause for
         * alarm. */
        drop(connection, TRP_INFO, connection->dialled ? cause : nullptr);
    }
}

static void on_detached(void *context)
{
    struct connection *connection = context;
    trp__lane_adopt(connection->bond, connection->lane_worker, connection->stream);
    retire(connection);
}

/* Beginning */

static struct connection *open_connection(struct cluster *cluster, int fd,
                                          const struct seat *dialled)
{
    static const struct stream_events events = {on_received, on_ended, on_detached};
    struct connection *connection = must(calloc(1, sizeof *connection));
    connection->cluster = cluster;
    connection->stream =
        trp__cluster_stream(cluster, cluster->io, fd, dialled, &events, connection);
    return connection;
}

/* The oldest stranger makes room, so silent ones cannot keep a node out. */
void trp__connection_accept(void *context, int fd)
{
    struct cluster *cluster = context;
    while (cluster->stranger_count >= SPARE_STRANGERS + cluster->size + cluster->far_workers)
        drop(container_of(cluster->strangers.next, struct connection, link), TRP_WARNING,
             "too many connections are waiting to prove themselves");
    struct connection *connection = open_connection(cluster, fd, nullptr);
    trp__stream_peer(connection->stream, connection->peer);
    connection->is_stranger = true;
    cluster->stranger_count++;
    list_append(&cluster->strangers, &connection->link);
}

struct connection *trp__connection_dial(struct member *member, int fd)
{
    struct connection *connection = open_connection(member->cluster, fd, &member->report.seat);
    connection->dialled = true;
    connection->member = member;
    list_append(&member->cluster->connections, &connection->link);
    trp__handshake_begin(connection);
    return connection;
}

void trp__connection_trust(struct connection *connection)
{
    connection->cluster->stranger_count -= connection->is_stranger;
    connection->is_stranger = false;
    list_remove(&connection->link);
    list_append(&connection->cluster->connections, &connection->link);
}

/* Until it stands, nothing that it sends gains it time. */
static void tick(struct connection *connection)
{
    char reason[REASON_BYTES];
    if (++connection->silent_ticks > TICKS_PER_TIMEOUT) {
        snprintf(reason, sizeof reason, "%s %u ms",
                 connection->state == STANDING ? "it has been silent for" : "no handshake within",
                 connection->cluster->config->timeout_ms);
        drop(connection, TRP_WARNING, reason);
    } else if (connection->state == STANDING) {
        trp__frame_send(connection->stream, &(struct frame){.opcode = LINK_HEARTBEAT});
    }
}

void trp__connections_tick(struct cluster *cluster)
{
    LIST_EACH(each, &cluster->strangers)
        tick(container_of(each, struct connection, link));
    LIST_EACH(each, &cluster->connections)
        tick(container_of(each, struct connection, link));
}
