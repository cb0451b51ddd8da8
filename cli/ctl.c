/* `troupe ctl`: requests to a running node, through its control socket. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "phrases.h"
#include "printable.h"
#include "scheduler/base.h"
#include "scheduler/clock.h"
#include "scheduler/json.h"
#include "views.h"
#include <troupe/node.h>

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    TOP_PERIOD_MS = 1000,
    TRACE_PERIOD_MS = 50,
    TRACE_MISSES_MAX = 10, /* In a row. An actor that is moving may be missed by a few visits. */
};

struct invocation {
    const char *folder;
    bool json;
    uint32_t timeout_ms; /* 0 for none. */
    uint32_t for_ms;     /* 0 if not given. */
    json_t *question;
    void (*view)(const json_t *answer);
};

/* A failure on this side looks the same as one of the node's. */
static json_t *ask(const struct invocation *invocation)
{
    char *text = must(json_dumps(invocation->question, JSON_COMPACT)), *line = nullptr;
    trp_error error = {"the node's answer is not JSON"};
    trp_status status =
        trp_node_ask(invocation->folder, text, invocation->timeout_ms, &line, &error);
    json_t *answer = status == TRP_OK ? json_loads(line, 0, nullptr) : nullptr;
    free(text);
    free(line);
    return answer
               ?: json_pack("{sb si so}", "ok", false, "status", (int)(status ?: TRP_BAD_MESSAGE),
                            "error", trp__json_text(error.text));
}

/* In ASCII, because some terminals obey characters that JSON need not escape. */
static void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    putchar('\n');
}

/* Takes the answer, and returns the exit status. */
static int conclude(const struct invocation *invocation, json_t *answer)
{
    bool ok = truth_at(answer, "ok");
    if (invocation->json)
        print_json(answer);
    make_printable(answer);
    if (ok && !invocation->json)
        invocation->view(answer);
    fflush(stdout);
    warn_of_gaps(answer);
    if (!ok)
        fprintf(stderr, "troupe: %s\n", text_at(answer, "error"));
    json_decref(answer);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_once(const struct invocation *invocation)
{
    return conclude(invocation, ask(invocation));
}

/* Commands that go on */

/* Returns false at once if the end has come, or if nobody reads the output any longer. */
static bool pause_before(uint64_t end_ms, uint64_t period_ms)
{
    uint64_t left_ms = end_ms - MIN(end_ms, now_ms());
    if (fflush(stdout) != 0 || !left_ms)
        return false;
    usleep((useconds_t)MIN(left_ms, period_ms) * 1000);
    return true;
}

static int run_top(const struct invocation *invocation)
{
    if (invocation->json && !invocation->for_ms)
        return run_once(invocation);
    bool is_live = !invocation->json && !invocation->for_ms && isatty(STDOUT_FILENO);
    json_t *before = nullptr;
    uint32_t period_ms = invocation->for_ms ?: TOP_PERIOD_MS;
    for (;;) {
        json_t *now = ask(invocation);
        if (!truth_at(now, "ok")) {
            json_decref(before);
            return conclude(invocation, now);
        }
        if (invocation->json)
            print_json(now);
        make_printable(now);
        if (before && is_live)
            fputs("\033[H\033[J", stdout);
        if (before && !invocation->json)
            view_top(before, now);
        bool is_done = before && !is_live;
        json_decref(before);
        before = now;
        if (is_done)
            break;
        fflush(stdout);
        nanosleep(&(struct timespec){period_ms / 1000, period_ms % 1000 * (long)NS_PER_MS},
                  nullptr);
    }
    json_decref(before);
    return EXIT_SUCCESS;
}

/* `known` holds the names of the actors that have been announced. */
static void print_traced(const struct invocation *invocation, json_t *trace, json_t *known)
{
    json_t *actor = json_deep_copy(json_object_get(trace, "actor")), *mail;
    make_printable(actor);
    struct phrase name = name_entity(actor);
    json_decref(actor);
    if (!json_object_get(known, name.text))
        fprintf(stderr, "troupe: tracing %s\n", name.text);
    json_object_set_new(known, name.text, json_true());
    size_t i;
    json_array_foreach(json_object_get(trace, "messages"), i, mail) {
        if (invocation->json) {
            json_object_set(mail, "to", json_object_get(trace, "actor"));
            print_json(mail);
        } else {
            make_printable(mail);
            view_traced_mail(mail);
        }
    }
    fflush(stdout);
    if (number_at(trace, "skipped"))
        fprintf(stderr, "troupe: %lld more came too fast to show\n", number_at(trace, "skipped"));
}

static int run_trace(const struct invocation *invocation)
{
    uint64_t end_ms = invocation->for_ms ? now_ms() + invocation->for_ms : UINT64_MAX;
    set_number(invocation->question, "token", arc4random());
    json_t *known = json_object(), *trace;
    int status = EXIT_SUCCESS, misses = 0;
    size_t silent = 0, i;
    do {
        json_t *answer = ask(invocation);
        misses = number_at(answer, "status") == TRP_NOT_FOUND ? misses + 1 : 0;
        bool is_forgiven = misses && misses < TRACE_MISSES_MAX && json_object_size(known);
        if (!truth_at(answer, "ok") && !is_forgiven) {
            status = conclude(invocation, answer);
            break;
        }
        json_array_foreach(json_object_get(answer, "found"), i, trace)
            print_traced(invocation, trace, known);
        if (count_at(answer, "silent") > silent) {
            make_printable(json_object_get(answer, "silent"));
            warn_of_gaps(answer);
        }
        silent = count_at(answer, "silent");
        json_decref(answer);
    } while (pause_before(end_ms, TRACE_PERIOD_MS));
    json_decref(known);
    return status;
}

/* The command line */

/* The node has another working directory. A bare name that is no file here is left for it to look
 * up among its modules. */
static json_t *module_file(const char *file)
{
    if (file[0] == '/' || (!strchr(file, '/') && access(file, F_OK) != 0))
        return json_string(file);
    char *here = getcwd(nullptr, 0);
    json_t *path = here ? json_sprintf("%s/%s", here, file) : nullptr;
    free(here);
    return path;
}

static const struct request {
    const char *name;
    const char *argument; /* For the help. In brackets, it may be left out. */
    int (*run)(const struct invocation *invocation);
    void (*view)(const json_t *answer);
    const char *summary;
} requests[] = {
    {"status", "", run_once, view_status, "Show the node, its workers and the other nodes"},
    {"top", "", run_top, nullptr, "Show the load, the busiest handlers and the longest backlogs"},
    {"scenes", "[PREFIX]", run_once, view_scenes, "List the scenes, or those so named"},
    {"waits", "", run_once, view_waits, "List suspended handlers, and what they wait for"},
    {"inspect", "ID", run_once, view_entities, "Show an actor's components, waits and backlog"},
    {"trace", "ID", run_trace, nullptr, "Show the messages that an actor handles, live"},
    {"log-level", "[LEVEL]", run_once, view_log_level,
     "Show or set it: debug, info, warning or error"},
    {"reload", "[MODULE_FILE]", run_once, view_reload,
     "Replace all modules, or the one of that file name"},
    {"drain", "", run_once, view_drain, "Move its actors, shards and scenes to the other nodes"},
    {"stop", "", run_once, view_stop, "Stop the node, and wait until it has stopped"},
    {},
};

static int print_help(void)
{
    puts("Usage: troupe ctl [--data DIR] COMMAND [--json]\n\n"
         "Talks to the node whose data folder is DIR.\n\nCommands:");
    for (const struct request *request = requests; request->name; request++)
        printf("  %-9s %-13s  %s\n", request->name, request->argument, request->summary);
    puts("\nAn ID is an actor's id, a scene's name, or an @ name that another command has shown.\n"
         "\nOptions:\n"
         "  --data DIR               The node's data folder: ./data by default\n"
         "  --json                   Print each answer as one JSON object on a line\n"
         "  --for SECONDS            How long top measures, or trace listens\n"
         "  --timeout SECONDS        How long to wait: 30; for drain and stop no limit\n"
         "  -h, --help               Show this help");
    return EXIT_SUCCESS;
}

static int perform(struct invocation *invocation, const struct request *request,
                   const char *argument)
{
    json_t *value = !argument                      ? nullptr
                    : request->view == view_reload ? module_file(argument)
                                                   : json_string(argument);
    if (argument && !value)
        return usage_error("\"%s\" is not UTF-8, or lies in a folder that is not", argument);
    if (!invocation->timeout_ms && request->view != view_stop && request->view != view_drain)
        invocation->timeout_ms = DEFAULT_TIMEOUT_MS;
    invocation->question = json_pack("{ss so*}", "command", request->name, "argument", value);
    invocation->view = request->view;
    int status = request->run(invocation);
    json_decref(invocation->question);
    return status;
}

/* `words` ends with null. */
static int choose(struct invocation *invocation, int count, char **words)
{
    if (count == 0)
        return usage_error("ctl needs a command");
    const struct request *request = requests;
    struct spelling spelling = {.typed = words[0]};
    for (; request->name && strcmp(request->name, words[0]) != 0; request++)
        trp__spelling_consider(&spelling, request->name);
    if (!request->name)
        return unknown_name("command", &spelling);
    if (count > (*request->argument ? 2 : 1))
        return usage_error("too many arguments for %s", request->name);
    if (count == 1 && *request->argument && *request->argument != '[')
        return usage_error("%s needs an actor's id or a scene's name", request->name);
    if (invocation->for_ms && request->run == run_once)
        return usage_error("--for goes with top and trace");
    if (!invocation->folder && access("data/control.sock", F_OK) == 0)
        invocation->folder = "data";
    if (!invocation->folder)
        return usage_error("ctl needs --data DIR, since no node keeps its data in ./data");
    return perform(invocation, request, words[1]);
}

int ctl_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"data", required_argument, nullptr, 'd'}, {"json", no_argument, nullptr, 'j'},
        {"for", required_argument, nullptr, 'f'},  {"timeout", required_argument, nullptr, 't'},
        {"help", no_argument, nullptr, 'h'},       {},
    };
    struct invocation invocation = {};
    for (int option; (option = getopt_long(argc, argv, ":h", known, nullptr)) != -1;) {
        if (option == 'h')
            return print_help();
        if (option == ':')
            return usage_error("%s needs a value", argv[optind - 1]);
        if (option == 'd')
            invocation.folder = optarg;
        else if (option == 'j')
            invocation.json = true;
        else if (option != 't' && option != 'f')
            return unknown_option(argv, known);
        else if (option == 't' ? read_seconds("timeout", optarg, 1, &invocation.timeout_ms)
                               : read_seconds("for", optarg, 1, &invocation.for_ms))
            return EXIT_USAGE;
    }
    return choose(&invocation, argc - optind, argv + optind);
}
