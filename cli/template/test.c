/* Runs the module in a simulated node, which has no threads, sockets or real time. */
#include <string.h>

#include <troupe/node.h>

#include "app.troupe.h"

#define EXPECT(condition)                                                            \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition); \
            return TRP_FAILED;                                                       \
        }                                                                            \
    } while (0)

static trp_status visitors_are_greeted_and_counted(void *scene, void *argument)
{
    trp_instance lobby = trp_scene_find("lobby");
    App__Greeting greeting;
    for (uint32_t visitor = 1; visitor <= 3; visitor++) {
        TRP_TRY(trp_call(lobby, &(App__Hello){.name = "Ada"}, &greeting));
        EXPECT(strstr(greeting.text, "Ada") && greeting.visitor == visitor);
    }
    EXPECT(trp_call(lobby, &(App__Hello){.name = ""}, &greeting) == TRP_INVALID_ARGUMENT);
    return TRP_OK;
}

/* The arguments are the configuration, and any KEY=VALUE to change in it. */
int main(int argc, const char **argv)
{
    if (argc < 2)
        return 2;
    trp_node_options options = {
        .file = argv[1], .overrides = &argv[2], .simulation = &(trp_simulation){.seed = 1}};
    trp_node *node;
    trp_error error;
    if (trp_node_start(&options, &node, &error) != TRP_OK) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    trp_status status = trp_node_run(node, "lobby", visitors_are_greeted_and_counted, nullptr);
    trp_node_stop(node);
    puts(trp_status_text(status));
    return status != TRP_OK;
}
