/* Looking inside a running node, for the control socket and the admin port. Every answer is JSON,
 * which the caller owns, and comes within a few deadlines whatever the workers are doing.
 *
 * Thread: any that is not a worker. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include <troupe/node.h>

struct observer;

/* Once the node's workers run, and after they have ended. */
struct observer *trp__observer_create(trp_node *node);
void trp__observer_free(struct observer *observer);

/* These send no message, and may be called before the workers run. The second lists, in sentences,
 * why the node should get no new clients: nothing if it is ready. */
json_t *trp__observe_status(trp_node *node);
json_t *trp__observe_problems(trp_node *node);
/* Those of the problems that are the node's own, as opposed to a drain or an outage elsewhere. */
json_t *trp__observe_liveness_problems(trp_node *node);
/* One worker's entry in the status. */
json_t *trp__observe_pulse(trp_node *node, uint32_t index);

/* The status and every counter, but no component's data. A worker that does not answer keeps the
 * figures that it last gave. */
json_t *trp__observe_overview(struct observer *observer);
/* An overview, in Prometheus's text format. */
void trp__metrics_write(const json_t *overview, FILE *out);

/* Each has a list of what was `found`, how many more were `omitted`, and the workers that were
 * `silent`. A `ref` is an id, the name of a scene, or a ref from another answer. */
json_t *trp__observe_scenes(struct observer *observer, const char *prefix);
json_t *trp__observe_waits(struct observer *observer);
json_t *trp__observe_entity(struct observer *observer, const char *ref);
/* What the actor has handled since the last call with this token. The first call starts to listen,
 * and that ends when calls stop coming. */
json_t *trp__observe_mail(struct observer *observer, const char *ref, json_int_t token);
