/* A worker's own copy of the list of the node's scenes, so that finding one takes no message and
 * no lock. The first worker's root scene decides each change and tells all workers, in one order.
 */
#pragma once

#include "scheduler/post.h"
#include <troupe/actor.h>

/* Names are told apart by their 64-bit hashes, so the rare second name with one hash is taken. */
struct listing {
    uint64_t name_hash;
    char *name;
    trp_instance scene; /* Zero until it has been built. */
    uint32_t type;      /* 0 until it is listed. */
    uint32_t rank;      /* As in its SceneSpec. */
    uint64_t term;      /* Likewise. */
};

/* It only keeps a configured scene's place among the others, until that is heard of. */
static inline bool listing_is_placeholder(const struct listing *listing)
{
    return listing->scene.place == place_unheard_of(place_node(listing->scene.place));
}

struct directory {
    struct table by_name; /* struct listing, by the hash of its name */
    struct table by_type; /* struct listings */
};

/* Null unless the name is listed or reserved. */
const struct listing *trp__directory_find(const struct directory *directory, const char *name);
/* Holds a name for a scene that is being built. */
void trp__directory_reserve(struct directory *directory, const char *name);
/* Notes which scene has a reserved name, while nobody can find it yet. */
void trp__directory_assign(struct directory *directory, const char *name, trp_instance scene);
bool trp__directory_is_assigned(const struct directory *directory, const char *name,
                                trp_instance scene);
/* In place of any other of that name. */
void trp__directory_list(struct directory *directory, const struct listing *given);
/* Whether it has no placeholder. */
bool trp__directory_is_whole(const struct directory *directory);
/* Safe on a name that was never listed here. */
void trp__directory_unlist(struct directory *directory, const char *name);
void trp__directory_free(struct directory *directory);
