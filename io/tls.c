/* TLS, by OpenSSL. It reads the caller's bytes and writes to the layer's output through a BIO of
 * our own, since a memory BIO would copy both once more and keep its largest size for good. */
#include "io/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "io/layer.h"
#include "io/tickets.h"

struct tls_layer {
    struct layer layer;
    SSL *ssl;
    const uint8_t *input; /* Only during a read. */
    size_t input_size;
};

static SSL_CTX *context_of(struct tls *tls)
{
    return (SSL_CTX *)tls;
}

static struct tls_layer *tls_layer_of(struct layer *layer)
{
    return container_of(layer, struct tls_layer, layer);
}

/* The first cause of the last failure. It empties this thread's queue of errors. */
static const char *take_reason(void)
{
    unsigned long code = ERR_peek_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code))
        return strerror(ERR_GET_REASON(code));
    return ERR_reason_error_string(code) ?: "unknown error";
}

/* Certificates */

static SSL_CTX *create_context(const SSL_METHOD *method)
{
    SSL_CTX *context = must(SSL_CTX_new(method));
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_ciphersuites(
        context, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256:TLS_AES_256_GCM_SHA384");
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    /* A returning client brings a ticket instead, which needs neither memory nor a lock. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    /* An empty passphrase, or else an encrypted key would ask for one on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    ERR_clear_error();
    return context;
}

static trp_status reject_file(SSL_CTX *context, const char *role, const char *file,
                              trp_error *error)
{
    trp__fail(error, TRP_INVALID_ARGUMENT, "cannot use %s as %s: %s", file, role, take_reason());
    SSL_CTX_free(context);
    return TRP_INVALID_ARGUMENT;
}

trp_status trp__tls_for_server(const char *chain_file, const char *key_file, struct tls **tls,
                               trp_error *error)
{
    SSL_CTX *context = create_context(TLS_server_method());
    if (!SSL_CTX_use_certificate_chain_file(context, chain_file))
        return reject_file(context, "a PEM certificate", chain_file, error);
    if (!SSL_CTX_use_PrivateKey_file(context, key_file, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(context))
        return reject_file(context, "the certificate's unencrypted PEM key", key_file, error);
    trp__tickets_enable_rotation(context);
    *tls = (struct tls *)context;
    return TRP_OK;
}

void trp__tls_set_clock(struct tls *tls, const struct clock *clock)
{
    trp__tickets_set_clock(context_of(tls), clock);
}

struct date_text {
    char text[32];
};

static struct date_text format_date(const ASN1_TIME *date)
{
    struct date_text result = {"a malformed date"};
    struct tm fields;
    if (ASN1_TIME_to_tm(date, &fields))
        strftime(result.text, sizeof result.text, "%FT%TZ", &fields);
    return result;
}

static trp_status check_certificate_dates(const X509 *certificate, trp_error *error)
{
    const ASN1_TIME *start = X509_get0_notBefore(certificate),
                    *end = X509_get0_notAfter(certificate);
    bool has_started = X509_cmp_current_time(start) < 0;
    if (has_started && X509_cmp_current_time(end) > 0)
        return TRP_OK;
    char subject[256] = "";
    X509_NAME_oneline(X509_get_subject_name(certificate), subject, sizeof subject);
    return trp__fail(error, TRP_INVALID_ARGUMENT,
                     "the certificate \"%s\" %s: its validity period is %s to %s", subject,
                     has_started ? "has expired" : "is not yet valid", format_date(start).text,
                     format_date(end).text);
}

trp_status trp__tls_check_dates(struct tls *tls, trp_error *error)
{
    TRP_TRY(check_certificate_dates(SSL_CTX_get0_certificate(context_of(tls)), error));
    STACK_OF(X509) *chain = nullptr;
    SSL_CTX_get0_chain_certs(context_of(tls), &chain);
    for (int i = 0; i < sk_X509_num(chain); i++)
        TRP_TRY(check_certificate_dates(sk_X509_value(chain, i), error));
    return TRP_OK;
}

trp_status trp__tls_for_client(const char *authorities_file, struct tls **tls, trp_error *error)
{
    SSL_CTX *context = create_context(TLS_client_method());
    if (!authorities_file)
        SSL_CTX_set_default_verify_paths(context);
    else if (!SSL_CTX_load_verify_file(context, authorities_file))
        return reject_file(context, "PEM certificates", authorities_file, error);
    *tls = (struct tls *)context;
    return TRP_OK;
}

/* A pre-shared key */

/* Where a context keeps it. A constant, though OpenSSL has to choose it. */
static int key_index;

static void free_key(void *, void *key, CRYPTO_EX_DATA *, int, long, void *)
{
    OPENSSL_clear_free(key, TLS_KEY_BYTES);
}

static void choose_key_index(void)
{
    key_index = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, free_key);
}

static unsigned find_key(SSL *ssl, const char *, unsigned char *key, unsigned)
{
    memcpy(key, SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), key_index), TLS_KEY_BYTES);
    return TLS_KEY_BYTES;
}

static unsigned offer_key(SSL *ssl, const char *hint, char *identity, unsigned identity_room,
                          unsigned char *key, unsigned room)
{
    snprintf(identity, identity_room, "troupe");
    return find_key(ssl, hint, key, room);
}

/* It trusts no authority, so a server that shows a certificate instead of the key fails. */
trp_status trp__tls_for_peers(const uint8_t key[TLS_KEY_BYTES], struct tls **tls, trp_error *)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_key_index);
    SSL_CTX *context = create_context(TLS_method());
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    /* A key that is given in this way goes with SHA-256. */
    SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_ex_data(context, key_index, must(OPENSSL_memdup(key, TLS_KEY_BYTES)));
    SSL_CTX_set_psk_client_callback(context, offer_key);
    SSL_CTX_set_psk_server_callback(context, find_key);
    *tls = (struct tls *)context;
    return TRP_OK;
}

/* References */

struct tls *trp__tls_share(struct tls *tls)
{
    if (tls)
        SSL_CTX_up_ref(context_of(tls));
    return tls;
}

void trp__tls_release(struct tls *tls)
{
    SSL_CTX_free(context_of(tls));
}

/* The BIO */

static int bio_read(BIO *bio, char *bytes, size_t room, size_t *size)
{
    struct tls_layer *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *size = MIN(room, tls->input_size);
    if (*size == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, tls->input, *size);
    tls->input += *size;
    tls->input_size -= *size;
    return 1;
}

static int bio_write(BIO *bio, const char *bytes, size_t size, size_t *written)
{
    struct tls_layer *tls = BIO_get_data(bio);
    buffer_add(&tls->layer.output, bytes, size);
    *written = size;
    return 1;
}

static long bio_control(BIO *, int command, long, void *)
{
    return command == BIO_CTRL_FLUSH;
}

/* A constant, though OpenSSL has to allocate it. */
static BIO_METHOD *bio_method;

static void define_bio_method(void)
{
    bio_method = must(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "troupe"));
    BIO_meth_set_read_ex(bio_method, bio_read);
    BIO_meth_set_write_ex(bio_method, bio_write);
    BIO_meth_set_ctrl(bio_method, bio_control);
}

/* The layer */

static void heed_failure(struct tls_layer *tls, int result)
{
    int kind = SSL_get_error(tls->ssl, result);
    long verdict = SSL_get_verify_result(tls->ssl);
    if (kind == SSL_ERROR_ZERO_RETURN && tls->layer.state == LAYER_OPEN) {
        tls->layer.state = LAYER_FINISHED;
    } else if (kind != SSL_ERROR_WANT_READ) {
        const char *reason = take_reason();
        trp__layer_break(&tls->layer, "TLS failed: %s",
                         verdict == X509_V_OK ? reason : X509_verify_cert_error_string(verdict));
    }
}

static void shake_hands(struct tls_layer *tls)
{
    ERR_clear_error();
    int result = SSL_do_handshake(tls->ssl);
    if (result == 1)
        tls->layer.state = LAYER_OPEN;
    else
        heed_failure(tls, result);
}

static void tls_read(struct layer *layer, const uint8_t *bytes, size_t size, struct buffer *carried)
{
    struct tls_layer *tls = tls_layer_of(layer);
    tls->input = bytes;
    tls->input_size = size;
    if (layer->state == LAYER_OPENING)
        shake_hands(tls);
    if (unlikely(ERR_peek_error())) /* Left by other code. Looking costs less than clearing. */
        ERR_clear_error();
    while (layer->state == LAYER_OPEN && (tls->input_size > 0 || SSL_has_pending(tls->ssl))) {
        uint8_t record[SSL3_RT_MAX_PLAIN_LENGTH];
        int result = SSL_read(tls->ssl, record, sizeof record);
        if (result > 0) {
            buffer_add(carried, record, (size_t)result);
            continue;
        }
        heed_failure(tls, result);
        if (tls->input_size == 0)
            break;
    }
    tls->input_size = 0;
}

static void tls_write(struct layer *layer, struct buffer *from)
{
    size_t written;
    if (!SSL_write_ex(tls_layer_of(layer)->ssl, buffer_bytes(from), buffer_size(from), &written))
        trp__layer_break(layer, "TLS failed: %s", take_reason());
    trp__buffer_clear(from);
}

static void tls_say_goodbye(struct layer *layer)
{
    if (SSL_shutdown(tls_layer_of(layer)->ssl) < 0)
        ERR_clear_error();
}

static void tls_free(struct layer *layer)
{
    SSL_free(tls_layer_of(layer)->ssl);
    free(tls_layer_of(layer));
}

static void greet_server(struct tls_layer *tls, const char *name)
{
    SSL_set_connect_state(tls->ssl);
    SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, nullptr);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls->ssl), name) ||
        (SSL_set1_host(tls->ssl, name) && SSL_set_tlsext_host_name(tls->ssl, name)))
        shake_hands(tls);
    else
        trp__layer_break(&tls->layer, "TLS failed: %s", take_reason());
}

struct layer *trp__tls_layer(struct tls *settings, const char *server_name)
{
    static const struct layer_kind kind = {
        .opens_slowly = true,
        .read = tls_read,
        .write = tls_write,
        .say_goodbye = tls_say_goodbye,
        .free = tls_free,
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_bio_method);

    struct tls_layer *tls = must(calloc(1, sizeof *tls));
    tls->layer.kind = &kind;
    tls->ssl = must(SSL_new(context_of(settings)));
    BIO *bio = must(BIO_new(bio_method));
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    if (server_name)
        greet_server(tls, server_name);
    else
        SSL_set_accept_state(tls->ssl);
    return &tls->layer;
}
