#include "process.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct server {
    pid_t shell, etcd;
    int shell_input;
    char url[64];
};

static struct server main_server, foreign_server;

/* The shell stops etcd when its input ends, which it does however the test ends. */
static void start_server(struct server *server, const char *directory, const char *options)
{
    char *script = "source \"$0\"; start_etcd $2 $1 || exit; echo $etcd_url $etcd_pid; "
                   "read -r; stop_etcd";
    char *arguments[] = {"bash", "-c", script, ETCD_SCRIPT, (char *)options, (char *)directory,
                         nullptr};
    int input[2], output[2];
    cr_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    cr_assert_eq(posix_spawnp(&server->shell, "bash", &actions, nullptr, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    server->shell_input = input[1];

    char line[sizeof server->url] = "", *pid = line;
    cr_assert_gt(read(output[0], line, sizeof line - 1), 0, "etcd did not start");
    close(output[0]);
    snprintf(server->url, sizeof server->url, "%s", strsep(&pid, " "));
    server->etcd = (pid_t)strtol(pid, nullptr, 10);
}

static void stop_server(struct server *server)
{
    if (!server->shell)
        return;
    close(server->shell_input);
    waitpid(server->shell, nullptr, 0);
    server->shell = server->etcd = 0;
}

void server_start(const char *options)
{
    start_server(&main_server, "etcd", options);
}

void server_stop(void)
{
    stop_server(&main_server);
}

void server_signal(int number)
{
    cr_assert(main_server.etcd > 0 && kill(main_server.etcd, number) == 0);
}

const char *server_url(void)
{
    return main_server.url;
}

const char *start_foreign_server(void)
{
    start_server(&foreign_server, "foreign-etcd", "");
    return foreign_server.url;
}

void stop_foreign_server(void)
{
    stop_server(&foreign_server);
}
