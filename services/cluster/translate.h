/* Batches between nodes whose schemas differ. Mail whose struct is the same at both stays as it is,
 * and the rest crosses as protobuf. Nodes trust each other, so the rules for clients' messages,
 * such as valid UTF-8 and a limit on nesting, do not apply. */
#pragma once

#include "io/buffer.h"
#include "proto/codec.h"
#include "runtime/registry.h"
#include "scheduler/post.h"

/* `layouts` holds what the other node has said of its messages. Zero is empty. */
void trp__layouts_add(struct table *layouts, uint16_t opcode, uint64_t layout);
/* Whether all of the registry's messages can cross as they are. */
bool trp__layouts_cover(const struct table *layouts, const struct registry *registry);

/* Appends the batch's mail to `out`. */
void trp__translate_out(struct codec *codec, const struct registry *registry,
                        const struct table *layouts, const struct batch *batch, struct buffer *out);

/* The reverse. A reply that this node cannot read becomes TRP_BAD_MESSAGE, and other such mail an
 * empty one of opcode 0, which no handler takes. Returns false if the bytes are not a batch. */
bool trp__translate_in(const struct registry *registry, const uint8_t *bytes, size_t size,
                       struct buffer *out);
