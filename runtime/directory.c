#include "runtime/directory.h"

#include <string.h>
#include <xxhash.h>

#include "runtime/runtime.h"

struct ranked {
    trp_instance scene;
    uint32_t rank;
};

/* Those of the configuration in its order, which is the same on all nodes, and then the rest. */
struct listings {
    uint64_t type;
    struct ranked *scenes;
    uint32_t count;
};

static uint64_t hash_of(const char *name)
{
    return XXH3_64bits(name, strlen(name)) | 1;
}

static struct listing *find(const struct directory *directory, const char *name)
{
    return table_find(&directory->by_name, hash_of(name), sizeof(struct listing));
}

static struct listings *of_type(const struct directory *directory, uint32_t type)
{
    return table_find(&directory->by_type, type, sizeof(struct listings));
}

const struct listing *trp__directory_find(const struct directory *directory, const char *name)
{
    return find(directory, name);
}

void trp__directory_reserve(struct directory *directory, const char *name)
{
    struct listing *listing = trp__table_add(&directory->by_name, hash_of(name), sizeof *listing);
    listing->name = must(strdup(name));
}

void trp__directory_assign(struct directory *directory, const char *name, trp_instance scene)
{
    struct listing *listing = find(directory, name);
    if (listing && !listing->type)
        listing->scene = scene;
}

bool trp__directory_is_assigned(const struct directory *directory, const char *name,
                                trp_instance scene)
{
    const struct listing *listing = find(directory, name);
    return listing && trp_instance_equal(listing->scene, scene);
}

void trp__directory_list(struct directory *directory, const struct listing *given)
{
    trp__directory_unlist(directory, given->name);
    trp__directory_reserve(directory, given->name);
    struct listing *listing = find(directory, given->name);
    trp_instance scene = listing->scene = given->scene;
    uint32_t type = listing->type = given->type, rank = listing->rank = given->rank;
    listing->term = given->term;

    struct listings *alike = of_type(directory, type);
    if (!alike)
        alike = trp__table_add(&directory->by_type, type, sizeof *alike);
    alike->scenes = array_make_room(alike->scenes, alike->count, sizeof *alike->scenes);
    uint32_t i = alike->count++;
    for (; rank && i && (alike->scenes[i - 1].rank ?: UINT32_MAX) > rank; i--)
        alike->scenes[i] = alike->scenes[i - 1];
    alike->scenes[i] = (struct ranked){scene, rank};
}

bool trp__directory_is_whole(const struct directory *directory)
{
    TABLE_EACH(struct listing, listing, &directory->by_name)
        if (listing_is_placeholder(listing))
            return false;
    return true;
}

void trp__directory_unlist(struct directory *directory, const char *name)
{
    struct listing *listing = find(directory, name);
    if (!listing)
        return;
    if (listing->type) {
        struct listings *alike = of_type(directory, listing->type);
        uint32_t i = --alike->count;
        while (!trp_instance_equal(alike->scenes[i].scene, listing->scene))
            i--;
        memmove(&alike->scenes[i], &alike->scenes[i + 1],
                (alike->count - i) * sizeof *alike->scenes);
    }
    free(listing->name);
    trp__table_remove(&directory->by_name, listing, sizeof *listing);
}

void trp__directory_free(struct directory *directory)
{
    TABLE_EACH(struct listing, listing, &directory->by_name)
        free(listing->name);
    TABLE_EACH(struct listings, alike, &directory->by_type)
        free(alike->scenes);
    trp__table_free(&directory->by_name);
    trp__table_free(&directory->by_type);
}

trp_instance trp_scene_find(const char *name)
{
    const struct listing *listing = find(&runtime_here()->directory, name);
    return listing && listing->type && strcmp(listing->name, name) == 0 ? listing->scene
                                                                        : (trp_instance){};
}

uint32_t trp__scene_count(const trp_type *type)
{
    const struct listings *alike = of_type(&runtime_here()->directory, type->key);
    return alike ? alike->count : 0;
}

trp_instance trp__scene_at(const trp_type *type, uint32_t index)
{
    const struct listings *alike = of_type(&runtime_here()->directory, type->key);
    return alike && index < alike->count ? alike->scenes[index].scene : (trp_instance){};
}

trp_instance trp__scene_for(const trp_type *type, uint64_t number)
{
    return trp__scene_at(type, (uint32_t)(number % (trp__scene_count(type) ?: 1)));
}
