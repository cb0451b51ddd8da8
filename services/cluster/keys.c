#include "services/cluster/keys.h"

#include <endian.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "io/tls.h"
#include "scheduler/base.h"
#include "services/cluster/cluster.h"

static struct key sign(const uint8_t *key, size_t key_size, const void *bytes, size_t size)
{
    struct key signature;
    must(HMAC(EVP_sha256(), key, (int)key_size, bytes, size, signature.bytes, nullptr));
    return signature;
}

struct key trp__key_derive(const struct secret *secret, enum key_use use,
                           const struct challenges *challenges)
{
    struct {
        char label[15];
        uint8_t use;
        struct challenges challenges;
    } text = {"troupe link", (uint8_t)use, *challenges};
    return sign(secret->bytes, secret->size, &text, sizeof text);
}

struct key trp__key_of_lane(const struct key *of_contact, uint32_t node, uint32_t worker)
{
    const uint32_t text[] = {htole32(node), htole32(worker)};
    return sign(of_contact->bytes, sizeof of_contact->bytes, text, sizeof text);
}

bool trp__key_matches(const struct key *key, const uint8_t *bytes, size_t size)
{
    return size == sizeof key->bytes && CRYPTO_memcmp(key->bytes, bytes, size) == 0;
}

bool trp__member_encrypts(const struct cluster_config *cluster, uint32_t node)
{
    const struct member_config *member = &cluster->nodes[node];
    if (cluster->encrypt != ENCRYPT_AUTO)
        return cluster->encrypt == ENCRYPT_ALWAYS;
    return !trp__address_is_loopback(member->listen.value) ||
           !trp__address_is_loopback(member_address(member));
}

trp_status trp__cluster_make_tls(const struct config *config, const struct secret *secret,
                                 struct tls **tls, trp_error *error)
{
    const struct cluster_config *cluster = &config->cluster;
    *tls = nullptr;
    for (uint32_t node = 0; secret && !*tls && node < cluster->node_count; node++) {
        bool may_be_needed = TROUPE_TLS && config_is_elastic(config); /* By a node that joins. */
        if (!trp__member_encrypts(cluster, node) && !may_be_needed)
            continue;
        struct key key = trp__key_derive(secret, KEY_OF_TLS, &(struct challenges){});
        trp_error cause;
        if (trp__tls_for_peers(key.bytes, tls, &cause) != TRP_OK)
            return trp__fail(error, TRP_INVALID_ARGUMENT,
                             "%s: links to this node are encrypted unless cluster.encrypt is "
                             "never, but %s",
                             cluster->nodes[node].listen.origin, cause.text);
    }
    return TRP_OK;
}
