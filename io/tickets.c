#include "io/tickets.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <string.h>

#include "io/tls.h"
#include "scheduler/base.h"

/* The results of OpenSSL's callback. */
enum {
    TICKET_ERROR = -1,
    TICKET_UNUSABLE = 0, /* The handshake goes on without it. */
    TICKET_ISSUED = 1,
    TICKET_ACCEPTED_AND_RENEWED = 2,
};

struct ticket_key {
    struct {
        uint8_t name[16], cipher_key[32], mac_key[32];
    } material;
    /* It encrypts until this time, and decrypts for one period more. 0 if there is no key. */
    uint64_t retires_ns;
};

struct ticket_keys {
    const struct clock *clock;
    pthread_mutex_t lock;
    struct ticket_key current, previous;
};

/* Where a context keeps its struct ticket_keys. A constant, though OpenSSL has to choose it. */
static int keys_index;

static void free_keys(void *, void *keys, CRYPTO_EX_DATA *, int, long, void *)
{
    if (keys)
        pthread_mutex_destroy(&((struct ticket_keys *)keys)->lock);
    OPENSSL_clear_free(keys, sizeof(struct ticket_keys));
}

static void allocate_keys_index(void)
{
    keys_index = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, free_keys);
}

/* If there is no randomness, it leaves no current key. */
static void rotate_keys(struct ticket_keys *keys, uint64_t now_ns)
{
    if (keys->current.retires_ns && now_ns >= keys->current.retires_ns) {
        keys->previous = keys->current;
        OPENSSL_cleanse(&keys->current, sizeof keys->current);
    }
    if (now_ns >= keys->previous.retires_ns + TLS_TICKET_PERIOD_NS)
        OPENSSL_cleanse(&keys->previous, sizeof keys->previous);
    if (!keys->current.retires_ns &&
        RAND_priv_bytes((uint8_t *)&keys->current.material, sizeof keys->current.material) == 1)
        keys->current.retires_ns = now_ns + TLS_TICKET_PERIOD_NS;
}

/* Copies the key of that name, or the current one if `name` is null. Returns whether it exists. */
static bool copy_key(struct ticket_keys *keys, const uint8_t *name, struct ticket_key *key)
{
    pthread_mutex_lock(&keys->lock);
    rotate_keys(keys, keys->clock->now_ns(keys->clock));
    bool is_current =
        !name || memcmp(name, keys->current.material.name, sizeof key->material.name) == 0;
    *key = is_current ? keys->current : keys->previous;
    pthread_mutex_unlock(&keys->lock);
    return key->retires_ns &&
           (is_current || memcmp(name, key->material.name, sizeof key->material.name) == 0);
}

static bool apply_key(struct ticket_key *key, const uint8_t *iv, EVP_CIPHER_CTX *cipher,
                      EVP_MAC_CTX *mac, int is_encrypting)
{
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key->material.mac_key,
                                          sizeof key->material.mac_key),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_end(),
    };
    return EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, key->material.cipher_key, iv,
                             is_encrypting) &&
           EVP_MAC_CTX_set_params(mac, parameters);
}

/* A ticket is always renewed, because a TLS 1.3 client uses each only once. */
static int select_key(SSL *ssl, uint8_t *name, uint8_t *iv, EVP_CIPHER_CTX *cipher,
                      EVP_MAC_CTX *mac, int is_encrypting)
{
    struct ticket_keys *keys = SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), keys_index);
    if (is_encrypting && RAND_bytes(iv, EVP_CIPHER_get_iv_length(EVP_aes_256_cbc())) != 1)
        return TICKET_ERROR;
    struct ticket_key key;
    int result;
    if (!copy_key(keys, is_encrypting ? nullptr : name, &key))
        result = is_encrypting ? TICKET_ERROR : TICKET_UNUSABLE;
    else if (!apply_key(&key, iv, cipher, mac, is_encrypting))
        result = TICKET_ERROR;
    else
        result = is_encrypting ? TICKET_ISSUED : TICKET_ACCEPTED_AND_RENEWED;
    if (result == TICKET_ISSUED)
        memcpy(name, key.material.name, sizeof key.material.name);
    OPENSSL_cleanse(&key, sizeof key);
    return result;
}

void trp__tickets_enable_rotation(SSL_CTX *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, allocate_keys_index);
    struct ticket_keys *keys = must(OPENSSL_zalloc(sizeof *keys));
    keys->clock = &trp__monotonic_clock;
    pthread_mutex_init(&keys->lock, nullptr);
    if (!SSL_CTX_set_ex_data(context, keys_index, keys))
        trp__panic("out of memory");
    /* So that every ticket's key lasts for the lifetime that the client is told. */
    SSL_CTX_set_timeout(context, (long)(TLS_TICKET_PERIOD_NS / NS_PER_SECOND));
    SSL_CTX_set_tlsext_ticket_key_evp_cb(context, select_key);
}

void trp__tickets_set_clock(SSL_CTX *context, const struct clock *clock)
{
    ((struct ticket_keys *)SSL_CTX_get_ex_data(context, keys_index))->clock = clock;
}
