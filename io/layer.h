/* Private to io/: one protocol between a socket and its frames. A layer only turns bytes into other
 * bytes, and knows no socket. */
#pragma once

#include "io/layers.h"

enum layer_state {
    LAYER_OPENING, /* What is written above it has to wait. */
    LAYER_OPEN,
    LAYER_FINISHED, /* The peer has said goodbye, and may still be reading. */
    LAYER_BROKEN,   /* Nothing more goes out but what is in `output`. */
};

/* The first member of a layer's own struct. */
struct layer {
    const struct layer_kind *kind;
    enum layer_state state;
    bool said_goodbye;
    struct buffer output; /* For the layer below. */
    char *fault;          /* Why it is broken. */
};

struct layer_kind {
    bool opens_slowly;
    /* While opening or open: takes all of the bytes, and appends what they carry to `carried`. */
    void (*read)(struct layer *layer, const uint8_t *bytes, size_t size, struct buffer *carried);
    /* Once open, unless broken. The first empties `from` into `output`; the second is optional. */
    void (*write)(struct layer *layer, struct buffer *from);
    void (*say_goodbye)(struct layer *layer);
    void (*free)(struct layer *layer);
};

void trp__layer_break(struct layer *layer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct layer *trp__proxy_layer(void);
/* Null until a header has named the client. */
const struct endpoint *trp__proxy_client(const struct layer *layer);
struct layer *trp__tls_layer(struct tls *settings, const char *server_name);
struct layer *trp__websocket_layer(const struct websocket_options *options);
