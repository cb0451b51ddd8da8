#include <string.h>

#include "client.h"

TestSuite(configuration, .init = set_up, .fini = tear_down, .timeout = 120);

/* No request is made for any of these. */
static void refuse(const char *urls, const char *keys, const char *words)
{
    struct client *client = client_try(urls, keys);
    cr_expect_null(client->notary);
    cr_expect(strstr(client->error.text, words), "%s, %s gave: %s", urls, keys, client->error.text);
    cr_expect_null(strstr(client->error.text, "s3cret"));
}

Test(configuration, bad_urls_are_refused_and_not_quoted)
{
    refuse("127.0.0.1:1", "", "<text>:4: cluster.etcd: expected http://HOST:PORT");
    refuse("http://127.0.0.1:1,ftp://127.0.0.1:1", "", "expected http://HOST:PORT");
    refuse("http://127.0.0.1:1/v3", "", "expected http://HOST:PORT");
    refuse("http://", "", "expected http://HOST:PORT");
    refuse(" , ", "", "expected 1 to 16 URLs");
    refuse("http://node:s3cret@127.0.0.1:1", "", "go in cluster.etcd_user");
    refuse("https://127.0.0.1:1,http://127.0.0.1:1", "etcd_ca: a", "need https:// in every URL");
}

Test(configuration, keys_that_cannot_work_are_refused)
{
    const char *url = "https://127.0.0.1:1";
    refuse(url, "name: a/b", "cluster.name: expected a name");
    refuse(url, "lease_ms: 9", "cluster.lease_ms: expected a whole number from 10");
    refuse(url, "etcd_key: a", "need each other");
    refuse(url, "etcd_user: a", "need each other");
    refuse(url, "etcd_password: s3cret", "need each other");
    refuse(url, "etcd_user: a, etcd_password: s3cret, etcd_password_file: a", "not both");
    refuse(url, "etcd_ca: none", "cluster.etcd_ca: cannot read ./none");
    refuse(url, "etcd_user: a, etcd_password_file: none", "etcd_password_file: cannot read ./none");
    refuse(url, "etcd_user: a, etcd_password_file: /dev/null", "a password is 1 to 1024 bytes");
    refuse(url, "etcd_user: a, etcd_password_file: /dev/zero", "a password is 1 to 1024 bytes");
}
