/* The control socket. A client sends one line of JSON, gets one back, and is closed. A thread of
 * its own serves it, so it answers whatever the workers are doing. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "scheduler/json.h"
#include <troupe/node.h>

#define CONTROL_SOCKET_NAME "control.sock"

struct control_socket;

/* An address holds only 107 bytes of path, so this goes through the folder's descriptor. */
static inline struct sockaddr_un control_address(int folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CONTROL_SOCKET_NAME,
             folder);
    return address;
}

/* The node must hold its folder's lock. Sets `node->control`. */
TRP_CHECKED trp_status trp__control_open(trp_node *node, trp_error *error);
/* Removes the socket and ends the thread. */
void trp__control_close(struct control_socket *control);
/* Last of all, since it answers those who wait for the node to stop. */
void trp__control_free(struct control_socket *control, bool all_saved);

/* For commands, on the control thread. Each client is a descriptor, which these take. */

/* Runs a request's command. */
void trp__control_execute(trp_node *node, int client, const json_t *request);
/* Returns false, and does not take the client, if too many wait already. */
TRP_CHECKED bool trp__control_answer_when_stopped(struct control_socket *control, int client);
/* These two may be called on any thread. The first also takes `fields`, an object. */
void trp__control_answer(int client, json_t *fields);
void trp__control_refuse(int client, trp_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
