/* The control socket, as a program sees it. tests/cli/ctl.sh covers the command. */
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "rig.h"

#define STATUS "{\"command\": \"status\"}"

static const struct sockaddr_un address = {AF_UNIX, "data/control.sock"};
static const char *folder = "data";
static json_t *answer;

static void tear_down(void)
{
    json_decref(answer);
    rig_remove();
}

TestSuite(control, .init = rig_prepare, .fini = tear_down, .timeout = 120);

/* Sets `answer`, and returns its status. */
static trp_status request(const char *text)
{
    char *line;
    trp_error error;
    TRP_TRY(trp_node_ask(folder, text, 60000, &line, &error));
    json_decref(answer);
    answer = json_loads(line, 0, nullptr);
    free(line);
    trp_status status = (trp_status)json_integer_value(json_object_get(answer, "status"));
    CHECK(json_object_get(answer, "ok") == json_boolean(status == TRP_OK));
    return status;
}

static int connect_raw(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK_EQ(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

Test(control, socket_is_the_owners_alone_and_goes_with_the_node)
{
    umask(0);
    rig_start((trp_node_options){});
    struct stat file;
    CHECK(stat(address.sun_path, &file) == 0 && file.st_mode == (S_IFSOCK | 0600));
    node_stop();
    CHECK(access(address.sun_path, F_OK) != 0);
    CHECK_EQ(request(STATUS), TRP_NOT_FOUND);
}

Test(control, long_folder_path_works)
{
    char override[256];
    snprintf(override, sizeof override, "data=%0200d", 1);
    rig_start((trp_node_options){.overrides = (const char *[]){override, nullptr}});
    folder = strchr(override, '=') + 1;
    CHECK_OK(request(STATUS));
}

Test(control, node_runs_on_where_no_socket_can_be_made)
{
    write_file("data/control.sock/in-the-way", "");
    rig_start((trp_node_options){});
    AWAIT(log_count("cannot listen on ./data/control.sock"));
    CHECK_EQ(reload(nullptr).number, 1);
}

Test(control, silent_and_slow_clients_block_nobody)
{
    rig_start((trp_node_options){});
    int silent[100];
    for (size_t i = 0; i < 100; i++)
        silent[i] = connect_raw();
    int slow = connect_raw();
    CHECK(dprintf(slow, "{\"command\":") > 0);
    CHECK_OK(request(STATUS));

    char start[11] = "";
    CHECK(dprintf(slow, "\"status\"}\n") > 0 && read(slow, start, 10) == 10);
    cr_expect_str_eq(start, "{\"ok\":true");
    node_stop();
    for (size_t i = 0; i < 100; i++)
        close(silent[i]);
    close(slow);
}

Test(control, client_that_leaves_early_still_gets_its_reload)
{
    rig_start((trp_node_options){});
    int fd = connect_raw();
    CHECK(dprintf(fd, "{\"command\": \"reload\"}\n") > 0 && close(fd) == 0);
    AWAIT(room(0).loads == 1);
    CHECK_OK(request(STATUS));
}

Test(control, bad_requests_are_refused)
{
    rig_start((trp_node_options){});
    CHECK_EQ(request(""), TRP_BAD_MESSAGE);
    CHECK_EQ(request("status \xff"), TRP_BAD_MESSAGE);
    CHECK_EQ(request("[]"), TRP_BAD_MESSAGE);
    CHECK_EQ(request("{\"command\": \"reload\", \"argument\": 1}"), TRP_BAD_MESSAGE);
    CHECK_EQ(request("{\"command\": \"reload\", \"file\": \"a\"}"), TRP_BAD_MESSAGE);
    CHECK_EQ(request("{\"command\": \"dance\"}"), TRP_NOT_FOUND);
    CHECK_EQ(request("{\"command\": \"stop\"}"), TRP_DENIED);
    char huge[10000];
    snprintf(huge, sizeof huge, "%9999s", "{}");
    CHECK_EQ(request(huge), TRP_TOO_LARGE);
    CHECK_OK(request(STATUS));
}

static atomic_bool stuck, released;

static trp_status block_worker(void *, void *)
{
    stuck = true;
    AWAIT(released);
    return TRP_OK;
}

static void *get_stuck(void *unused)
{
    CHECK_OK(trp_node_run(test_node, "room.0", block_worker, nullptr));
    return unused;
}

static json_int_t first_worker_stalled_ms(void)
{
    CHECK_OK(request(STATUS));
    json_t *worker = json_array_get(json_object_get(answer, "workers"), 0);
    return json_integer_value(json_object_get(worker, "stalled_ms"));
}

Test(control, status_answers_while_a_worker_and_a_reload_are_stuck)
{
    rig_start((trp_node_options){});
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, nullptr, get_stuck, nullptr), 0);
    AWAIT(stuck);
    char *line;
    trp_error error;
    CHECK_EQ(trp_node_ask(folder, "{\"command\": \"reload\"}", 20, &line, &error), TRP_TIMED_OUT);
    AWAIT(first_worker_stalled_ms() >= 100);

    released = true;
    pthread_join(thread, nullptr);
    AWAIT(first_worker_stalled_ms() < 100 && room(0).loads == 1);
}
