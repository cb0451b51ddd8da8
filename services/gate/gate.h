/* The gate: one scene on each worker, whose children are that worker's sessions. The first one
 * accepts connections and deals them out in turn. */
#pragma once

#include "io/io.h"
#include "runtime/handles.h"
#include "scheduler/worker.h"
#include "services/gate/site.h"
#include <troupe/entity.h>

struct doorway {
    struct trp_gate *gate;
    enum entrance entrance;
    struct listener *listener;
};

/* The latest push. Its copies for other clients follow it, and are not encoded again. */
struct last_push {
    uint16_t opcode;
    struct buffer body, encoded;
};

enum {
    MAX_SPARE_CALLS = 2048 /* A step may open far more calls than the allocator's cache holds. */
};

TRP_SCENE(trp_gate, {
    struct io *io;
    struct gate_site *site;
    const struct gate_config *config;
    struct tls *tls;
    struct codec *codec;
    struct handles resumable; /* struct trp_link */
    struct last_push last_push;
    struct doorway doorways[ENTRANCE_COUNT];
    uint32_t next_gate;
    struct log_limit accept_log, client_log;
    bool stopped_reading, closed;
    uint32_t spare_call_count;
    struct client_call *spare_calls[MAX_SPARE_CALLS];
});

/* Each runs on the gate's worker. `io` and `site` must outlive the gate. */
void trp__gate_prepare(trp_gate *gate, struct io *io, struct gate_site *site);
/* For new connections from now on. The gate takes a reference of its own. */
void trp__gate_use_tls(trp_gate *gate, struct tls *tls);
/* For the first gate, once all are prepared. */
void trp__gate_listen(trp_gate *gate);
/* Takes no more connections or frames. What has been taken is still answered. */
void trp__gate_stop_reading(trp_gate *gate);
/* Also tells the clients that the node is shutting down, and closes them. */
void trp__gate_close(trp_gate *gate);
