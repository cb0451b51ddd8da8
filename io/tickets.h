/* Private to io/: the rotating keys that encrypt TLS session tickets. A stolen key decrypts the
 * sessions whose tickets it has encrypted, so each is used for a bounded time and then erased. */
#pragma once

#include <openssl/ssl.h>

#include "scheduler/clock.h"

/* Gives a server's new context its own keys, which are freed with it. Handshakes on any thread may
 * then use them. */
void trp__tickets_enable_rotation(SSL_CTX *context);

/* Serves trp__tls_set_clock, for a context that has such keys. */
void trp__tickets_set_clock(SSL_CTX *context, const struct clock *clock);
