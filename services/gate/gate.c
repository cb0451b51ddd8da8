#include "services/gate/gate.h"

#include <unistd.h>

#include "io/tls.h"
#include "proto/codec.h"
#include "runtime.troupe.h"
#include "runtime/mail.h"
#include "services/gate/session.h"

void trp__gate_prepare(trp_gate *gate, struct io *io, struct gate_site *site)
{
    gate->io = io;
    trp__io_set_linger_extension(io, true);
    gate->site = site;
    gate->config = site->config;
    gate->codec = trp__codec_create();
    gate->resumable.first_generation = 1;
}

void trp__gate_use_tls(trp_gate *gate, struct tls *tls)
{
    trp__tls_release(gate->tls);
    gate->tls = trp__tls_share(tls);
}

/* Accepting */

/* At once, so that it holds no descriptor. Over TLS a reason would cost a handshake. */
static void turn_away(int fd, enum entrance entrance)
{
    static const char response[] =
        "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    static const char text[] = "too many connections";
    uint8_t bytes[FRAME_PREFIX_BYTES + sizeof text - 1];
    struct frame frame = error_frame(0, TRP_OVERLOADED, text);
    memcpy(trp__frame_begin(bytes, &frame), frame.body, frame.body_size);

    if (entrance == ENTRANCE_TCP)
        send(fd, bytes, sizeof bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    else if (entrance == ENTRANCE_WEBSOCKET)
        send(fd, response, strlen(response), MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(fd, SHUT_WR); /* So that the client sees an end, even if unread input resets it. */
    close(fd);
}

static void deal_out(void *context, int fd)
{
    const struct doorway *doorway = context;
    trp_gate *gate = doorway->gate;
    atomic_uint *count = &gate->site->session_count;
    if (atomic_load_explicit(count, memory_order_relaxed) >= gate->config->max_connections) {
        gate_warn(&gate->accept_log, "a client was turned away: gate.max_connections is %u",
                  gate->config->max_connections);
        turn_away(fd, doorway->entrance);
        return;
    }
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
    gate->next_gate = (gate->next_gate + 1) % trp_scene_count(trp_gate);
    mail_notify(runtime_here(), trp_instance_of(gate), trp_scene_at(trp_gate, gate->next_gate),
                &(Troupe__Accepted){.descriptor = fd, .entrance = doorway->entrance});
}

static void report_failure(void *context, int error)
{
    gate_warn(&((struct doorway *)context)->gate->accept_log,
              "the gate cannot accept connections for now: %s", strerror(error));
}

void trp__gate_listen(trp_gate *gate)
{
    for (enum entrance entrance = 0; entrance < ENTRANCE_COUNT; entrance++) {
        int fd = gate->site->listening_fds[entrance];
        struct doorway *doorway = &gate->doorways[entrance];
        if (fd < 0)
            continue;
        *doorway =
            (struct doorway){gate, entrance, trp__listener_open(gate->io, fd, deal_out, doorway)};
        trp__listener_on_failure(doorway->listener, report_failure);
    }
}

static trp_status admit(trp_gate *self, const Troupe__Accepted *accepted)
{
    trp_session *session;
    trp_status status = trp_create(self, trp_session, &session);
    if (status != TRP_OK) {
        close(accepted->descriptor);
        gate_count_departure(self);
        return status;
    }
    trp__session_open(session, self, accepted->descriptor,
                      &(struct layer_options){
                          .proxy = self->config->proxy_protocol,
                          .tls = entrance_has_tls(accepted->entrance) ? self->tls : nullptr,
                          .websocket = entrance_has_websocket(accepted->entrance)
                                           ? &self->site->websocket
                                           : nullptr,
                      });
    if (self->closed)
        trp__link_close(session->link, TRP_SHUTTING_DOWN, nullptr);
    return TRP_OK;
}
TRP_HANDLER(trp_gate, Troupe__Accepted, admit);

/* The end */

void trp__gate_stop_reading(trp_gate *gate)
{
    gate->stopped_reading = true;
    for (struct doorway *each = gate->doorways; each < gate->doorways + ENTRANCE_COUNT; each++) {
        if (each->listener)
            trp__listener_close(each->listener);
        each->listener = nullptr;
    }
}

void trp__gate_close(trp_gate *gate)
{
    trp__gate_stop_reading(gate);
    gate->closed = true;
    if (gate->io) /* The final saves wait for the streams. */
        trp__io_set_linger_extension(gate->io, false);
    TRP_EACH_CHILD(gate, trp_session, session)
        if (session->link)
            trp__link_close(session->link, TRP_SHUTTING_DOWN, nullptr);
}

static trp_status tear_down(trp_gate *self)
{
    trp__gate_stop_reading(self);
    trp__tls_release(self->tls);
    trp__codec_destroy(self->codec);
    trp__handles_free(&self->resumable);
    while (self->spare_call_count > 0)
        free(self->spare_calls[--self->spare_call_count]);
    trp__buffer_clear(&self->last_push.body);
    trp__buffer_clear(&self->last_push.encoded);
    return TRP_OK;
}
TRP_DESTROY(trp_gate, tear_down);
