#include "services/cluster/rig.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "services/cluster/proxy.h"
#include <troupe/troupe.h>

struct rig rig;

static const char *const labels[RIG_NODES] = {"a", "b", "stray"};

static struct sockaddr_in on_loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

int rig_connect(uint16_t port)
{
    struct sockaddr_in address = on_loopback(port);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

/* A node can share it while this socket does not listen, and nobody else is given it. */
int rig_bind(uint16_t *port)
{
    struct sockaddr_in address = on_loopback(0);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

void rig_open(void)
{
    for (int node = 0; node < RIG_NODES; node++) {
        rig_bind(&rig.ports[node]);
        rig.routes[node] = rig.ports[node];
    }
}

void rig_close(void)
{
    proxies_close();
    for (int node = 0; node < RIG_NODES; node++)
        rig_stop(node);
}

const char *rig_yaml(int node)
{
    static char yaml[2048];
    int b = node == STRAY ? STRAY : B;
    int size = snprintf(yaml, sizeof yaml,
                        "workers: 2\n"
                        "nodes:\n"
                        "  a: { listen: '127.0.0.1:%u', address: '127.0.0.1:%u' }\n"
                        "  b: { listen: '127.0.0.1:%u', address: '127.0.0.1:%u' }\n"
                        "cluster: { secret: " RIG_SECRET ", timeout_ms: 120000 }\n"
                        "scenes: { desk: { type: Desk, count: 2, tick_hz: 0 } }\n",
                        rig.ports[A], rig.routes[A], rig.ports[b], rig.routes[b]);
    if (rig.modules[node])
        snprintf(yaml + size, sizeof yaml - size, "modules: ['" MODULES "/%s/libdesk.so']\n",
                 rig.modules[node]);
    return yaml;
}

trp_status rig_try_start(int node, const char *const *overrides, trp_error *error)
{
    static const trp_module linked = TRP_THIS_MODULE;
    trp_node_options options = {
        .text = rig_yaml(node),
        .node = node == A ? "a" : "b",
        .overrides = overrides,
        .module = rig.modules[node] ? nullptr : &linked,
        .log = log_capture,
        .log_context = (void *)labels[node],
    };
    return trp_node_start(&options, &rig.nodes[node], error);
}

void rig_start_with(int node, const char *const *overrides)
{
    trp_error error;
    if (rig_try_start(node, overrides, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
}

void rig_stop(int node)
{
    if (rig.nodes[node])
        CHECK_OK(trp_node_stop(rig.nodes[node]));
    rig.nodes[node] = nullptr;
}

unsigned rig_logged(int node, const char *text)
{
    return log_count_from(labels[node], text);
}

trp_status rig_run(int node, trp_status (*function)(void *desk, void *argument), void *argument)
{
    return trp_node_run(rig.nodes[node], node == A ? "desk.0" : "desk.1", function, argument);
}

trp_instance rig_far_desk(const void *desk)
{
    return trp_scene_find(trp_scene_info_of(desk)->index ? "desk.0" : "desk.1");
}

static trp_status call_far_desk(void *desk, void *)
{
    Desk__Echo request = {.text = "hello", .n_numbers = 2, .numbers = (uint32_t[]){3, 4}};
    Desk__Echoed reply;
    TRP_TRY(trp_call(rig_far_desk(desk), &request, &reply, .timeout_ms = 120000));
    CHECK(strcmp(reply.text, "hello") == 0 && reply.sum == 7);
    return TRP_OK;
}

trp_status rig_call(int node)
{
    return rig_run(node, call_far_desk, nullptr);
}
