/* Certificates and settings for TLS 1.2 and 1.3. Any thread may use them for new streams. */
#pragma once

#include <stdint.h>

#include "scheduler/clock.h"
#include <troupe/status.h>

struct tls;

/* Both read PEM files, so workers do not call them. They return TRP_INVALID_ARGUMENT for a file
 * that is unreadable or wrong. Without `authorities_file` a client trusts the system's. */
TRP_CHECKED trp_status trp__tls_for_server(const char *chain_file, const char *key_file,
                                           struct tls **tls, trp_error *error);
TRP_CHECKED trp_status trp__tls_for_client(const char *authorities_file, struct tls **tls,
                                           trp_error *error);

/* Returns TRP_INVALID_ARGUMENT, with the subject and the dates, if a certificate in the chain of a
 * server's `tls` has expired or is not yet valid. Any thread. */
TRP_CHECKED trp_status trp__tls_check_dates(struct tls *tls, trp_error *error);

/* A server's key encrypts session tickets for this long, and decrypts them for as long again. */
constexpr uint64_t TLS_TICKET_PERIOD_NS = 3600 * NS_PER_SECOND;

/* For tests: replaces the clock by which a server's ticket keys age, before its first handshake.
 * `clock` must outlive `tls`. */
void trp__tls_set_clock(struct tls *tls, const struct clock *clock);

enum {
    TLS_KEY_BYTES = 32
};

/* TLS 1.3 with no certificates, for either end: each trusts whoever holds the same key. */
TRP_CHECKED trp_status trp__tls_for_peers(const uint8_t key[TLS_KEY_BYTES], struct tls **tls,
                                          trp_error *error);

/* Returns another reference. Streams hold their own. Both take null. */
struct tls *trp__tls_share(struct tls *tls);
void trp__tls_release(struct tls *tls);
