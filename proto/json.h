/* Messages as JSON. Fields keep the names that the schema gives them. As in protobuf's own mapping,
 * 64-bit numbers are strings, bytes are base64, enums are names and maps are objects. */
#pragma once

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

/* Has every field, but for unset ones that can be told from their defaults. The caller owns it. */
json_t *trp__message_to_json(const ProtobufCMessage *message);
