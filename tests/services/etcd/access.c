#include <stdio.h>
#include <string.h>

#include "client.h"

#define PASSWORD "s3cret \"é\""
#define USER "etcd_user: node, etcd_password: '" PASSWORD "'"
#define TRUSTING(name) "etcd_ca: " CERTIFICATES name ".pem, "
#define SHOWING(name) \
    "etcd_certificate: " CERTIFICATES name ".pem, etcd_key: " CERTIFICATES name ".key, "

TestSuite(access, .init = set_up, .fini = tear_down, .timeout = 120);

static void expect_refusal(const char *keys, const char *words)
{
    struct client *client = client_try(server_url(), keys);
    cr_expect_null(client->notary, "accepted: %s", keys);
    cr_expect(strstr(client->error.text, words), "%s gave: %s", keys, client->error.text);
    cr_expect_null(strstr(client->error.text, "s3cret"));
    client_close(client);
    cr_expect_eq(client_logged(client, "s3cret"), 0);
}

static void append_to(const char *path, const char *text)
{
    FILE *file = fopen(path, "ae");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void trust(const char *certificate)
{
    char text[4096] = "";
    FILE *file = fopen(certificate, "re");
    cr_assert(file && fread(text, 1, sizeof text - 1, file) && fclose(file) == 0);
    append_to("trusted.pem", text);
}

/* The user may use the keys from "troupe/" up to "troupe0". */
static void require_users(void)
{
    server_ask("auth/user/add", "{'name': 'root', 'password': 'root'}");
    server_ask("auth/user/grant", "{'user': 'root', 'role': 'root'}");
    server_ask("auth/user/add", "{'name': 'node', 'password': 's3cret \\'é\\''}");
    server_ask("auth/role/add", "{'name': 'node'}");
    server_ask("auth/role/grant", "{'name': 'node', 'perm': {'permType': 'READWRITE', "
                                  "'key': 'dHJvdXBlLw==', 'range_end': 'dHJvdXBlMA=='}}");
    server_ask("auth/user/grant", "{'user': 'node', 'role': 'node'}");
    server_ask("auth/enable", "{}");
}

static void expect_every_call_to_work(struct client *client)
{
    struct notary *notary = client->notary;
    struct snapshot all;
    uint64_t count;
    cr_expect_eq(client_make(client, "a", "1"), TRP_OK);
    EVENTUALLY(client_sees(client, "a=1 "));
    cr_assert_eq(notary->list(notary, &all), TRP_OK);
    cr_expect_eq(notary->remove(notary, all.records, all.count), TRP_OK);
    trp__snapshot_free(&all);
    EVENTUALLY(client_sees(client, ""));
    cr_expect_eq(notary->count(notary, "a", &count), TRP_OK);
    client_await_renewals(client, 1);
}

Test(access, a_user_logs_in_whenever_etcd_asks)
{
    server_start("--bcrypt-cost 4");
    append_to("password", PASSWORD "\n");
    struct client *client =
        client_following(server_url(), "etcd_user: node, etcd_password_file: password");
    require_users();
    expect_every_call_to_work(client);
    /* This ends the user's tokens. */
    server_ask("auth/user/changepw", "{'name': 'node', 'password': 's3cret \\'é\\''}");
    expect_every_call_to_work(client);

    expect_refusal("", "it wants a cluster.etcd_user");
    expect_refusal("etcd_user: node, etcd_password: s3cret", "invalid user ID or password");
    expect_refusal("name: other, " USER, "permission denied");

    struct client *leaver = client_open(server_url(), USER);
    cr_expect_eq(client_make(leaver, "b", "2"), TRP_OK);
    client_close(leaver);
    expect_listed(client, "");
    cr_expect_eq(client_logged(client, "\n"), 0);

    server_ask("auth/user/changepw", "{'name': 'node', 'password': 'another'}");
    cr_expect_eq(client_make(client, "a", "1"), TRP_FAILED);
    cr_expect_eq(client_make(client, "a", "1"), TRP_FAILED);
    client_close(client);
    cr_expect_eq(client_logged(client, "invalid user ID or password"), 1);
}

Test(access, both_ends_check_certificates)
{
    /* etcd's gateway is a client of etcd, and shows the server's certificate. */
    trust(CERTIFICATES "first.pem");
    trust(CERTIFICATES "nameless.pem");
    server_start("--bcrypt-cost 4 --cert-file " CERTIFICATES "first.pem --key-file " CERTIFICATES
                 "first.key --client-cert-auth --trusted-ca-file trusted.pem");
    expect_every_call_to_work(client_following(server_url(), TRUSTING("first") SHOWING("first")));
    clients_close();

    expect_refusal(SHOWING("first"), "certificate problem");
    expect_refusal(TRUSTING("second") SHOWING("first"), "certificate problem");
    expect_refusal(TRUSTING("first"), "it wants a cluster.etcd_certificate");
    expect_refusal(TRUSTING("first") SHOWING("second"), "it wants a cluster.etcd_certificate");
    expect_refusal(TRUSTING("first") "etcd_certificate: " CERTIFICATES
                                     "first.pem, etcd_key: " CERTIFICATES "second.key",
                   "private key");

    require_users();
    expect_refusal(TRUSTING("first") SHOWING("first") USER, "CommonName");
    expect_every_call_to_work(
        client_following(server_url(), TRUSTING("first") SHOWING("nameless") USER));
}
