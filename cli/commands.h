/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

#include <getopt.h>
#include <stdint.h>

#include "scheduler/spelling.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE: the command line or the configuration is wrong. */
enum {
    EXIT_USAGE = 2
};

int new_main(int argc, char **argv);
int call_main(int argc, char **argv);
int run_main(int argc, char **argv);
int check_main(int argc, char **argv);
int ctl_main(int argc, char **argv);

/* Prints the message and where to find help, and returns EXIT_USAGE. */
int usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, with a suggestion, for a name and for the option that getopt_long has just refused. */
int unknown_name(const char *what, const struct spelling *spelling);
int unknown_option(char **argv, const struct option *known);

constexpr int SECONDS_MAX = 86400;

/* Reads an option's value, from `least_ms` to SECONDS_MAX, or returns a usage_error. */
int read_seconds(const char *option, const char *text, uint32_t least_ms, uint32_t *ms);

/* On the monotonic clock. */
uint64_t now_ms(void);
