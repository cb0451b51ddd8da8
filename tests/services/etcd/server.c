#include "server.h"

#include "client.h"
#include "services/etcd/channel.h"
#include "support/scratch.h"

void set_up(void)
{
    scratch_enter();
}

void tear_down(void)
{
    clients_close();
    server_stop();
    stop_foreign_server();
    scratch_remove();
}

void nap_ms(unsigned ms)
{
    usleep(ms * 1000);
}

uint64_t server_ask(const char *path, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';

    char *url = (char *)server_url();
    struct etcd_config config = {.urls.value = url, .user.value = "root", .password.value = "root"};
    if (strstr(url, "https:")) {
        config.ca.value = CERTIFICATES "first.pem";
        config.certificate.value = CERTIFICATES "nameless.pem";
        config.key.value = CERTIFICATES "nameless.key";
    }
    struct gateway gateway;
    struct etcd_reply reply;
    cr_assert_eq(trp__gateway_init(&gateway, &config, &reply.reason), TRP_OK);
    struct etcd_request request = {.path = path, .json = json_loads(text, 0, nullptr)};
    cr_assert_eq(trp__etcd_call(&gateway, request, NEVER, &reply), TRP_OK, "%s", reply.reason.text);
    uint64_t revision = etcd_revision(reply.json);
    json_decref(reply.json);
    trp__gateway_free(&gateway);
    return revision;
}
