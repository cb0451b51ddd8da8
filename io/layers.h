/* What may lie between a socket and its frames: the PROXY protocol, TLS and WebSocket, from the
 * bottom up. Above any choice of them a stream carries the same bytes as plain TCP does. */
#pragma once

#include "io/address.h"
#include "io/buffer.h"

struct websocket_options {
    uint32_t max_message_bytes;
    char *const *origins; /* Admitted besides the node's own host; "*" is any. Ends with null. */
};

/* Zero is none of them. */
struct layer_options {
    bool proxy;
    struct tls *tls;                           /* See tls.h. */
    const char *tls_server_name;               /* For a client: whom the certificate must name. */
    const struct websocket_options *websocket; /* As a server. They must outlive the layers. */
};

struct layers;

/* Null if the options ask for none. */
struct layers *trp__layers_create(const struct layer_options *options);
void trp__layers_free(struct layers *layers);

/* Takes all of the peer's bytes, and appends what they carry to `carried`. */
void trp__layers_read(struct layers *layers, const uint8_t *bytes, size_t size,
                      struct buffer *carried);
/* Moves `written`, which holds whole frames, and the layers' own output to `wire`. During a
 * handshake `written` stays. With `closing`, their goodbyes follow it. */
void trp__layers_write(struct layers *layers, struct buffer *written, bool closing,
                       struct buffer *wire);

/* Whether the next read may take as long as a thousand others. */
bool trp__layers_read_slowly(const struct layers *layers);
/* Whether they take no more input, since the peer has said goodbye or broken a rule. */
bool trp__layers_ended(const struct layers *layers);
/* The broken rule, or null. It may quote the peer. */
const char *trp__layers_fault(const struct layers *layers);
bool trp__layers_have_output(const struct layers *layers);
bool trp__layers_said_goodbye(const struct layers *layers);
/* The client that a balancer has named, or null. */
const struct endpoint *trp__layers_client(const struct layers *layers);
