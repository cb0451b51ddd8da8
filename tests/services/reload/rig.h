/* A node in a scratch folder, with libgame.so and libside.so, and a Room on each worker. */
#pragma once

#include <criterion/criterion.h>

#include "game.h"
#include "support/node.h"

enum {
    ROOMS = 3
};

/* For a suite's `.init` and `.fini`. The first writes the files, and starts nothing. */
void rig_prepare(void);
void rig_remove(void);
void rig_start(trp_node_options options);

void write_file(const char *path, const char *text);
/* Rewrites game.yaml. `room` goes inside the rooms' braces, and `top` starts on line 4. */
void configure(const char *room, const char *top);
/* Overwrites `path` in place with the build of this name, as a linker might. Returns its size. */
size_t install(const char *build, const char *path);

/* Fails the test unless it is accepted. */
trp_reload_report reload(const char *file);
void reload_game(const char *build);

/* A call to room.0 from outside. `answer` may be null. */
trp_status call(const trp_message_type *type, Game__Answer *answer);
Game__Answer answer_to(const trp_message_type *type);
#define ask() answer_to(&Game__Ask__type)
#define ask_side() answer_to(&Game__AskSide__type)

/* A copy of its state. */
Room room(unsigned index);
