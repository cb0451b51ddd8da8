/* TLS for the load generator, by OpenSSL, and a certificate for its server. */
#pragma once

#include <stddef.h>

/* Writes a new key, and a certificate that it has signed, to one PEM file. */
void bench_certificate_write(const char *path);

struct secure;

/* Shakes hands over a blocking socket. It checks no certificate. Null if that fails. */
struct secure *bench_secure_open(int socket);
void bench_secure_free(struct secure *secure);

/* Neither touches the socket. Each returns its result and updates `*size`; the result lasts until
 * the next call of the same function on this connection. The second returns null if it fails. */
const void *bench_secure_seal(struct secure *secure, const void *bytes, size_t *size);
const void *bench_secure_unseal(struct secure *secure, const void *bytes, size_t *size);
