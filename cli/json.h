/* Messages from JSON, in the form in which proto/json.h writes them. */
#pragma once

#include "proto/json.h"
#include <troupe/status.h>

/* Any integer may be a number or a string. The caller frees `*message`, even after a failure, with
 * protobuf_c_message_free_unpacked. An error starts with the path to its field. */
TRP_CHECKED trp_status message_from_json(const ProtobufCMessageDescriptor *type, json_t *object,
                                         ProtobufCMessage **message, trp_error *error);
