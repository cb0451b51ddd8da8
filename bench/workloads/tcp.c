/* tcp1, tcp32, epoll, ws and tls: each connection logs in and is bound to its own actor, which
 * answers its calls. */
#include <stdlib.h>

#include "harness/load.h"
#include "harness/secure.h"
#include "workloads/stage.h"

TRP_ACTOR(Client, { uint64_t calls; });
BENCH_ACTOR_REGISTERS(Client);

static trp_status echo(Client *self, const Bench__Echo *request, Bench__Echoed *reply)
{
    self->calls++;
    reply->sequence = request->sequence;
    reply->token = request->token;
    return TRP_OK;
}
TRP_HANDLER(Client, Bench__Echo, echo);

static trp_status leave(Client *self)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_DISCONNECT(Client, leave);

static trp_status log_in(trp_session *session, const Bench__Login *, Bench__LoggedIn *)
{
    Bench__Answer id;
    TRP_TRY(trp_call(TRP_NEW(Client, trp_scene_at(Stage, 0)), &(Bench__Register){}, &id));
    return trp_session_bind(session, id.value);
}
TRP_HANDLER(trp_session, Bench__Login, log_in);

static bool serve(struct run *run, struct stage_options options, const char *key,
                  enum load_server server)
{
    bench_pin(LOAD_SERVER_CORE);
    trp_node *node = bench_node_start(run, options);
    if (!node)
        return false;
    bool passed = bench_load(run, bench_port_of(node, key), server);
    trp_node_stop(node);
    return passed;
}

bool bench_tcp(struct run *run)
{
    return serve(run, (struct stage_options){.gate = "listen: '127.0.0.1:0'"}, "gate.listen",
                 LOAD_GATE);
}

bool bench_epoll(struct run *run)
{
    return serve(run, (struct stage_options){.gate = "listen: '127.0.0.1:0'", .epoll = true},
                 "gate.listen", LOAD_GATE);
}

bool bench_websocket(struct run *run)
{
    return serve(run, (struct stage_options){.gate = "websocket: '127.0.0.1:0'"}, "gate.websocket",
                 LOAD_GATE_WEBSOCKET);
}

bool bench_tls(struct run *run)
{
    char *folder = bench_folder_make(), *file, *gate;
    bench_require(asprintf(&file, "%s/gate.pem", folder), "asprintf");
    bench_require(
        asprintf(&gate, "tls: { listen: '127.0.0.1:0', certificate: '%s', key: '%s' }", file, file),
        "asprintf");
    bench_certificate_write(file);
    bool passed =
        serve(run, (struct stage_options){.gate = gate}, "gate.tls.listen", LOAD_GATE_TLS);
    free(gate);
    free(file);
    bench_folder_remove(folder);
    return passed;
}
