#include "fleet.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "routes.h"
#include "support/node.h"

enum {
    MAX_OVERRIDES = 16,
};

static struct member {
    char name[2], file[8], log[8], gate[32];
    uint16_t port;
    pid_t process;
    char *overrides[MAX_OVERRIDES];
    int override_count;
} members[FLEET_NODES] = {
    {.name = "a", .file = "a.yaml", .log = "a.log"},
    {.name = "b", .file = "b.yaml", .log = "b.log"},
    {.name = "c", .file = "c.yaml", .log = "c.log"},
};

static uint16_t etcd_port;

void fleet_use_etcd(uint16_t port)
{
    etcd_port = port;
}

void fleet_set(int node, const char *format, ...)
{
    struct member *member = &members[node];
    va_list arguments;
    va_start(arguments, format);
    CHECK(member->override_count < MAX_OVERRIDES &&
          vasprintf(&member->overrides[member->override_count++], format, arguments) >= 0);
    va_end(arguments);
}

static void configure(int node)
{
    struct member *member = &members[node];
    snprintf(member->gate, sizeof member->gate, "%s:%u", network_front(node), port_reserve());
    FILE *file = fopen(member->file, "we");
    CHECK(file);
    fprintf(file,
            "workers: 2\n"
            "modules: ['" WORLD_MODULE "', '" WITNESS_MODULE "']\n"
            "scenes: { map: { type: Map, count: %d } }\n"
            "cluster: { secret: a secret for the tests, timeout_ms: 500 }\n"
            "gate: { listen: '%s' }\n"
            "nodes:\n",
            FLEET_MAPS, member->gate);
    for (int other = 0; other < FLEET_NODES; other++) {
        uint16_t port = members[other].port;
        /* etcd gives all of a node's peers the one address that the node itself has for it. */
        int from = etcd_port && other == node ? ANYBODY : node;
        fprintf(file, "  %s: { listen: '%s:%u', address: '%s' }\n", members[other].name,
                network_host(other), port, network_route(from, other, port).text);
    }
    if (etcd_port)
        fleet_set(node, "cluster.etcd=http://%s", network_route(node, OUTSIDE, etcd_port).text);
    CHECK(fclose(file) == 0);
}

static void launch(struct member *member)
{
    char *arguments[2 * MAX_OVERRIDES + 6] = {TROUPE, "run", member->file, "--node", member->name};
    for (int i = 0; i < member->override_count; i++) {
        arguments[5 + 2 * i] = "--set";
        arguments[6 + 2 * i] = member->overrides[i];
    }
    char option[32];
    snprintf(option, sizeof option, "-c fleet.node=%s", member->name);
    CHECK(setenv("PGOPTIONS", option, true) == 0);
    snprintf(option, sizeof option, "%s.tick", member->name);
    CHECK(setenv("TICK_REQUEST", option, true) == 0);
    int log = open(member->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    CHECK(log >= 0 && (member->process = fork()) >= 0);
    if (member->process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        network_enter((int)(member - members));
        dup2(log, STDERR_FILENO);
        close(STDIN_FILENO);
        execv(TROUPE, arguments);
        _exit(127);
    }
    routes_introduce((int)(member - members), member->process);
    close(log);
}

/* Gives its wait status. */
static int end(struct member *member, int signal)
{
    int status = 0;
    if (member->process)
        CHECK(kill(member->process, signal) == 0 && waitpid(member->process, &status, 0) > 0);
    member->process = 0;
    return status;
}

static void show_logs(int)
{
    char bytes[4096];
    for (int node = 0; node < FLEET_NODES; node++) {
        int log = open(members[node].log, O_RDONLY | O_CLOEXEC);
        (void)!write(STDERR_FILENO, "\n", 1);
        for (ssize_t size; (size = read(log, bytes, sizeof bytes)) > 0;)
            (void)!write(STDERR_FILENO, bytes, size);
    }
}

void fleet_start(void)
{
    signal(SIGABRT, show_logs); /* A check has failed. */
    for (int node = 0; node < FLEET_NODES; node++)
        members[node].port = port_reserve();
    for (int node = 0; node < FLEET_NODES; node++) {
        configure(node);
        launch(&members[node]);
    }
}

bool fleet_stop(void)
{
    bool cleanly = true;
    for (int node = FLEET_NODES; node--;)
        cleanly &= end(&members[node], SIGTERM) == 0;
    return cleanly;
}

void fleet_close(void)
{
    for (struct member *member = members; member < members + FLEET_NODES; member++) {
        end(member, SIGKILL);
        while (member->override_count)
            free(member->overrides[--member->override_count]);
    }
}

/* It tells witness.c that the node is cut off. */
static const char *marker_of(int node)
{
    static char name[32];
    snprintf(name, sizeof name, "%d.cut", members[node].process);
    return name;
}

void fleet_inflict(enum fault fault, int node)
{
    struct member *member = &members[node];
    if (fault == FAULT_KILL) {
        CHECK_EQ(end(member, SIGKILL), SIGKILL);
    } else if (fault == FAULT_PAUSE) {
        int status;
        CHECK_EQ(kill(member->process, SIGSTOP), 0);
        CHECK(waitpid(member->process, &status, WUNTRACED) > 0 && WIFSTOPPED(status));
    } else {
        CHECK(close(creat(marker_of(node), 0600)) == 0);
        network_cut(node);
    }
}

void fleet_release(int node)
{
    unlink(marker_of(node));
    network_mend(node);
    if (members[node].process)
        CHECK_EQ(kill(members[node].process, SIGCONT), 0);
}

bool fleet_reap(int node, int *status)
{
    struct member *member = &members[node];
    if (member->process && waitpid(member->process, status, WNOHANG) > 0)
        member->process = 0;
    return !member->process;
}

void fleet_mend(int node)
{
    fleet_release(node);
    if (fleet_reap(node, nullptr))
        launch(&members[node]);
}

const char *fleet_name(int node)
{
    return members[node].name;
}

const char *fleet_gate(int node)
{
    return members[node].gate;
}

unsigned fleet_logged(int node, const char *text)
{
    FILE *log = fopen(members[node].log, "re");
    CHECK(log);
    unsigned count = 0;
    for (char line[2048]; fgets(line, sizeof line, log);)
        count += strstr(line, text) != nullptr;
    fclose(log);
    return count;
}

unsigned fleet_logged_anywhere(const char *text)
{
    unsigned count = 0;
    for (int node = 0; node < FLEET_NODES; node++)
        count += fleet_logged(node, text);
    return count;
}

unsigned fleet_losses_of(int node)
{
    char text[32];
    snprintf(text, sizeof text, "lost contact with node %s", members[node].name);
    return fleet_logged_anywhere(text);
}
