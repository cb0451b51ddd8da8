/* A town sends its heroes into one dungeon after another. Each dungeon is a scene that lasts for
 * one visit, on whichever worker has least to do. */
#pragma once

#include "dungeon.troupe.h"

TRP_SCENE(Dungeon, {
    trp_group party;
    uint32_t monsters, gold;
    trp_reply_token looter;
});
