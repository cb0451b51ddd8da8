/* A connected TCP socket, with its unread and unsent bytes. */
#pragma once

#include <stddef.h>

#include "io/io.h"
#include "io/layers.h"

struct stream;

struct stream_events {
    /* Offers every byte not yet consumed, in one piece, and returns how many were consumed. The
     * rest is offered again with the next bytes, or after a resume. `bytes` is borrowed.
     * With layers there may be none, as when the peer has sent something for the layers alone. */
    size_t (*received)(void *context, const uint8_t *bytes, size_t size);
    /* Once, and no `received` follows. With `error` 0 the peer has finished sending, all of its
     * bytes have been offered while not paused, and it may still be reading. Otherwise `error` is
     * an errno and further output is discarded. Either way the owner still closes the stream. */
    void (*ended)(void *context, int error);
    /* Only after trp__stream_detach. */
    void (*detached)(void *context);
};

/* Takes `fd` and starts reading. `events` must outlive the stream. */
struct stream *trp__stream_open(struct io *io, int fd, const struct stream_events *events,
                                void *context);

/* Puts layers between a new stream and its socket. A peer that breaks their rules ends the stream
 * with EPROTO. */
void trp__stream_add_layers(struct stream *stream, const struct layer_options *options);
/* Which rule that was, or null. The stream owns the text, and it may quote the peer. */
const char *trp__stream_fault(const struct stream *stream);
/* The peer's address, or the one that its PROXY header gives. Empty if the connection is gone. */
void trp__stream_peer(const struct stream *stream, char text[ADDRESS_TEXT_BYTES]);

/* Appends `size` bytes to the output and returns them, to be filled in before the next call on
 * this stream. They go out at the next poll, together with all others written by then. */
uint8_t *trp__stream_write(struct stream *stream, size_t size);
/* Bytes written that the kernel has not yet taken. */
size_t trp__stream_unsent(const struct stream *stream);

/* Stops `received` at once, and soon stops reading, so that TCP slows the peer. Both are safe to
 * repeat and to call from a callback. After a resume, kept bytes are offered at the next poll,
 * or in their turn if the peer sends in bulk. */
void trp__stream_pause(struct stream *stream);
void trp__stream_resume(struct stream *stream);

/* Moves a stream, with its layers and its unread bytes, to another io. After the first call the
 * only callback is `detached`, and until then the owner may still close the stream instead. From
 * then on it belongs to no thread, and must be attached. */
void trp__stream_detach(struct stream *stream);
void trp__stream_attach(struct stream *stream, struct io *io, const struct stream_events *events,
                        void *context);

/* Gives the stream up; no callback follows. What was written is still delivered, unless the peer
 * takes too long over it (see trp__io_set_linger_extension). May be called from a callback. */
void trp__stream_close(struct stream *stream);
/* Likewise, but at once: what is unsent is dropped. */
void trp__stream_abort(struct stream *stream);
