/* The messages of a configuration's modules, for tools such as `troupe call`.
 *
 * Thread: any that is not a worker. */
#pragma once

#include <troupe/node.h>

typedef struct trp_schema trp_schema;

/* Reads the configuration and loads its modules, but starts nothing.
 *
 * Ownership: the caller ends `*schema` with trp_schema_free.
 * Returns:   TRP_INVALID_ARGUMENT for a fault in the configuration or a module. */
TRP_API TRP_CHECKED trp_status trp_schema_load(const trp_node_options *options, trp_schema **schema,
                                               trp_error *error);
TRP_API void trp_schema_free(trp_schema *schema);

/* The types in the order of their opcodes: the first after null, and null after the last. The
 * schema owns them. */
TRP_API const trp_message_type *trp_schema_next(const trp_schema *schema,
                                                const trp_message_type *previous);
/* Null for an opcode that no module declares. */
TRP_API const trp_message_type *trp_schema_find(const trp_schema *schema, uint16_t opcode);
