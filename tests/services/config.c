#include "services/node/config.h"

#include <uchar.h>

#include "scheduler/base.h"
#include "scheduler/cpus.h"
#include "support/scratch.h"

/* Two lines, so whatever follows starts on line 3. */
#define MINIMAL "modules: [a.so]\nscenes: { map: { type: Map } }\n"
#define SET(...) ((const char *const[]){__VA_ARGS__, nullptr})

static struct config config;
static trp_error error;

static void set_up(void)
{
    scratch_enter();
    scratch_write("a.so", "");
}

static void tear_down(void)
{
    trp__config_free(&config);
    scratch_remove();
}

TestSuite(config, .init = set_up, .fini = tear_down, .timeout = 120);

static trp_status load(trp_node_options options)
{
    trp__config_free(&config);
    error.text[0] = '\0';
    return trp__config_load(&options, &config, &error);
}

static void accept_options(trp_node_options options)
{
    cr_assert_eq(load(options), TRP_OK, "%s", error.text);
}

static void accept_yaml(const char *yaml, const char *const *overrides)
{
    scratch_write("w.yaml", yaml);
    accept_options((trp_node_options){.file = "w.yaml", .overrides = overrides});
}

/* `start` is how the message must begin. */
static void refuse_options(trp_node_options options, const char *start)
{
    cr_expect_eq(load(options), TRP_INVALID_ARGUMENT, "accepted, instead of: %s", start);
    cr_expect(strncmp(error.text, start, strlen(start)) == 0, "\n   got %s\nwanted %s", error.text,
              start);
    cr_expect_null(strchr(error.text, '\n'));
}

static void refuse_yaml(const char *yaml, const char *start)
{
    scratch_write("w.yaml", yaml);
    refuse_options((trp_node_options){.file = "w.yaml"}, start);
}

static void refuse_override(const char *assignment, const char *start)
{
    scratch_write("w.yaml", MINIMAL);
    refuse_options((trp_node_options){.file = "w.yaml", .overrides = SET(assignment)}, start);
}

Test(config, absent_keys_get_their_defaults)
{
    accept_yaml(MINIMAL, nullptr);
    struct cpus cpus;
    trp__cpus_detect(&cpus);
    cr_expect_eq(config.workers, cpus.usable);
    trp__cpus_free(&cpus);

    cr_expect_eq(config.io, IO_AUTO);
    cr_expect_str_eq(config.data.value, "./data");
    cr_expect_eq(config.location_shards, config.workers);
    cr_expect_eq(config.location_cache, 262144);
    cr_expect_null(config.gate.addresses[ENTRANCE_TCP].value);
    cr_expect_eq(config.gate.max_frame_bytes, 65536);
    cr_expect_eq(config.gate.max_unsent_bytes, 4 << 20);
    cr_expect_eq(config.gate.max_calls, 1024);
    cr_expect_eq(config.gate.call_timeout_ms, 30000);
    cr_expect(config.gate.ring_entries == 0 && config.gate.receive_buffers == 0);
    cr_expect_eq(config.backlog_bytes, 4 << 20);
    cr_expect_eq(config.max_suspended, 16384);
    cr_expect_eq(config.stack_bytes, 256 << 10);
    cr_expect_eq(config.slow_handler_ms, 1000);
    cr_expect_eq(config.shutdown_ms, 5000);
    cr_expect_eq(config.log_level, TRP_INFO);

    const struct scene_config *map = config.scenes;
    cr_expect(!map->counted && map->count == 1 && map->tick_hz == 20);
    cr_expect(map->zone == 0 && map->worker == -1);
}

#define NODES                                                                          \
    "nodes:\n"                                                                         \
    "  a: { listen: '0.0.0.0:1', address: 'a.example:2', workers: 3, data: /srv/a }\n" \
    "  b: { listen: '127.0.0.1:3' }\n"

static void accept_node(const char *name, const char *yaml, const char *const *overrides)
{
    scratch_write("w.yaml", yaml);
    accept_options((trp_node_options){.file = "w.yaml", .node = name, .overrides = overrides});
}

static void refuse_node(const char *name, const char *yaml, const char *start)
{
    scratch_write("w.yaml", yaml);
    refuse_options((trp_node_options){.file = "w.yaml", .node = name}, start);
}

Test(config, a_nodes_own_keys_override_the_files_and_yield_to_the_command_line)
{
    accept_node("a", MINIMAL NODES "workers: 2", nullptr);
    cr_expect(config.cluster.self == 0 && config.cluster.node_count == 2 && config.workers == 3);
    cr_expect_str_eq(config.data.value, "/srv/a");
    cr_expect_str_eq(member_address(&config.cluster.nodes[0]), "a.example:2");
    cr_expect_eq(config.location_shards, 16);

    accept_node("b", MINIMAL NODES "workers: 2", nullptr);
    cr_expect(config.cluster.self == 1 && config.workers == 2 && config.location_shards == 16);
    cr_expect_str_eq(config.data.value, "./data/b");
    accept_node("b", MINIMAL NODES "data: /srv", nullptr);
    cr_expect_str_eq(config.data.value, "/srv/b");

    accept_node("a", MINIMAL NODES, SET("data=/here", "workers=5"));
    cr_expect_str_eq(config.data.value, "/here");
    cr_expect_eq(config.workers, 5);
}

Test(config, a_node_ignores_the_gate_and_workers_that_are_anothers)
{
    static const char yaml[] = MINIMAL NODES "workers: 1\ngate: { node: a, listen: 'localhost:1' }";
    accept_node("a", yaml, SET("scenes.map.worker=2"));
    cr_expect(gate_is_configured(&config.gate));
    accept_node("b", yaml, SET("scenes.map.worker=2"));
    cr_expect_not(gate_is_configured(&config.gate));
}

Test(config, faults_in_a_cluster_are_named)
{
    refuse_node(nullptr, MINIMAL NODES, "w.yaml:3: nodes: say which of them this one is");
    refuse_node("c", MINIMAL NODES, "w.yaml:3: nodes: --node names \"c\"");
    refuse_node("a", MINIMAL, "w.yaml:1: nodes: --node names \"a\"");
    refuse_node("a", MINIMAL "nodes: { a: {} }", "w.yaml:3: nodes.a.listen: this key is required");
    refuse_node("a", MINIMAL "nodes: { a: { listen: '[::]:1' } }",
                "w.yaml:3: nodes.a: other nodes cannot dial [::]:1");
    refuse_node("a", MINIMAL "nodes: { a.b: {} }", "w.yaml:3: nodes.a.b: a node's name is");
    refuse_node("a", MINIMAL "nodes: { a: { listen: 'localhost:1', workers: 0 } }",
                "w.yaml:3: nodes.a.workers: expected auto or");
    refuse_node("a", MINIMAL NODES "gate: { node: [a, c] }",
                "w.yaml:6: gate.node.1: expected a name from `nodes`, not \"c\"");
    refuse_node("a", MINIMAL NODES "location: { nodes: [a, b, a] }",
                "w.yaml:6: location.nodes.2: a is listed twice");
    refuse_node("a", MINIMAL NODES "store: { node: [a] }", "w.yaml:6: store.node: expected a name");
}

Test(config, every_key_reaches_its_field)
{
    accept_yaml("workers: 3\n"
                "io: epoll\n"
                "modules: [a.so]\n"
                "data: /var/lib/world\n"
                "scenes:\n"
                "  map: { type: Map, count: 4, tick_hz: 0, zone: 4294967295, worker: 2 }\n"
                "  Chat_2-b: { type: Chat, count: 1 }\n"
                "location: { shards: 5, cache: 6 }\n"
                "gate: { listen: 'localhost:7000', max_frame_bytes: 8, max_unsent_bytes: 9,\n"
                "        max_calls: 10, call_timeout_ms: 11, ring_entries: 16,\n"
                "        receive_buffers: 32 }\n"
                "limits: { window_bytes: 65536, backlog_bytes: 1024, suspended: 4,\n"
                "          stack_bytes: 131072, slow_handler_ms: 0, shutdown_ms: 12 }\n"
                "log: { level: debug }\n",
                nullptr);
    cr_expect(config.workers == 3 && config.io == IO_EPOLL && config.log_level == TRP_DEBUG);
    cr_expect_str_eq(config.data.value, "/var/lib/world");
    cr_expect(config.location_shards == 5 && config.location_cache == 6);
    cr_expect(config.window_bytes == 65536 && config.backlog_bytes == 1024);
    cr_expect(config.max_suspended == 4 && config.stack_bytes == 131072);
    cr_expect_eq(config.slow_handler_ms, 0);
    cr_expect_eq(config.shutdown_ms, 12);

    const struct gate_config *gate = &config.gate;
    cr_expect_str_eq(gate->addresses[ENTRANCE_TCP].value, "localhost:7000");
    cr_expect_str_eq(gate->addresses[ENTRANCE_TCP].origin, "w.yaml:9: gate.listen");
    cr_expect(gate->max_frame_bytes == 8 && gate->max_unsent_bytes == 9 && gate->max_calls == 10);
    cr_expect(gate->call_timeout_ms == 11 && gate->ring_entries == 16);
    cr_expect_eq(gate->receive_buffers, 32);

    cr_assert_eq(config.scene_count, 2);
    const struct scene_config *map = &config.scenes[0], *chat = &config.scenes[1];
    cr_expect_str_eq(map->type.value, "Map");
    cr_expect_str_eq(map->type.origin, "w.yaml:6: scenes.map.type");
    cr_expect(map->count == 4 && map->tick_hz == 0 && map->zone == UINT32_MAX && map->worker == 2);
    cr_expect_str_eq(chat->name, "Chat_2-b");
    cr_expect(chat->counted && chat->count == 1);
}

Test(config, windows_and_shards_follow_the_workers)
{
    accept_yaml(MINIMAL "workers: 1", nullptr);
    cr_expect_eq(config.window_bytes, 64 << 20);
    accept_yaml(MINIMAL "workers: 4", nullptr);
    cr_expect_eq(config.window_bytes, 32 << 20);
    accept_yaml(MINIMAL "location: { shards: auto }\nworkers: 64", nullptr);
    cr_expect_eq(config.window_bytes, 8 << 20);
    cr_expect_eq(config.location_shards, 64);
}

Test(config, paths_are_relative_to_where_they_were_written)
{
    scratch_write("année 1/é.so", "");
    scratch_write("année 1/w.yaml", "modules: [é.so]\nscenes: { map: { type: Map } }");
    accept_options((trp_node_options){.file = "année 1/w.yaml"});
    cr_expect_str_eq(config.modules[0].value, "année 1/é.so");
    cr_expect_str_eq(config.data.value, "année 1/data");

    accept_options(
        (trp_node_options){.file = "année 1/w.yaml", .overrides = SET("modules=a.so", "data=d")});
    cr_expect_str_eq(config.modules[0].value, "./a.so");
    cr_expect_str_eq(config.data.value, "./d");
}

Test(config, text_with_linked_declarations_needs_no_module_and_no_folder)
{
    trp_node_options options = {.text = "scenes: { map: { type: Map } }"};
    refuse_options(options, "<text>:1: modules: at least one module is required");
    options.module = &(trp_module){};
    accept_options(options);
    cr_expect(config.module_count == 0 && !config.data.value);
    refuse_options((trp_node_options){}, "a node's options need either");
}

Test(config, overrides_replace_and_create_keys_in_order)
{
    accept_yaml(MINIMAL "workers: 2\ngate:\n",
                SET("workers=9", "workers=5", "gate.listen=[::1]:0", "modules=[a.so, ./a.so]",
                    "scenes.map.count=7", "scenes.chat={type: Chat}", "log.level=error"));
    cr_expect(config.workers == 5 && config.module_count == 2 && config.log_level == TRP_ERROR);
    cr_expect_str_eq(config.gate.addresses[ENTRANCE_TCP].value, "[::1]:0");
    cr_expect_str_eq(config.gate.addresses[ENTRANCE_TCP].origin, "--set gate.listen");
    cr_assert_eq(config.scene_count, 2);
    cr_expect_eq(config.scenes[0].count, 7);
    cr_expect_str_eq(config.scenes[1].type.origin, "--set scenes.chat.type");

    accept_yaml(MINIMAL, SET("gate.listen=127.0.0.1:0"));
    cr_expect_str_eq(config.gate.addresses[ENTRANCE_TCP].value, "127.0.0.1:0");
    accept_yaml(MINIMAL "gate: { listen: '127.0.0.1:0' }", SET("gate="));
    cr_expect_null(config.gate.addresses[ENTRANCE_TCP].value);
}

Test(config, a_bad_override_is_named)
{
    refuse_override("workers", "--set: expected KEY=VALUE, not \"workers\"");
    refuse_override("=1", "--set: expected KEY=VALUE");
    refuse_override("workers=", "--set workers: expected auto or a whole number");
    refuse_override("gat.listen=:1", "--set gat: unknown key; did you mean gate?");
    refuse_override("gate..listen=1", "--set gate.: a key is missing");
    refuse_override("scenes.map.type.x=1", "--set scenes.map.type.x: what comes before it");
    refuse_override("scenes.chat.count=1", "--set scenes.chat.type: this key is required");
    refuse_override("modules.1=a.so", "--set modules.1: the list has no such item");
    refuse_override("modules.0=[b.so]", "--set modules.0: expected text, not a list");
    refuse_override("modules=[a.so", "--set modules: bad YAML");
}

Test(config, a_bad_key_is_named_with_its_line)
{
    refuse_yaml(MINIMAL "wrokers: 2", "w.yaml:3: wrokers: unknown key; did you mean workers?");
    refuse_yaml(MINIMAL "IO: auto", "w.yaml:3: IO: unknown key; did you mean io?");
    refuse_yaml(MINIMAL "location:\n  colour: red",
                "w.yaml:4: location.colour: unknown key; expected nodes, shards or cache");
    refuse_yaml(MINIMAL "\"a\\nb\": 1", "w.yaml:3: a b: unknown key");
    refuse_yaml(MINIMAL "log:\n  level: info\n  level: info",
                "w.yaml:5: log.level: repeated key; the first is on line 4");
    refuse_yaml(MINIMAL "[a]: 1", "w.yaml:3: a key must be plain text");
    refuse_yaml("# Nothing yet.\n", "w.yaml:1: modules: at least one module is required");
    refuse_yaml("modules: [a.so]", "w.yaml:1: scenes: at least one scene is required");
    refuse_yaml("modules: [a.so]\nscenes:\n  map:\n    count: 2",
                "w.yaml:3: scenes.map.type: this key is required");
    refuse_yaml("modules: [a.so]\nscenes:\n  map: { typ: Map }",
                "w.yaml:3: scenes.map.typ: unknown key; did you mean type?");
    refuse_yaml("modules: [a.so]\nscenes:\n  map.1: { type: Map }",
                "w.yaml:3: scenes.map.1: a scene's name is made of");
    refuse_yaml("modules: [a.so]\nscenes:\n  '': { type: Map }",
                "w.yaml:3: scenes.: a scene's name is made of");
}

Test(config, a_bad_value_is_named_with_its_line)
{
    const char *const numbers[] = {
        "0",
        "1025",
        "-1",
        "12abc",
        "1.5",
        "0x10",
        "''",
        "",
        "[1]",
        "4294967297",
        "18446744073709551617",
    };
    for (size_t i = 0; i < count_of(numbers); i++) {
        char yaml[200];
        snprintf(yaml, sizeof yaml, MINIMAL "workers: %s", numbers[i]);
        refuse_yaml(yaml, "w.yaml:3: workers: expected auto or a whole number from 1 to 1024, not");
    }
    refuse_yaml(MINIMAL "limits: { suspended: auto }", "w.yaml:3: limits.suspended: expected a w");
    refuse_yaml(MINIMAL "io: kqueue",
                "w.yaml:3: io: expected auto, uring or epoll, not \"kqueue\"");
    refuse_yaml(MINIMAL "gate: 7000", "w.yaml:3: gate: expected keys and values");
    refuse_yaml(MINIMAL "gate:\n  listen: 127.0.0.1:70000", "w.yaml:4: gate.listen: ");
    refuse_yaml(MINIMAL "data: [a]", "w.yaml:3: data: expected text, not a list");
    refuse_yaml(MINIMAL "data: \"a\\0b\"", "w.yaml:3: data: holds a NUL character");
    refuse_yaml(MINIMAL "data: !env DATA", "w.yaml:3: data: the tag !env is not supported");
    refuse_yaml("modules:\n- a.so\n- [b.so]", "w.yaml:3: modules.1: expected text");
    refuse_yaml("modules: { a.so: 1 }", "w.yaml:1: modules: expected a list of files");
    refuse_yaml("modules: [a.so]\nscenes: [map]", "w.yaml:2: scenes: expected scenes by name");
    refuse_yaml("workers: 2\nmodules: [a.so]\nscenes:\n  map: { type: Map, worker: 2 }",
                "w.yaml:4: scenes.map.worker: there is no worker 2");
}

Test(config, a_file_that_is_not_yaml_is_named_with_the_cause)
{
    refuse_options((trp_node_options){.file = "none.yaml"}, "none.yaml: cannot read: No such file");
    refuse_options((trp_node_options){.file = "."}, ".: cannot read: Is a directory");
    refuse_yaml(MINIMAL "gate:\n\tlisten: x", "w.yaml:4: gate: a tab cannot indent YAML");
    refuse_yaml(MINIMAL "gate:\n  listen: [::1]:7000", "w.yaml:4: gate.listen: put an IPv6");
    refuse_yaml(MINIMAL "data: 'open\n", "w.yaml:4: data: bad YAML: found unexpected end of stream "
                                         "while scanning a quoted scalar from line 3");
    refuse_yaml("# Pasted.\nworkers:\u00a02\n" MINIMAL, "w.yaml:2: holds a no-break space");
    refuse_yaml(MINIMAL "gate:\n\u00a0\u00a0listen: x", "w.yaml:4: holds a no-break space");
    refuse_yaml("```yaml\n" MINIMAL "```", "w.yaml:1: a backtick is not YAML");
    refuse_yaml(MINIMAL "---\nworkers: 1", "w.yaml:3: a second YAML document starts here");
    refuse_yaml(MINIMAL "# caf\xe9 au lait\n",
                "w.yaml:3: invalid trailing UTF-8 octet; save it as");
}

Test(config, files_read_the_same_however_they_were_saved)
{
    accept_yaml(
        "\xef\xbb\xbf# Café\r\n---\r\n'workers': \"3\" # three\r\nmodules:\r\n- a.so\r\n"
        "gate:\r\nlimits: ~\r\nlog: {}\r\nscenes:\r\n    map:\r\n        type: !!str Map\r\n",
        nullptr);
    cr_expect_eq(config.workers, 3);
    cr_expect_str_eq(config.scenes[0].type.value, "Map");

    const char16_t utf16[] = u"\ufeff" MINIMAL "data: données\r\n";
    scratch_write_bytes("w.yaml", utf16, sizeof utf16 - sizeof *utf16);
    accept_options((trp_node_options){.file = "w.yaml"});
    cr_expect_str_eq(config.data.value, "./données");
}

Test(config, aliases_and_merges_are_independent_copies)
{
    accept_yaml("workers: &n 3\n"
                "modules: [a.so]\n"
                "scenes:\n"
                "  a: &base { type: Map, count: *n, zone: 1 }\n"
                "  b: *base\n"
                "  c: { zone: 2, <<: [*base, { count: 9, tick_hz: 5 }] }\n",
                SET("scenes.b.count=8"));
    const struct scene_config *a = &config.scenes[0], *b = a + 1, *c = a + 2;
    cr_expect(a->count == 3 && b->count == 8 && b->zone == 1);
    cr_expect(c->count == 3 && c->zone == 2 && c->tick_hz == 5);
    cr_expect_str_eq(c->type.origin, "w.yaml:4: scenes.c.type");

    refuse_yaml(MINIMAL "log: { <<: info }", "w.yaml:3: log.<<: only keys and values can be");
    refuse_yaml(MINIMAL "log: { <<: {}, <<: {} }", "w.yaml:3: log.<<: repeated key");
    refuse_yaml(MINIMAL "log: &loop { level: *loop }", "w.yaml:3: log.level: the alias *loop must");
}

Test(config, no_file_takes_unbounded_memory_or_stack)
{
    static char yaml[1 << 19];
    char *end = stpcpy(yaml, "a: &a [x, x]\n");
    for (int name = 'b'; name <= 'z'; name++)
        end += sprintf(end, "%c: &%c [*%c, *%c]\n", name, name, name - 1, name - 1);
    refuse_yaml(yaml, "w.yaml:");
    cr_expect(strstr(error.text, "aliases expand past"), "%s", error.text);

    end = stpcpy(yaml, "- &0 x\n");
    for (int level = 1; level < 1000; level++)
        end += sprintf(end, "- &%d [*%d]\n", level, level - 1);
    refuse_yaml(yaml, "w.yaml:34: 33.0: aliases expand past");

    memset(yaml, '[', sizeof yaml - 1);
    refuse_yaml(yaml, "w.yaml:1: 0.0.0");
    cr_expect(strstr(error.text, "nested more than 32 deep"), "%s", error.text);

    refuse_options((trp_node_options){.file = "/dev/zero"}, "/dev/zero:1: larger than 1 MiB");
}
