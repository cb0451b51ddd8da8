/* Passwords, hashed with Argon2id on threads of their own. Both functions wait, and return
 * TRP_OVERLOADED if too many others are waiting. */
#pragma once

#include "world.h"

/* `*hash` is text in the arena, which includes the salt and the cost. */
trp_status password_hash(const char *password, char **hash);

/* TRP_DENIED if it is wrong. With a null `hash` every password is wrong, and takes as long. */
trp_status password_check(const char *password, const char *hash);
