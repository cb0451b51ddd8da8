/* Starting a node from a program's own main. `troupe run` is a short user of this header.
 *
 * Thread: any that is not a worker. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include <troupe/actor.h>
#include <troupe/log.h>
#include <troupe/module.h>
#include <troupe/reload.h>
#include <troupe/simulation.h>

/* Zero means the default. Everything is borrowed until the call returns, except as noted. */
typedef struct trp_node_options {
    const char *file; /* The YAML configuration. */
    /* Or the YAML itself. Its paths are then relative to the working directory, and the node has
     * no data folder unless it names one. */
    const char *text;
    const char *node;             /* Which of the file's `nodes` this one is. */
    const char *const *overrides; /* "KEY=VALUE", as for --set; ends with null. */
    /* Declarations linked into the program, from TRP_THIS_MODULE. With them, `modules` is
     * optional. */
    const trp_module *module;
    trp_log_sink *log; /* With its context, used until the node has stopped. */
    void *log_context;
    /* Called on the control socket's thread for each `troupe ctl stop`, until the node has stopped.
     * It must have another thread call trp_node_stop. Without it, that command is refused. */
    void (*on_stop)(void *context);
    void *stop_context;
    const trp_simulation *simulation; /* For a node with no threads and virtual time. */
    /* For tests of wrap-around: where the counters in instance ids and calls start. */
    uint32_t first_generation;
    /* How long trp_node_start retries while etcd or the store is down, or the disk is full: 30,000.
     * UINT32_MAX is no limit. An attempt that is under way is completed. */
    uint32_t start_timeout_ms;
    /* Polled with `stop_context` between those attempts, where true cancels the start; and on any
     * thread while the node's lease is in doubt, where true makes it save and exit. */
    bool (*is_stop_requested)(void *context);
} trp_node_options;

/* Checks the configuration, modules, settings and tables, and prints to `plan` which scene goes on
 * which worker: of every node, unless the options name one. Writes no file and opens no port.
 * Returns TRP_OK or TRP_INVALID_ARGUMENT. */
TRP_API TRP_CHECKED trp_status trp_node_check(const trp_node_options *options, FILE *plan,
                                              trp_error *error);

/* Starts the workers, the services and each scene, then opens the gate.
 *
 * Ownership: the caller ends `*node` with trp_node_stop.
 * Returns:   TRP_INVALID_ARGUMENT for a fault in the configuration or a module, or a port or data
 *            folder in use; TRP_FAILED if a start handler or the system failed, or after
 *            `start_timeout_ms`; TRP_CANCELLED if it was asked to stop while it retried. */
TRP_API TRP_CHECKED trp_status trp_node_start(const trp_node_options *options, trp_node **node,
                                              trp_error *error);

/* Moves the node's actors to other nodes, and in an elastic cluster its shards and scenes too, so
 * that it can stop with none lost. Blocks until that is done. The node then takes no more.
 *
 * Returns: TRP_NOT_FOUND if no other node is in contact; or why some actor cannot leave, after
 * which it may be called again. */
TRP_API TRP_CHECKED trp_status trp_node_drain(trp_node *node, trp_error *error);

/* Closes the gate, lets accepted mail drain for a while, cancels waits, saves what is stored,
 * disposes every scene and frees the node. No other thread may be using it.
 *
 * Returns: TRP_FAILED if any save was lost since the node started. The log says which. */
TRP_API trp_status trp_node_stop(trp_node *node);

/* Runs `function` as a coroutine of the named scene, where it may send, call and wait, and blocks
 * until it returns. `scene` is that scene's entity.
 *
 * Returns: the function's status, or TRP_NOT_FOUND for an unknown scene. */
TRP_API TRP_CHECKED trp_status trp_node_run(trp_node *node, const char *scene_name,
                                            trp_status (*function)(void *scene, void *argument),
                                            void *argument);

/* As trp_reload, but blocks its thread, for as long as it takes. */
TRP_API TRP_CHECKED trp_status trp_node_reload(trp_node *node, const char *file,
                                               trp_reload_report *report);

/* Sends a request to the control socket of the node that owns a data folder, in any process, and
 * blocks for the answer. Both are JSON: see docs/operations.md. A `timeout_ms` of 0 is no limit.
 *
 * Ownership: the caller frees `*answer`.
 * Returns:   TRP_OK if the node answered, if only to refuse; TRP_NOT_FOUND if none is running;
 *            TRP_TIMED_OUT or TRP_UNREACHABLE. */
TRP_API TRP_CHECKED trp_status trp_node_ask(const char *data_folder, const char *request,
                                            uint32_t timeout_ms, char **answer, trp_error *error);

/* As trp_send, from any thread: trp_node_send(node, to, &message). Never waits for a worker. One
 * thread's messages to one address arrive in the order sent, and have no sender.
 *
 * Ownership: the message is copied.
 * Returns:   as trp_send. TRP_OVERLOADED also if the worker is behind with such mail, and
 *            TRP_NOT_FOUND for an instance of another node. */
#define trp_node_send(node, to, ...) \
    trp__node_send(node, TRP__ADDRESS(to), TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))
TRP_API TRP_CHECKED trp_status trp__node_send(trp_node *node, trp__address to,
                                              const trp_message_type *type, const void *message);

/* The path of a module in its configuration, or null past the last. The node owns the text. */
TRP_API const char *trp_node_module(const trp_node *node, uint32_t index);

/* Where the node listens for a key of its configuration, such as "gate.websocket": "HOST:PORT" with
 * the real port, or null. The key "cluster" stands for its `listen` under `nodes`. The node owns
 * the text. The second is for "gate.listen". */
TRP_API const char *trp_node_address(const trp_node *node, const char *key);
TRP_API const char *trp_node_gate_address(const trp_node *node);
