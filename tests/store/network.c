/* With namespaces, each node has a cable to each of two bridges in the test's own: `front` for
 * clients, and `back` for the rest. They have no names, and so end with their processes. */
#include "network.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "routes.h"
#include "support/node.h"

#define LOOPBACK "127.0.0.1"

static const char *const fronts[] = {"10.0.0.1", "10.0.0.2", "10.0.0.3", [OUTSIDE] = "10.0.0.4"};
static const char *const backs[] = {"10.0.1.1", "10.0.1.2", "10.0.1.3", [OUTSIDE] = "10.0.1.4"};

static bool has_namespaces;
static int namespaces[OUTSIDE + 1];

/* Runs lines of ip(8) in the thread's namespace. */
__attribute__((format(printf, 1, 2))) static bool ip(const char *format, ...)
{
    const char *command = "PATH=$PATH:/usr/sbin:/sbin ip -batch - || { cat >/dev/null; exit 1; }";
    /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is a constant. */
    FILE *lines = popen(command, "we");
    CHECK(lines);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(lines, format, arguments);
    va_end(arguments);
    return pclose(lines) == 0;
}

static int open_namespace(void)
{
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static bool enter_new(int party)
{
    return unshare(CLONE_NEWNET) == 0 && (namespaces[party] = open_namespace()) >= 0 &&
           ip("link set lo up\n");
}

/* A bridge with no address of its own would change it as cables come and go. */
static bool add_bridge(const char *name, const char *address)
{
    return ip("link add name %s address 02:00:00:00:00:01 up type bridge\n"
              "address add %s/24 dev %s\n",
              name, address, name);
}

static bool lay_cable(int node, const char *bridge, const char *address)
{
    return setns(namespaces[OUTSIDE], CLONE_NEWNET) == 0 &&
           ip("link add name %s%d master %s up type veth peer name %s netns /proc/%d/fd/%d\n",
              bridge, node, bridge, bridge, getpid(), namespaces[node]) &&
           setns(namespaces[node], CLONE_NEWNET) == 0 &&
           ip("address add %s/24 dev %s\nlink set %s up\n", address, bridge, bridge);
}

static bool make_namespaces(void)
{
    bool made = enter_new(OUTSIDE) && add_bridge("front", fronts[OUTSIDE]) &&
                add_bridge("back", backs[OUTSIDE]);
    for (int node = 0; made && node < NETWORK_NODES; node++)
        made = enter_new(node) && lay_cable(node, "front", fronts[node]) &&
               lay_cable(node, "back", backs[node]);
    return made && setns(namespaces[OUTSIDE], CLONE_NEWNET) == 0;
}

void network_open(void)
{
    if (strcmp(getenv("TROUPE_NETWORK") ?: "", "proxy") == 0)
        return;
    int home = open_namespace();
    has_namespaces = make_namespaces();
    if (!has_namespaces)
        (void)!setns(home, CLONE_NEWNET); /* One who may not do this has never left. */
    close(home);
}

void network_close(void)
{
    routes_close();
}

const char *network_kind(void)
{
    return has_namespaces ? "network namespaces" : "a proxy";
}

void network_enter(int node)
{
    CHECK(!has_namespaces || setns(namespaces[node], CLONE_NEWNET) == 0);
}

const char *network_host(int party)
{
    return has_namespaces ? backs[party] : LOOPBACK;
}

const char *network_front(int node)
{
    return has_namespaces ? fronts[node] : LOOPBACK;
}

struct endpoint network_route(int from, int to, uint16_t port)
{
    struct endpoint endpoint;
    snprintf(endpoint.text, sizeof endpoint.text, "%s:%u", network_host(to),
             has_namespaces || from == to ? port : route_open(from, to, port));
    return endpoint;
}

/* The cable stays up, so the node's kernel learns nothing but from silence. */
void network_cut(int node)
{
    if (has_namespaces)
        CHECK(ip("link set back%d nomaster\n", node));
    else
        routes_isolate(node);
}

void network_mend(int node)
{
    if (has_namespaces)
        CHECK(ip("link set back%d master back\n", node));
    else
        routes_isolate(NOBODY);
}
