#include "rig.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "support/scratch.h"

void write_file(const char *path, const char *text)
{
    scratch_write(path, text);
}

void configure(const char *room, const char *top)
{
    char yaml[512];
    snprintf(yaml, sizeof yaml,
             "workers: %d\n"
             "modules: [libgame.so, libside.so]\n"
             "scenes: { room: { type: Room, count: %d, tick_hz: 200, %s } }\n%s",
             ROOMS, ROOMS, room, top);
    write_file("game.yaml", yaml);
}

size_t install(const char *build, const char *path)
{
    char source[sizeof MODULES + 64];
    snprintf(source, sizeof source, MODULES "/libreload_%s.so", build);
    int from = open(source, O_RDONLY), to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    ssize_t size = sendfile(to, from, nullptr, 1 << 30);
    CHECK(size > 0 && close(from) == 0 && close(to) == 0);
    return size;
}

void rig_prepare(void)
{
    scratch_enter();
    configure("", "");
    write_file("scores", "5");
    install("game1", "libgame.so");
    install("side1", "libside.so");
}

void rig_remove(void)
{
    node_stop();
    scratch_remove();
}

void rig_start(trp_node_options options)
{
    /* The node must know the types and messages from its modules alone. */
    options.module = &(trp_module){.abi_version = TRP_ABI_VERSION};
    options.file = "game.yaml";
    trp_error error;
    cr_assert_eq(node_try_start(options, &error), TRP_OK, "%s", error.text);
}

trp_reload_report reload(const char *file)
{
    trp_reload_report report;
    if (trp_node_reload(test_node, file, &report) != TRP_OK)
        check_failed(__FILE__, __LINE__, report.error.text);
    return report;
}

void reload_game(const char *build)
{
    install(build, "libgame.so");
    reload("libgame.so");
}

struct question {
    const trp_message_type *type;
    Game__Answer *answer;
};

/* No request has fields, so any one stands for the others. */
static trp_status put_question(void *, void *argument)
{
    struct question *question = argument;
    return trp__call(TRP__ADDRESS(trp_scene_find("room.0")), question->type, &(Game__Ask){},
                     question->answer, (trp_wait_options){});
}

trp_status call(const trp_message_type *type, Game__Answer *answer)
{
    return trp_node_run(test_node, "room.1", put_question, &(struct question){type, answer});
}

Game__Answer answer_to(const trp_message_type *type)
{
    Game__Answer answer;
    CHECK_OK(call(type, &answer));
    return answer;
}

static trp_status copy_room(void *scene, void *copy)
{
    *(Room *)copy = *(Room *)scene;
    return TRP_OK;
}

Room room(unsigned index)
{
    char name[32];
    snprintf(name, sizeof name, "room.%u", index);
    Room copy;
    CHECK_OK(trp_node_run(test_node, name, copy_room, &copy));
    return copy;
}
