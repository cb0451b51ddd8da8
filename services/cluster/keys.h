/* All that is derived from the cluster's secret, by HMAC-SHA256. Any thread. */
#pragma once

#include "services/node/config.h"

struct key {
    uint8_t bytes[32];
};

/* A random number from each end of a control connection. */
struct challenges {
    struct key dialler, listener;
};

enum key_use {
    KEY_DIALLERS_PROOF,
    KEY_LISTENERS_PROOF,
    KEY_OF_CONTACT,
    KEY_OF_TLS,
};

struct key trp__key_derive(const struct secret *secret, enum key_use use,
                           const struct challenges *challenges);
/* What one worker shows to open its lane. It is good for that contact alone. */
struct key trp__key_of_lane(const struct key *of_contact, uint32_t node, uint32_t worker);
/* In constant time. */
bool trp__key_matches(const struct key *key, const uint8_t *bytes, size_t size);

/* Whether connections to this node are encrypted. Both ends tell from the configuration alone. */
bool trp__member_encrypts(const struct cluster_config *cluster, uint32_t node);
