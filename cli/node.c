/* `troupe run` and `troupe check`, which take the same arguments. */
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "console.h"
#include "signals.h"
#include "watch.h"
#include <troupe/node.h>

enum {
    STDERR_TIMEOUT_MS = 1000
};

static sem_t stop_requested;
static bool watches;

static void request_stop(void *)
{
    sem_post(&stop_requested);
}

static bool is_stop_requested(void *)
{
    int request_count;
    return sem_getvalue(&stop_requested, &request_count) == 0 && request_count > 0;
}

static trp_status run(const trp_node_options *options, trp_error *error)
{
    trp_node *node;
    struct timespec started;
    clock_gettime(CLOCK_REALTIME_COARSE, &started);
    console_reserve();
    sem_init(&stop_requested, 0, 0);
    install_stop_handlers(&stop_requested);
    trp_status status = trp_node_start(options, &node, error);
    if (status != TRP_OK)
        return status == TRP_CANCELLED && is_stop_requested(nullptr) ? TRP_OK : status;
    console_open(node);
    if (watches)
        watch_files(node, options->file, started, &stop_requested);
    else
        TEMP_FAILURE_RETRY(sem_wait(&stop_requested));
    request_stop(nullptr); /* For is_stop_requested, while console_close waits for a reload. */
    console_close();
    *error = (trp_error){"not everything could be saved; the log says what"};
    return trp_node_stop(node);
}

static trp_status check(const trp_node_options *options, trp_error *error)
{
    return trp_node_check(options, stdout, error);
}

struct node_command {
    trp_status (*act)(const trp_node_options *options, trp_error *error);
    const char *description;
};

static int print_help(const char *name, const struct node_command *command)
{
    printf("Usage: troupe %s FILE [--node NAME] [--set KEY=VALUE]...\n\n%s\n\nOptions:\n"
           "  --node NAME      Which of the nodes in FILE this one is\n"
           "  --set KEY=VALUE  Change or add a key: a dotted path into FILE, and a YAML value\n"
           "%s  -h, --help       Show this help\n",
           name, command->description,
           command->act == run ? "  --watch          Reload whenever a module or FILE changes\n"
                               : "");
    return EXIT_SUCCESS;
}

/* A fault in the configuration starts with "file:line:", where editors look for it. */
static int act(const struct node_command *command, const trp_node_options *options)
{
    trp_error error;
    trp_status status = command->act(options, &error);
    if (status == TRP_OK)
        return EXIT_SUCCESS;
    /* A log reader that has stalled must not keep the process from exiting. */
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, STDERR_TIMEOUT_MS) != 0)
        fprintf(stderr, "%s%s\n", status == TRP_INVALID_ARGUMENT ? "" : "troupe: ", error.text);
    return status == TRP_INVALID_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
}

/* `overrides` has room for every argument and a null. */
static int parse_and_act(const struct node_command *command, int argc, char **argv,
                         const char **overrides)
{
    static const struct option known[] = {
        {"node", required_argument, nullptr, 'n'},
        {"set", required_argument, nullptr, 's'},
        {"watch", no_argument, nullptr, 'w'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    trp_node_options options = {
        .overrides = overrides,
        .on_stop = request_stop,
        .start_timeout_ms = UINT32_MAX,
        .is_stop_requested = is_stop_requested,
    };
    for (int option; (option = getopt_long(argc, argv, ":h", known, nullptr)) != -1;) {
        if (option == 'h')
            return print_help(argv[0], command);
        if (option == ':')
            return usage_error(optopt == 'n' ? "--node needs NAME" : "--set needs KEY=VALUE");
        if (option == 'n')
            options.node = optarg;
        else if (option == 's')
            *overrides++ = optarg;
        else if (option != 'w')
            return unknown_option(argv, known);
        else if (command->act == run)
            watches = true;
        else
            return usage_error("--watch is only for run");
    }
    if (argc - optind != 1)
        return usage_error("%s needs exactly one configuration file", argv[0]);
    options.file = argv[optind];
    return act(command, &options);
}

static int node_main(const struct node_command *command, int argc, char **argv)
{
    const char **overrides = calloc(argc, sizeof *overrides);
    if (!overrides) {
        perror("troupe");
        return EXIT_FAILURE;
    }
    int status = parse_and_act(command, argc, argv, overrides);
    free(overrides);
    return status;
}

int run_main(int argc, char **argv)
{
    static const struct node_command command = {
        run, "Runs the node that FILE describes. SIGTERM, SIGINT, SIGQUIT or SIGHUP saves and\n"
             "stops it, and a second Ctrl-C ends it at once. Typing `reload [MODULE_FILE]`\n"
             "replaces its modules."};
    return node_main(&command, argc, argv);
}

int check_main(int argc, char **argv)
{
    static const struct node_command command = {
        check,
        "Checks FILE and its modules, and prints which scene goes on which worker. Writes no\n"
        "file and opens no port."};
    return node_main(&command, argc, argv);
}
