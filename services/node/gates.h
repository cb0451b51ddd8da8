/* The gates' part in planning, starting and reloading a node. None of it runs on a worker. */
#pragma once

#include "io/tls.h"
#include "services/node/plan.h"

/* Adds the gates' routes and certificate to a plan that has its scenes. */
TRP_CHECKED trp_status trp__gates_plan(struct plan *plan, trp_error *error);
/* Reads the certificate and its key. `*tls` is null if the configuration has none. */
TRP_CHECKED trp_status trp__gates_load_tls(const struct gate_config *config, struct tls **tls,
                                           trp_error *error);
/* Fails if `tls`, which is borrowed and may be null, has a certificate that is not valid now. */
TRP_CHECKED trp_status trp__gates_check_tls_dates(const struct gate_config *config, struct tls *tls,
                                                  trp_error *error);

/* Opens the ports. trp__gates_unbind closes them, whether or not it succeeds. */
TRP_CHECKED trp_status trp__gates_bind(trp_node *node, trp_error *error);
void trp__gates_unbind(trp_node *node);
/* Begins to accept, once the scenes have started. */
TRP_CHECKED trp_status trp__gates_open(trp_node *node, trp_error *error);
/* Gives later connections a new certificate, which stays the caller's. */
void trp__gates_use_tls(trp_node *node, struct tls *tls);

/* Runs the function on each gate in turn, until one fails. */
trp_status trp__gates_run(trp_node *node, trp_status (*function)(void *gate, void *argument),
                          void *argument);
