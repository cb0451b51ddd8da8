/* One thread's connections to etcd, and the requests that it has under way on them. A request that
 * is refused for want of a token gets one, and is sent again. */
#pragma once

#include "scheduler/clock.h"
#include "scheduler/list.h"
#include "services/etcd/gateway.h"
#include "services/etcd/reply.h"

struct etcd_request {
    const char *path; /* Static. */
    json_t *json;
    bool writes; /* Then it is not sent to another URL if the last may have seen it. */
    /* For a stream: whether the body so far is all that is wanted. */
    bool (*enough)(const char *body, size_t size);
};

struct channel {
    struct gateway *gateway;
    CURLM *multi;
    struct link exchanges;
    atomic_bool interrupted;
};

static inline uint64_t etcd_now_ns(void)
{
    return trp__monotonic_clock.now_ns(&trp__monotonic_clock);
}

void trp__channel_init(struct channel *channel, struct gateway *gateway);
void trp__channel_free(struct channel *channel);
/* Any thread. From now on, every wait ends at once. */
void trp__channel_interrupt(struct channel *channel);

/* Copies the request. A reply comes within a few seconds, if only to say that it timed out. */
void trp__channel_send(struct channel *channel, const struct etcd_request *request, unsigned url,
                       uint64_t asked_ns);
/* On the channel's thread. Drops the requests that are under way, with their replies. */
void trp__channel_cancel_all(struct channel *channel);
/* Gives the next reply, or returns false at the deadline or if interrupted. */
bool trp__channel_wait(struct channel *channel, uint64_t deadline_ns, struct etcd_reply *reply);

/* Tries each URL in turn until one serves the request, or the deadline. No other request may be
 * under way. Takes the request's `json`, and returns the status of `reply`. */
trp_status trp__channel_call(struct channel *channel, struct etcd_request request,
                             uint64_t deadline_ns, struct etcd_reply *reply);
/* The same from any thread, on a new connection. On a used one that proves dead, libcurl would send
 * the request again, and a write could take effect twice. */
trp_status trp__etcd_call(struct gateway *gateway, struct etcd_request request,
                          uint64_t deadline_ns, struct etcd_reply *reply);
