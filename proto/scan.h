/* One pass over a message's bytes, for what protobuf-c would let through or be hurt by. */
#pragma once

#include <troupe/message.h>

#include "proto/arena.h"

/* Counting the outermost message. protobuf-c takes about 1 KiB of stack for each level. */
enum {
    SCAN_MAX_DEPTH = 32
};

/* Whether the bytes are well formed and safe to unpack. Takes scratch memory from `arena`. */
bool trp__scan(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
               const uint8_t *bytes, size_t size);
