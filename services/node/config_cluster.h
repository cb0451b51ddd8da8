/* The types of the keys that describe a cluster, and of those that place something on its nodes. */
#pragma once

#include "services/node/config_keys.h"

extern const struct config_type trp__config_nodes;     /* struct cluster_config, by `keys` */
extern const struct config_type trp__config_node_list; /* struct node_list; all nodes by default */
extern const struct config_type trp__config_node_name; /* uint32_t; the first node by default */

/* Takes the secret from wherever the configuration says that it is. A node that has no links needs
 * none, and gets null.
 *
 * Ownership: the caller ends `*secret` with trp__secret_free. */
TRP_CHECKED trp_status trp__secret_load(const struct config *config, struct secret **secret,
                                        trp_error *error);
void trp__secret_free(struct secret *secret);
/* Reads a file, less the line break at its end. A size above SECRET_BYTES_MAX means too long. */
TRP_CHECKED trp_status trp__secret_read(const char *path, struct secret *secret, trp_error *error);
