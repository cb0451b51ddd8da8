/* Certificates that are outside their validity period, at a start and in a reload. */
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "services/probe.h"
#include <troupe/reload.h>

struct certificate {
    const char *name, *start, *end;
};

static const struct certificate valid = {"valid", "20200101000000Z", "22000101000000Z"},
                                renewed = {"renewed", "20210101000000Z", "22000101000000Z"},
                                expired = {"old", "20200102030405Z", "20210607080910Z"},
                                future = {"new", "21990101000000Z", "22000101000000Z"};

static char path[64];

static void create_file(void)
{
    snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("node.pem", MFD_CLOEXEC));
}

TestSuite(certificates, .init = create_file, .fini = wire_stop, .timeout = 120);

static void write_certificate(FILE *file, const struct certificate *fields, EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    CHECK(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)fields->name, -1,
                                     -1, 0) &&
          X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
          ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), fields->start) &&
          ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), fields->end) &&
          X509_sign(certificate, key, EVP_sha256()) && PEM_write_X509(file, certificate));
    X509_free(certificate);
}

/* Writes the node's key and chain. `intermediate` may be null. */
static void write_chain(const struct certificate *leaf, const struct certificate *intermediate)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    FILE *file = fopen(path, "we");
    CHECK(file && PEM_write_PrivateKey(file, key, nullptr, nullptr, 0, nullptr, nullptr));
    write_certificate(file, leaf, key);
    if (intermediate)
        write_certificate(file, intermediate, key);
    fclose(file);
    EVP_PKEY_free(key);
}

static void start_node(void)
{
    char option[256];
    snprintf(option, sizeof option,
             "gate.tls={listen: '127.0.0.1:0', certificate: '%s', key: '%s'}", path, path);
    probe_start(option);
}

static void expect_served_certificate(const struct certificate *expected)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *ssl = SSL_new(context);
    int fd = wire_dial("gate.tls.listen");
    CHECK(SSL_set_fd(ssl, fd) && SSL_connect(ssl) == 1);
    char subject[64];
    X509_NAME_oneline(X509_get_subject_name(SSL_get0_peer_certificate(ssl)), subject,
                      sizeof subject);
    cr_assert_str_eq(subject + strlen("/CN="), expected->name);
    SSL_free(ssl);
    SSL_CTX_free(context);
    wire_close(fd);
}

static void expect_refused_reload(const char *expected_text)
{
    trp_reload_report report;
    CHECK_EQ(trp_node_reload(test_node, nullptr, &report), TRP_INVALID_ARGUMENT);
    cr_assert(strstr(report.error.text, "gate.tls.certificate") &&
                  strstr(report.error.text, expected_text),
              "%s", report.error.text);
    expect_served_certificate(&valid);
}

Test(certificates, reload_refuses_one_that_is_not_valid_now_and_keeps_the_old)
{
    write_chain(&valid, &renewed);
    start_node();
    write_chain(&expired, nullptr);
    expect_refused_reload("\"/CN=old\" has expired: its validity period is 2020-01-02T03:04:05Z to "
                          "2021-06-07T08:09:10Z");
    write_chain(&future, nullptr);
    expect_refused_reload("\"/CN=new\" is not yet valid: its validity period is 2199-01-01");
    write_chain(&renewed, &expired);
    expect_refused_reload("\"/CN=old\" has expired");

    write_chain(&renewed, &valid);
    CHECK_OK(trp_node_reload(test_node, nullptr, &(trp_reload_report){}));
    expect_served_certificate(&renewed);
}

Test(certificates, start_with_an_expired_one_logs_an_error_and_serves)
{
    write_chain(&expired, nullptr);
    start_node();
    AWAIT(log_count("\"/CN=old\" has expired"));
    expect_served_certificate(&expired);
}
