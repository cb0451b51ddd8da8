/* The `troupe` command: picks a subcommand. */
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "commands.h"
#include "scheduler/clock.h"
#include "signals.h"

static const struct command {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"new", new_main, "Write a small project that builds and runs"},
    {"run", run_main, "Run a node until SIGTERM or SIGINT"},
    {"check", check_main, "Check a configuration, and show where its scenes go"},
    {"call", call_main, "Send messages to a gate, as JSON"},
    {"ctl", ctl_main, "Look at, reload or stop a running node"},
    {"bench", bench_main, "Measure the runtime on this machine"},
    {},
};

static void print_help(FILE *out)
{
    fputs("Usage: troupe COMMAND [ARGUMENT]...\n\nCommands:\n", out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-10s  %s\n", command->name, command->summary);
    fputs("\nOptions:\n"
          "  -h, --help  Show this help, or after a command its own\n"
          "  --version   Show the version\n"
          "\nExit status: 0 done, 1 failed, 2 bad usage or configuration.\n",
          out);
}

int usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("troupe: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("; try --help\n", stderr);
    va_end(arguments);
    return EXIT_USAGE;
}

int unknown_name(const char *what, const struct spelling *spelling)
{
    if (!spelling->nearest)
        return usage_error("unknown %s \"%s\"", what, spelling->typed);
    fprintf(stderr, "troupe: unknown %s \"%s\"; did you mean %s?\n", what, spelling->typed,
            spelling->nearest);
    return EXIT_USAGE;
}

int unknown_option(char **argv, const struct option *known)
{
    const char *word = argv[optind - 1];
    if (optopt && strncmp(word, "--", 2) == 0 && strchr(word, '='))
        for (const struct option *each = known; each->name; each++)
            if (each->val == optopt)
                return usage_error("--%s takes no value", each->name);
    if (optopt)
        return usage_error("unknown option \"-%c\"", optopt);

    struct spelling spelling = {.typed = strndupa(word + 2, strcspn(word + 2, "="))};
    for (; known->name; known++)
        trp__spelling_consider(&spelling, known->name);
    if (!spelling.nearest)
        return usage_error("unknown option \"%s\"", word);
    fprintf(stderr, "troupe: unknown option \"%s\"; did you mean --%s?\n", word, spelling.nearest);
    return EXIT_USAGE;
}

int read_seconds(const char *option, const char *text, uint32_t least_ms, uint32_t *ms)
{
    char *end;
    double seconds = strtod(text, &end), least = least_ms / 1000.0;
    bool valid = *text && !*end && seconds >= least && seconds <= SECONDS_MAX;
    if (!valid)
        return usage_error("--%s takes seconds, from %g to %d", option, least, SECONDS_MAX);
    *ms = (uint32_t)(seconds * 1000);
    return EXIT_SUCCESS;
}

uint64_t now_ms(void)
{
    return trp__monotonic_clock.now_ns(&trp__monotonic_clock) / NS_PER_MS;
}

static int dispatch(int argc, char **argv)
{
    char *help_of_command[] = {argv[1], "--help", nullptr};
    if (argc == 2 && strcmp(argv[0], "help") == 0)
        argv = help_of_command;

    const char *name = argv[0];
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("troupe " TROUPE_VERSION);
        return EXIT_SUCCESS;
    }
    struct spelling spelling = {.typed = name};
    trp__spelling_consider(&spelling, "--help");
    trp__spelling_consider(&spelling, "--version");
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(name, command->name) == 0)
            return command->main(argc, argv);
        trp__spelling_consider(&spelling, command->name);
    }
    return unknown_name("command", &spelling);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    ignore_write_error_signals();

    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0) {
        fprintf(stderr, "troupe: cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
