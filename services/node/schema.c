#include <troupe/schema.h>

#include "services/node/code.h"

struct trp_schema {
    struct code code;
};

trp_status trp_schema_load(const trp_node_options *options, trp_schema **loaded, trp_error *error)
{
    struct config config;
    TRP_TRY(trp__config_load(options, &config, error));
    trp_schema *schema = must(malloc(sizeof *schema));
    trp_status status = trp__code_load(&schema->code, &config, options->module, error);
    trp__config_free(&config);
    if (status == TRP_OK)
        *loaded = schema;
    else
        trp_schema_free(schema);
    return status;
}

void trp_schema_free(trp_schema *schema)
{
    trp__code_free(&schema->code);
    free(schema);
}

const trp_message_type *trp_schema_find(const trp_schema *schema, uint16_t opcode)
{
    return opcode >= TRP_FIRST_USER_OPCODE ? registry_message(schema->code.registry, opcode)
                                           : nullptr;
}

const trp_message_type *trp_schema_next(const trp_schema *schema, const trp_message_type *previous)
{
    const trp_message_type *next = nullptr;
    for (uint32_t opcode = previous ? previous->opcode + 1U : 0; !next && opcode <= UINT16_MAX;)
        next = trp_schema_find(schema, (uint16_t)opcode++);
    return next;
}
