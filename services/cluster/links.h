/* Private to services/cluster: what its files share. Unless noted, all of it belongs to the
 * cluster's thread. */
#pragma once

#include <pthread.h>

#include "io/frame.h"
#include "link.pb-c.h"
#include "runtime/host.h"
#include "scheduler/pool.h"
#include "services/cluster/cluster.h"
#include "services/cluster/keys.h"

/* Raise it with any change to these frames, or to the form or meaning of the runtime's mail. */
#define LINK_PROTOCOL 2

/* The opcodes of a link's frames, which have the header of io/frame.h. Those up to LINK_HELLO, and
 * LINK_FAREWELL, are the same in every version. */
enum link_opcode {
    LINK_FAREWELL = 0x7400, /* The reason for a close, as text. `status` is an enum farewell. */
    LINK_CHALLENGE,         /* A struct key: the dialler's, and then the listener's. */
    LINK_PROOF,             /* Likewise, so the listener proves nothing to a stranger. */
    LINK_HELLO,
    LINK_READY, /* From the higher-numbered node: it has no objection. */
    LINK_STAND, /* From the lower: this connection is the contact's. */
    LINK_HEARTBEAT,

    LINK_LANE,       /* A lane's key. `call` is the dialler's node, and `status` its worker. */
    LINK_BATCH,      /* `status` is the worker that it is for, and `call` its credit. */
    LINK_TRANSLATED, /* Likewise, in the form of translate.h. */
    LINK_PING,       /* `call` counts them. */
    LINK_PONG,       /* All before that ping is in the workers' mailboxes. */
};

enum farewell {
    FAREWELL_FAULT,
    FAREWELL_STOPPING,
    FAREWELL_SURPLUS, /* Nothing is wrong, but another connection will serve. */
};

enum {
    /* Silence is counted in ticks and not measured, so a node that was itself paused blames nobody
     * for the time that it missed. */
    TICKS_PER_TIMEOUT = 6,
    REASON_BYTES = 256,
};

/* Work that another thread hands to the cluster's. */
struct note {
    ck_stack_entry_t entry;
    void (*read)(struct note *note);
};

/* Keeps a trouble that repeats from filling the log. Zero is ready. */
struct complaints {
    uint64_t last_ns, last_hash;
};

/* A contact, and what its lanes need. Any thread that holds a reference may read it. */
struct bond {
    struct contact contact;
    struct cluster *cluster;
    struct seat seat;
    struct endpoint endpoint;
    struct key key;
    struct table layouts;           /* The other node's: struct known_layout, by opcode. */
    struct lanes **lanes_by_worker; /* Of this node. Each is only for that worker. */
    bool *has_lane;                 /* For each worker there. Only for the cluster's thread. */

    atomic_bool failed; /* Whoever sets it writes `reason` and sends `failure`. */
    char reason[REASON_BYTES];
    struct note failure;
};

/* A node number, and whoever has it. */
struct member {
    struct cluster *cluster;
    uint32_t node;
    struct bond *bond;           /* While it is in contact. */
    struct connection *control;  /* Likewise. */
    struct connection *dialling; /* This node's own attempt, until that fails or stands. */
    struct endpoint endpoint;    /* Of size 0 until its address has been resolved. */
    struct timer redial;
    uint64_t back_off_ns;
    struct complaints complaints;
    struct member_report report; /* Changed, and read by other threads, under the lock. */

    /* A thread of the pool has these while `resolving`. */
    bool resolving;
    struct pool_work lookup;
    char sought[MEMBER_ADDRESS_BYTES];
    struct note looked_up;
    struct endpoint found;
    trp_error lookup_error;
};

enum connection_state {
    AWAITING_CHALLENGE,
    AWAITING_PROOF,
    AWAITING_HELLO,
    AWAITING_VERDICT, /* LINK_READY or LINK_STAND. */
    STANDING,
    BECOMING_LANE,
    CLOSED,
};

/* A socket on the cluster's thread. */
struct connection {
    struct link link;
    struct cluster *cluster;
    struct stream *stream;
    enum connection_state state;
    bool dialled;
    bool is_stranger; /* It was accepted, and has proved nothing yet. */
    uint32_t silent_ticks;
    struct member *member; /* Once that is known. */
    struct challenges challenges;
    struct bond *bond; /* From the Hello, until it stands. Or a lane's. */
    uint32_t lane_worker;
    char peer[ADDRESS_TEXT_BYTES];
};

/* Only its worker touches it. */
struct worker_share {
    alignas(CACHE_LINE) struct io *io;
    struct link all_lanes;
    struct codec *codec; /* Or null, until mail needs translating. */
};

struct cluster {
    /* Any thread may read these. */
    struct carrier carrier;
    const struct plan *plan;
    const struct cluster_config *config;
    uint32_t size, self; /* Of node numbers. The latter is known from the start on. */
    const char *name;
    bool encrypted; /* Connections to this node are. */
    struct log *log;
    struct host *host;
    struct worker_share *shares;
    struct io *io;
    int listening_fd;
    char address[ADDRESS_TEXT_BYTES];

    pthread_mutex_t lock; /* For the members' reports and these. Held only briefly. */
    pthread_cond_t contact_begun;
    uint32_t contact_count;
    Troupe__Link__Message **messages; /* In order of opcode. */
    size_t message_count;

    pthread_t thread;
    pthread_barrier_t meeting; /* With the thread that starts and stops it. */
    trp_error start_error;
    struct note leave;
    bool leaving;
    struct member *members; /* By number, with this node's own unused but for its report. */
    struct pool *resolver;  /* Or null, until a host's name needs it. */
    struct link strangers, connections, closed; /* Oldest first. */
    uint32_t stranger_count;
    uint32_t far_workers; /* Of the nodes in contact, each of which may dial a lane. */
    uint32_t last_contact_number;
    struct complaints about_strangers, about_members;
    struct timer tick;
    struct timers timers;
    struct mailbox notes;
};

static inline struct bond *bond_of(struct contact *contact)
{
    return container_of(contact, struct bond, contact);
}

static inline struct bond *bond_share(struct bond *bond)
{
    bond->contact.references++;
    return bond;
}

static inline void bond_release(struct bond *bond)
{
    if (bond)
        contact_release(&bond->contact);
}

/* cluster.c */

/* Any thread. The note must last until it has been read. */
void trp__cluster_post(struct cluster *cluster, struct note *note);
/* Logs "SUBJECT: REASON", unless there was a complaint just now, or this one lately. */
void trp__cluster_complain(struct cluster *cluster, struct complaints *complaints,
                           trp_log_level level, const char *subject, const char *reason);
/* Any thread. A stream to the port of `dialled`, or with null from this node's own. */
struct stream *trp__cluster_stream(const struct cluster *cluster, struct io *io, int fd,
                                   const struct seat *dialled, const struct stream_events *events,
                                   void *context);

/* member.c */

void trp__member_init(struct member *member, struct cluster *cluster, uint32_t node);
/* Forgets whoever had the number. `seat` is null if nobody has it now. */
void trp__member_seat(struct member *member, const struct seat *seat);
/* Dials it soon, and goes on doing so whenever it is not in contact. */
void trp__member_seek(struct member *member);
/* Its `dialling` has ended. `reason` is null if nothing went wrong. */
void trp__member_missed(struct member *member, trp_log_level level, const char *reason);
/* Takes the reference to `bond`. */
void trp__member_begin_contact(struct member *member, struct connection *control,
                               struct bond *bond);
/* Its `control` has ended. */
void trp__member_end_contact(struct member *member, trp_log_level level, const char *reason);
/* Any thread. Has the contact ended, at both nodes. Safe to repeat. */
void trp__bond_fail(struct bond *bond, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* connection.c */

/* Both take `fd`. `context` is the cluster. */
void trp__connection_accept(void *context, int fd);
struct connection *trp__connection_dial(struct member *member, int fd);
/* Tells the other end why, and ends whatever rested on the connection. */
void trp__connection_close(struct connection *connection, enum farewell farewell,
                           const char *format, ...) __attribute__((format(printf, 3, 4)));
/* It has proved that it knows the secret. */
void trp__connection_trust(struct connection *connection);
/* Sends heartbeats, and closes those that have been silent or slow for too long. */
void trp__connections_tick(struct cluster *cluster);
void trp__connections_close_with(struct member *member, const char *reason);
void trp__connections_close_all(struct cluster *cluster);
/* Outside any callback. */
void trp__connections_free_closed(struct cluster *cluster);

/* handshake.c */

void trp__handshake_begin(struct connection *connection);
void trp__handshake_read(struct connection *connection, const struct frame *frame);

/* hello.c */

void trp__hello_send(struct cluster *cluster, struct stream *stream);
/* Judges another node's Hello. The caller releases `*bond`, in which it fills in the key, the
 * endpoint and the contact's number. Returns TRP_DENIED, with a reason that reads well at both
 * nodes. */
TRP_CHECKED trp_status trp__hello_read(struct cluster *cluster, const struct frame *frame,
                                       struct bond **bond, uint16_t *port, trp_error *error);
void trp__hello_free_messages(struct cluster *cluster);

/* lane.c */

extern const struct carrier trp__lane_carrier;
/* Hands a detached stream, which the other node's `worker` has dialled, to a worker here. */
void trp__lane_adopt(struct bond *bond, uint32_t worker, struct stream *stream);
/* Not the cluster's thread, nor a worker. Blocks until the other nodes have all that was sent to
 * them, or the timeout has passed. */
void trp__lanes_flush(struct cluster *cluster);
