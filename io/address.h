/* Addresses as people write them: "127.0.0.1:7000", "localhost:7000", "[::1]:7000". These calls
 * may block, so workers do not make them. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

#include <troupe/status.h>

enum {
    ADDRESS_TEXT_BYTES = 64
};

/* Checks the spelling only. Returns TRP_OK or TRP_INVALID_ARGUMENT. */
TRP_CHECKED trp_status trp__address_check(const char *address, trp_error *error);

bool trp__is_port(const char *text);
/* The host of an address that is spelt well, without brackets. The caller frees it. */
char *trp__address_host(const char *address);

/* Both go by the spelling, and never block. Of names, only "localhost" is loopback. */
bool trp__address_is_numeric(const char *address);
bool trp__address_is_loopback(const char *address);

/* Opens a listening socket, which the caller owns, and writes the address that it really has.
 * Returns TRP_ALREADY_EXISTS if the port is in use. */
TRP_CHECKED trp_status trp__address_listen(const char *address, int *fd,
                                           char bound[ADDRESS_TEXT_BYTES], trp_error *error);

/* An address as the kernel takes it. */
struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_storage storage;
    };
    socklen_t size;
};

/* Returns TRP_INVALID_ARGUMENT for bad spelling, or TRP_NOT_FOUND for an unknown host. */
TRP_CHECKED trp_status trp__address_resolve(const char *address, struct endpoint *endpoint,
                                            trp_error *error);

/* Never blocks. An IPv4 client of an IPv6 socket is written as IPv4. */
void trp__endpoint_describe(const struct endpoint *endpoint, char text[ADDRESS_TEXT_BYTES]);

uint16_t trp__endpoint_port(const struct endpoint *endpoint);
void trp__endpoint_set_port(struct endpoint *endpoint, uint16_t port);

/* Starts to connect, and never blocks. The caller owns the socket, and can open a stream
 * on it at once: a refusal then ends that stream. */
TRP_CHECKED trp_status trp__endpoint_connect(const struct endpoint *endpoint, int *fd,
                                             trp_error *error);

/* Raises the process's descriptor limit to the hard one. */
void trp__raise_descriptor_limit(void);
