#include "services/etcd/gateway.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "scheduler/base.h"
#include "services/node/config_cluster.h"
#include "services/node/config_etcd.h"

/* libcurl would open it only once etcd answers. */
static trp_status check_readable(const struct config_text *path, trp_error *error)
{
    if (!path->value || access(path->value, R_OK) == 0)
        return TRP_OK;
    return trp__fail(error, TRP_INVALID_ARGUMENT, "%s: cannot read %s: %s", path->origin,
                     path->value, strerror(errno));
}

static trp_status write_login(struct gateway *gateway, const char *password, size_t size,
                              trp_error *error)
{
    const struct config_text *user = &gateway->config->user;
    json_t *login = json_pack("{ss ss%}", "name", user->value, "password", password, size);
    if (!login)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s: the name and password must be UTF-8",
                         user->origin);
    gateway->login = must(json_dumps(login, JSON_COMPACT));
    json_decref(login);
    return TRP_OK;
}

static trp_status prepare_login(struct gateway *gateway, trp_error *error)
{
    const struct etcd_config *config = gateway->config;
    if (config->password.value)
        return write_login(gateway, config->password.value, strlen(config->password.value), error);
    struct secret secret = {};
    trp_status status = trp__secret_read(config->password_file.value, &secret, error);
    if (status == TRP_OK && (!secret.size || secret.size > SECRET_BYTES_MAX))
        status = trp__fail(error, TRP_INVALID_ARGUMENT, "a password is 1 to %d bytes long",
                           SECRET_BYTES_MAX);
    status = status == TRP_OK ? write_login(gateway, (char *)secret.bytes, secret.size, error)
                              : trp__blame(config->password_file.origin, error);
    explicit_bzero(&secret, sizeof secret);
    return status;
}

trp_status trp__gateway_init(struct gateway *gateway, const struct etcd_config *config,
                             trp_error *error)
{
    *gateway = (struct gateway){
        .config = config,
        .urls = trp__etcd_urls_split(config->urls.value),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    while (gateway->urls[gateway->url_count])
        gateway->url_count++;
    gateway->is_foreign = must(calloc(gateway->url_count + 1, sizeof *gateway->is_foreign));
    TRP_TRY(check_readable(&config->ca, error));
    TRP_TRY(check_readable(&config->certificate, error));
    TRP_TRY(check_readable(&config->key, error));
    return config->user.value ? prepare_login(gateway, error) : TRP_OK;
}

void trp__gateway_free(struct gateway *gateway)
{
    free(gateway->urls);
    free(gateway->is_foreign);
    free(gateway->login);
    free(gateway->authorization);
    pthread_mutex_destroy(&gateway->lock);
}

CURL *trp__gateway_handle(const struct gateway *gateway)
{
    const struct etcd_config *config = gateway->config;
    CURL *handle = must(curl_easy_init());
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    /* Otherwise, to end a request is to wait for its name lookup. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    /* With HTTP/2 requests would share a connection, and all hang with it. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_SSLCERT, config->certificate.value);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, config->key.value);
    /* Otherwise, an encrypted key has OpenSSL ask on the terminal. */
    curl_easy_setopt(handle, CURLOPT_KEYPASSWD, "");
    if (config->ca.value)
        curl_easy_setopt(handle, CURLOPT_CAINFO, config->ca.value);
    /* The system's folder would be trusted as well, and have the file parsed for each connection.
     */
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
    return handle;
}

struct curl_slist *trp__gateway_headers(struct gateway *gateway, bool with_token)
{
    struct curl_slist *headers = must(curl_slist_append(nullptr, "Content-Type: application/json"));
    pthread_mutex_lock(&gateway->lock);
    if (with_token && gateway->authorization)
        headers = must(curl_slist_append(headers, gateway->authorization));
    pthread_mutex_unlock(&gateway->lock);
    return headers;
}

bool trp__gateway_check_cluster(struct gateway *gateway, unsigned url, uint64_t cluster_id)
{
    bool is_foreign = gateway->cluster_id && cluster_id != gateway->cluster_id;
    if (!atomic_exchange(&gateway->is_foreign[url], is_foreign) && is_foreign && gateway->log)
        trp__log(gateway->log, TRP_WARNING,
                 "ignoring etcd at %s: its cluster id is %" PRIx64 ", expected %" PRIx64,
                 gateway->urls[url], cluster_id, gateway->cluster_id);
    return !is_foreign;
}

bool trp__gateway_is_replaced(const struct gateway *gateway)
{
    unsigned foreign_count = 0;
    for (unsigned url = 0; url < gateway->url_count; url++)
        foreign_count += gateway->is_foreign[url];
    return 2 * foreign_count > gateway->url_count;
}

bool trp__gateway_take_token(struct gateway *gateway, const json_t *reply)
{
    const char *token = json_string_value(json_object_get(reply, "token"));
    if (!token || strpbrk(token, "\r\n"))
        return false;
    char *header;
    must(asprintf(&header, "Authorization: %s", token) < 0 ? nullptr : header);
    pthread_mutex_lock(&gateway->lock);
    free(gateway->authorization);
    gateway->authorization = header;
    pthread_mutex_unlock(&gateway->lock);
    return true;
}
