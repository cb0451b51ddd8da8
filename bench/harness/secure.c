#include "harness/secure.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "harness/machine.h"

enum {
    DAY_S = 86400,
    ROOM_BYTES = 2048, /* More than a connection ever has in flight. */
};

struct secure {
    SSL *ssl;
    uint8_t sealed[ROOM_BYTES], unsealed[ROOM_BYTES];
};

void bench_certificate_write(const char *path)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    FILE *file = fopen(path, "we");
    bool written = key && certificate && file && X509_set_pubkey(certificate, key) &&
                   X509_gmtime_adj(X509_getm_notBefore(certificate), 0) &&
                   X509_gmtime_adj(X509_getm_notAfter(certificate), DAY_S) &&
                   X509_sign(certificate, key, EVP_sha256()) && PEM_write_X509(file, certificate) &&
                   PEM_write_PrivateKey(file, key, nullptr, nullptr, 0, nullptr, nullptr);
    bench_require(file && fclose(file) == 0 && written ? 0 : -1, path);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

struct secure *bench_secure_open(int socket)
{
    struct secure *secure = bench_allocate(1, sizeof *secure);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    secure->ssl = SSL_new(context);
    SSL_CTX_free(context);
    if (!secure->ssl || !SSL_set_fd(secure->ssl, socket) || SSL_connect(secure->ssl) != 1) {
        bench_secure_free(secure);
        return nullptr;
    }
    SSL_set_bio(secure->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_read_ahead(secure->ssl, 1);
    return secure;
}

void bench_secure_free(struct secure *secure)
{
    if (secure)
        SSL_free(secure->ssl);
    free(secure);
}

const void *bench_secure_seal(struct secure *secure, const void *bytes, size_t *size)
{
    bool sealed = SSL_write_ex(secure->ssl, bytes, *size, size) &&
                  BIO_read_ex(SSL_get_wbio(secure->ssl), secure->sealed, ROOM_BYTES, size);
    bench_require(sealed ? 0 : -1, "SSL_write");
    return secure->sealed;
}

const void *bench_secure_unseal(struct secure *secure, const void *bytes, size_t *size)
{
    BIO *input = SSL_get_rbio(secure->ssl);
    BIO_write(input, bytes, (int)*size);
    *size = 0;
    do {
        int result = SSL_read(secure->ssl, secure->unsealed + *size, (int)(ROOM_BYTES - *size));
        if (result <= 0)
            return SSL_want_read(secure->ssl) ? secure->unsealed : nullptr;
        *size += (size_t)result;
    } while (SSL_has_pending(secure->ssl));
    return secure->unsealed;
}
