/* A program that links the library and starts a node from its own main. */
#include <troupe/node.h>
#include <troupe/troupe.h>

TRP_SCENE(Lobby, { int players; });

static trp_status start(Lobby *self)
{
    puts(trp_scene_info_of(self)->name);
    return TRP_OK;
}
TRP_SCENE_START(Lobby, start);

int main(void)
{
    static const trp_module module = TRP_THIS_MODULE;
    trp_node_options options = {.text = "scenes: { lobby: { type: Lobby } }", .module = &module};
    trp_node *node;
    trp_error error;
    if (trp_node_start(&options, &node, &error) != TRP_OK) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    trp_node_stop(node);
    return 0;
}
