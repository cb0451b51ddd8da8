/* `troupe call`: turns a command line into messages, all checked before the first is sent. */
#include <getopt.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "conversation.h"
#include "json.h"
#include "scheduler/base.h"
#include "scheduler/spelling.h"

enum {
    ONE_WAY_WAIT_MS = 200 /* Nothing says when a one-way message has been handled. */
};

constexpr uint32_t WAIT_NOT_GIVEN = UINT32_MAX;

static int print_help(void)
{
    puts("Usage: troupe call ADDRESS MESSAGE [JSON] [MESSAGE [JSON]]...\n\n"
         "Sends the messages in turn to the gate at HOST:PORT, on one connection, and prints each\n"
         "reply and push as a line of JSON. It stops at the first error.\n\n"
         "  troupe call 127.0.0.1:7000 Guest Move '{\"x\": 5, \"y\": 8}' Look\n\nOptions:\n"
         "  --config FILE       The configuration whose modules declare the messages. By default,\n"
         "                      the one *.yaml in this folder\n"
         "  --node NAME         Any node of that file, if it lists several\n"
         "  --list              Show what a client may send, and connect to nothing\n"
         "  --wait SECONDS      Go on printing pushes: 0 by default, 0.2 after a one-way message\n"
         "  --timeout SECONDS   How long each answer may take: 30 by default\n"
         "  --tls               Speak TLS, and trust the system's authorities\n"
         "  --authorities FILE  Speak TLS, and trust those in this PEM file\n"
         "  -h, --help          Show this help");
    return EXIT_SUCCESS;
}

/* Loading a module runs its code, so a file that another user has left here is not picked. */
static char *find_configuration(void)
{
    glob_t found;
    struct stat status;
    bool is_clear = glob("*.yaml", 0, nullptr, &found) == 0 && found.gl_pathc == 1 &&
                    lstat(found.gl_pathv[0], &status) == 0 &&
                    (status.st_uid == geteuid() || status.st_uid == 0);
    char *file = is_clear ? must(strdup(found.gl_pathv[0])) : nullptr;
    globfree(&found);
    return file;
}

static int list_messages(const trp_schema *schema)
{
    for (const trp_message_type *type = nullptr; (type = trp_schema_next(schema, type));) {
        if (!type->client)
            continue;
        ProtobufCMessage *blank = must(malloc(type->descriptor->sizeof_message));
        protobuf_c_message_init(type->descriptor, blank);
        json_t *fields = trp__message_to_json(blank);
        const trp_message_type *reply = trp_schema_find(schema, type->reply_opcode);
        printf("%s ", type->descriptor->name);
        json_dumpf(fields, stdout, JSON_COMPACT);
        printf("%s%s\n", reply ? " -> " : "", reply ? reply->descriptor->name : "");
        json_decref(fields);
        free(blank);
    }
    return EXIT_SUCCESS;
}

/* By its full name, or its short one if no other message that clients may send has that. */
static int find_type(const trp_schema *schema, const char *name, const trp_message_type **found)
{
    struct spelling spelling = {.typed = name};
    const trp_message_type *rival = nullptr, *internal = nullptr;
    *found = nullptr;
    for (const trp_message_type *type = nullptr; (type = trp_schema_next(schema, type));) {
        const char *known =
            strchr(name, '.') ? type->descriptor->name : type->descriptor->short_name;
        if (strcmp(known, name) == 0)
            *(!type->client ? &internal : *found ? &rival : found) = type;
        else if (type->client)
            trp__spelling_consider(&spelling, known);
    }
    if (rival)
        return usage_error("%s could be %s or %s", name, (*found)->descriptor->name,
                           rival->descriptor->name);
    if (*found)
        return EXIT_SUCCESS;
    return internal ? usage_error("%s is not marked `client: true`", name)
                    : unknown_name("message", &spelling);
}

static int read_fields(const char *text, struct utterance *utterance)
{
    const ProtobufCMessageDescriptor *descriptor = utterance->type->descriptor;
    json_error_t fault;
    json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    trp_error error;
    trp_status status = object
                            ? message_from_json(descriptor, object, &utterance->message, &error)
                            : trp__fail(&error, TRP_INVALID_ARGUMENT, "not JSON: %s%s", fault.text,
                                        json_error_code(&fault) == json_error_numeric_overflow
                                            ? "; put it in quotes"
                                            : "");
    json_decref(object);
    if (status == TRP_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "troupe: %s: %s\n", descriptor->short_name, error.text);
    return EXIT_USAGE;
}

/* `words` ends with null. */
static int read_utterances(struct conversation *conversation, char **words)
{
    int status = EXIT_SUCCESS;
    while (*words && status == EXIT_SUCCESS) {
        struct utterance *utterance = &conversation->utterances[conversation->count++];
        status = find_type(conversation->schema, *words++, &utterance->type);
        bool has_fields = *words && (*words)[strspn(*words, " \t\r\n")] == '{';
        if (utterance->type && status == EXIT_SUCCESS)
            status = read_fields(has_fields ? *words++ : "{}", utterance);
    }
    return status;
}

static int converse(struct conversation *conversation, int count, char **words)
{
    conversation->address = words[0];
    conversation->utterances = must(calloc(count, sizeof *conversation->utterances));
    int status = read_utterances(conversation, words + 1);
    if (status == EXIT_SUCCESS) {
        const trp_message_type *last = conversation->utterances[conversation->count - 1].type;
        if (conversation->wait_ms == WAIT_NOT_GIVEN)
            conversation->wait_ms = last && !last->reply_opcode ? ONE_WAY_WAIT_MS : 0;
        status = conversation_hold(conversation);
    }
    for (size_t i = 0; i < conversation->count; i++)
        protobuf_c_message_free_unpacked(conversation->utterances[i].message, nullptr);
    free(conversation->utterances);
    return status;
}

static int load_schema(trp_node_options options, trp_schema **schema)
{
    char *found = options.file ? nullptr : find_configuration();
    options.file = options.file ?: found;
    if (!options.file)
        return usage_error("call needs --config FILE, unless this folder has one *.yaml of yours");
    trp_error error;
    trp_status status = trp_schema_load(&options, schema, &error);
    if (status != TRP_OK)
        fprintf(stderr, "%s%s\n", error.text,
                found ? "; if the node runs another file, name it with --config" : "");
    free(found);
    return status == TRP_OK ? EXIT_SUCCESS : EXIT_USAGE;
}

int call_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"config", required_argument, nullptr, 'c'},
        {"node", required_argument, nullptr, 'n'},
        {"list", no_argument, nullptr, 'l'},
        {"wait", required_argument, nullptr, 'w'},
        {"timeout", required_argument, nullptr, 't'},
        {"tls", no_argument, nullptr, 's'},
        {"authorities", required_argument, nullptr, 'a'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    struct conversation conversation = {.wait_ms = WAIT_NOT_GIVEN};
    trp_node_options options = {};
    bool lists = false;
    for (int option; (option = getopt_long(argc, argv, ":h", known, nullptr)) != -1;) {
        if (option == 'h')
            return print_help();
        if (option == ':')
            return usage_error("%s needs a value", argv[optind - 1]);
        if (option == '?')
            return unknown_option(argv, known);
        if (option == 'c')
            options.file = optarg;
        else if (option == 'n')
            options.node = optarg;
        else if (option == 'l')
            lists = true;
        else if (option == 's')
            conversation.client.tls = true;
        else if (option == 'a')
            conversation.client.tls_authorities = optarg;
        else if (option == 'w'
                     ? read_seconds("wait", optarg, 0, &conversation.wait_ms)
                     : read_seconds("timeout", optarg, 1, &conversation.client.timeout_ms))
            return EXIT_USAGE;
    }
    if (!lists && argc - optind < 2)
        return usage_error("call needs an address and a message");

    trp_schema *schema = nullptr;
    int status = load_schema(options, &schema);
    if (status != EXIT_SUCCESS)
        return status;
    conversation.schema = schema;
    status = lists ? list_messages(schema) : converse(&conversation, argc - optind, argv + optind);
    trp_schema_free(schema);
    return status;
}
