/* The far end of one connection, which a test scripts frame by frame on the client's thread. */
#pragma once

#include <troupe/client.h>

#include "io/frame.h"
#include "io/rig.h"

/* The suite's timeout is the deadline. */
#define CLIENT_UNTIL(condition) \
    while (!(condition))        \
    trp_client_poll(client, 1)

extern trp_client *client;
extern trp_connection *connection;
extern int server_fd;

/* Creates the client on the rig's kind of back end, and connects it. */
void server_start(trp_client_options options, trp_connection_options connection_options);
void server_stop(void);

/* Polls the client until a frame arrives. Its body lasts until the next one. */
struct frame server_read(void);
/* Polls the client until all is sent. */
void server_write_bytes(const void *bytes, size_t size);
/* `body` is a string, so it holds no zero. */
void server_write(uint16_t opcode, uint16_t status, uint32_t call, const char *body);
