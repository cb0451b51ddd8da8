/* The field types that saved state was encoded with. They are packed with it, since the wire format
 * alone cannot tell an int32 from a sint32, or a list of integers from one of floats.
 *
 * A schema is in protobuf's wire format. Its field 1 is repeated for each message that the state
 * can hold, the outermost first. There, each field's number has a varint: its ProtobufCType, plus
 * 32 if it is repeated, plus 64 times the index of its message, if it is one.
 *
 * Thread: any. */
#pragma once

#include "proto/fields.h"
#include "proto/wire.h"

/* Appends the schema of a message to `output`, which the caller owns. */
void trp__state_schema_write(struct output *output, message_descriptor *descriptor);

/* Checks that `state`, which was encoded with `schema`, has the same values when it is decoded with
 * `descriptor`. Both spans are borrowed. Malformed state is left for the decoder to reject.
 *
 * Returns: TRP_INVALID_ARGUMENT, with the field and both of its types in `error`. */
TRP_CHECKED trp_status trp__state_schema_check(struct span schema, message_descriptor *descriptor,
                                               struct span state, trp_error *error);
