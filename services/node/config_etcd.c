#include "services/node/config_etcd.h"

#include <string.h>

#include "scheduler/base.h"

enum {
    URLS_MAX = 16,
};

char **trp__etcd_urls_split(const char *urls)
{
    size_t size = strlen(urls) + 1, most = size / 2 + 1;
    char **list = must(calloc(1, most * sizeof *list + size));
    char *rest = memcpy(list + most, urls, size);
    for (char **url = list; (*url = strtok_r(rest, ", ", &rest)); url++) {
        char *last = *url + strlen(*url) - 1;
        if (*last == '/')
            *last = '\0';
    }
    return list;
}

/* What follows the scheme, or null if it has another. */
static const char *after(const char *scheme, const char *url)
{
    return strncmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : nullptr;
}

/* These two return what is wrong, or null. No URL is quoted, since it may hold a password. */
static const char *fault_of_urls(char *const *urls, const struct etcd_config *etcd)
{
    size_t count = 0;
    for (; urls[count]; count++) {
        const char *secure = after("https://", urls[count]);
        const char *host = secure ?: after("http://", urls[count]);
        if (host && strchr(host, '@'))
            return "a user and a password go in cluster.etcd_user and cluster.etcd_password";
        if (!host || !*host || strpbrk(host, "/?#\t\r\n"))
            return "expected http://HOST:PORT or https://HOST:PORT, or several with commas";
        if (!secure && (etcd->ca.value || etcd->certificate.value))
            return "cluster.etcd_ca and cluster.etcd_certificate need https:// in every URL";
    }
    return count && count <= URLS_MAX ? nullptr : "expected 1 to 16 URLs";
}

static const char *fault_of_credentials(const struct etcd_config *etcd)
{
    if (!etcd->certificate.value != !etcd->key.value)
        return "cluster.etcd_certificate and cluster.etcd_key need each other";
    if (etcd->password.value && etcd->password_file.value)
        return "set cluster.etcd_password or cluster.etcd_password_file, not both";
    if (!etcd->user.value != !(etcd->password.value || etcd->password_file.value))
        return "cluster.etcd_user and its password need each other";
    return nullptr;
}

static trp_status read_urls(const struct config_slot *slot)
{
    const struct etcd_config *etcd = container_of(slot->field, struct etcd_config, urls);
    if (slot->node->kind == CONFIG_LIST)
        return trp__config_expected(slot, "URLs with commas between them and no brackets");
    TRP_TRY(trp__config_text.read(slot));
    if (!etcd->urls.value)
        return TRP_OK;

    if (!TROUPE_ETCD && !slot->config->simulated)
        return trp__config_fault(slot->node, slot->error, LEFT_OUT("ETCD"));
    if (!slot->config->cluster.node_count)
        return trp__config_fault(slot->node, slot->error,
                                 "this node needs a name and a `listen` under `nodes`");
    char **urls = trp__etcd_urls_split(etcd->urls.value);
    const char *fault = fault_of_urls(urls, etcd) ?: fault_of_credentials(etcd);
    free(urls);
    return fault ? trp__config_fault(slot->node, slot->error, "%s", fault) : TRP_OK;
}

/* With a slash, one cluster's keys could lie among another's. */
static trp_status read_name(const struct config_slot *slot)
{
    struct config_text *name = slot->field;
    TRP_TRY(trp__config_text.read(slot));
    if (!name->value)
        name->value = must(strdup("troupe"));
    if (!trp__config_is_name(name->value))
        return trp__config_expected(slot, "a name made of A to Z, a to z, 0 to 9, '_' and '-'");
    return TRP_OK;
}

const struct config_type trp__config_etcd_urls = {read_urls, trp__config_release_text};
const struct config_type trp__config_cluster_name = {read_name, trp__config_release_text};
