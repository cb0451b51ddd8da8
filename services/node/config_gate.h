/* The gate's keys that are more than a number or a text. */
#pragma once

#include "services/node/config_keys.h"

extern const struct config_type trp__config_gate_tls;     /* A section. */
extern const struct config_type trp__config_gate_origins; /* char **, ending with null */
extern const struct config_type trp__config_gate_routes;  /* struct gate_routes */

/* The default of gate.max_connections. */
uint32_t trp__config_most_connections(const struct config *config);
