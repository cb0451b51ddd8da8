/* Starting a node: its scenes, its data folder and its modules. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "services/probe.h"
#include "support/scratch.h"

static void tear_down(void)
{
    wire_stop();
    scratch_remove();
}

TestSuite(node, .init = scratch_enter, .fini = tear_down, .timeout = 120);

#define ROOM "scenes: { room: { type: Room } }\n"

static void check_start_fails(const char *yaml, trp_status status, const char *reason)
{
    trp_error error;
    CHECK_EQ(node_try_start((trp_node_options){.text = yaml}, &error), status);
    cr_assert(strstr(error.text, reason), "%s", error.text);
}

/* Start handlers */

enum {
    FAILING_ZONE = 13
};

TRP_SCENE(Stage, { bool started; });

static char started[128];
static atomic_uint stages_ticked, stages_destroyed;

static trp_status start_stage(Stage *self)
{
    const trp_scene_info *info = trp_scene_info_of(self);
    CHECK(trp_scene_find("last").place);
    TRP_TRY(trp_sleep_ms(info->zone));
    snprintf(strchr(started, '\0'), 16, "%s ", info->name);
    self->started = true;
    return info->zone == FAILING_ZONE ? TRP_DENIED : TRP_OK;
}
TRP_SCENE_START(Stage, start_stage);

static trp_status tick_stage(Stage *self)
{
    CHECK(self->started);
    stages_ticked++;
    return TRP_OK;
}
TRP_UPDATE(Stage, tick_stage);

static trp_status destroy_stage(Stage *)
{
    stages_destroyed++;
    return TRP_OK;
}
TRP_DESTROY(Stage, destroy_stage);

Test(node, scenes_start_in_order_and_then_tick)
{
    node_start("workers: 3\n"
               "gate: { listen: '127.0.0.1:0' }\n"
               "scenes:\n"
               "  slow: { type: Stage, zone: 30, tick_hz: 1000 }\n"
               "  pair: { type: Stage, zone: 5, count: 2 }\n"
               "  last: { type: Stage }");
    cr_assert_str_eq(started, "slow pair.0 pair.1 last ");
    AWAIT(stages_ticked && log_count(trp_node_gate_address(test_node)));
}

Test(node, failing_start_handler_fails_the_node_and_frees_all)
{
    check_start_fails("workers: 2\n"
                      "data: data\n"
                      "gate: { listen: '127.0.0.1:0' }\n"
                      "scenes:\n"
                      "  first: { type: Stage }\n"
                      "  bad: { type: Stage, zone: 13 }\n"
                      "  last: { type: Stage }",
                      TRP_FAILED, "the scene bad failed to start: denied");
    cr_assert_str_eq(started, "first bad ");
    CHECK_EQ(stages_destroyed, 3);
    CHECK_EQ(log_count("listening"), 0);
    probe_start("data=data");
}

/* The data folder */

Test(node, ids_are_not_repeated_after_a_restart)
{
    trp_id ids[3 * 4];
    for (int i = 0; i < 3 * 4; i++) {
        if (i % 4 == 0) {
            wire_stop();
            probe_start("data=not/yet/there");
        }
        probe_login(&ids[i]);
        for (int earlier = 0; earlier < i; earlier++)
            CHECK(ids[earlier] != ids[i]);
    }
}

Test(node, damaged_ids_file_stops_the_node)
{
    static const char *const contents[] = {
        "",
        "troupe ids 1 \n",
        "troupe ids 1 42949",
        "troupe ids 1 42949x7296 node 0\n",
        "troupe ids 1 -4294967296 node 0\n",
        "troupe ids 1 99999999999999999999999 node 0\n",
        "troupe ids 2 4294967296 node 0\n",
        "troupe ids 1 4294967296\n",
    };
    for (size_t i = 0; i < sizeof contents / sizeof *contents; i++) {
        scratch_write("data/ids", contents[i]);
        check_start_fails(ROOM "data: data", TRP_INVALID_ARGUMENT, "ids: the file is damaged");
    }
    scratch_write("data/ids", "troupe ids 1 4294967296 node 0\n");
    probe_start("data=data");
}

Test(node, data_folder_has_one_owner)
{
    probe_start("data=data");
    check_start_fails(ROOM "data: data", TRP_INVALID_ARGUMENT, "another node is using");
    int fd = probe_login(nullptr);
    EXPECT_SERVED(fd);
}

static bool request_stop(void *)
{
    return true;
}

Test(node, start_without_its_store_ends_at_the_timeout_or_on_request)
{
    trp_error error;
    trp_node_options options = {
        .text = ROOM "data: data\nstore: { url: 'postgresql:///game?host=/nonexistent' }",
        .start_timeout_ms = 200,
    };
    CHECK_EQ(node_try_start(options, &error), TRP_FAILED);
    CHECK(strstr(error.text, "cannot open the store"));
    CHECK_EQ(log_count("will retry"), 1);
    options.start_timeout_ms = UINT32_MAX;
    options.is_stop_requested = request_stop;
    CHECK_EQ(node_try_start(options, &error), TRP_CANCELLED);
}

/* Modules */

static void check_module_refused(const void *bytes, size_t size, const char *reason)
{
    scratch_write_bytes("module.so", bytes, size);
    check_start_fails(ROOM "modules: [module.so]", TRP_INVALID_ARGUMENT, reason);
}

Test(node, file_that_is_not_a_whole_module_is_refused)
{
    int file = open(WORLD_MODULE, O_RDONLY | O_CLOEXEC);
    size_t size = lseek(file, 0, SEEK_END);
    Elf64_Ehdr *module = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    CHECK(module != MAP_FAILED);

    const size_t cuts[] = {0, 3, sizeof *module, 4096, size / 2, size - 1};
    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++)
        check_module_refused(module, cuts[i], "module.so is not a whole shared object");
    check_module_refused(wire_text(4096), 4096, "module.so is not a whole shared object");
    module->e_machine = EM_VAX;
    check_module_refused(module, size, "module.so");
    check_start_fails(ROOM "modules: ['" PLAIN_LIBRARY "']", TRP_INVALID_ARGUMENT,
                      "is not a Troupe module");
}

Test(node, two_in_one_process_share_nothing)
{
    probe_start("modules=['" WORLD_MODULE "']");
    trp_node *first = test_node;
    trp_id avatar;
    int on_first = probe_login(&avatar);

    probe_start("modules=['" WORLD_MODULE "']", "workers=3");
    int on_second = wire_connect();
    wire_send(on_second, 1, &(Login){.avatar = avatar});
    EXPECT_ERROR(on_second, 1, TRP_NOT_FOUND);
    wire_send(on_second, 2, &(Login){});
    EXPECT(on_second, 2, LoggedIn);
    EXPECT_SERVED(on_first);

    wire_close(on_first);
    trp_node_stop(first);
    EXPECT_SERVED(on_second);
}
