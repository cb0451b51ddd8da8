/* Entities' names. */
#include <string.h>

#include "stage_test.h"

TestSuite(names, .timeout = 120);

TRP_ACTOR(NamedActor, {});
TRP_COMPONENT(NamedChild, {});

static NamedActor *create_named(void *parent, const char *name)
{
    NamedActor *actor;
    CHECK_OK(trp_create(parent, NamedActor, &actor));
    CHECK_OK(trp_set_name(actor, name));
    return actor;
}

STAGE_TEST(names, names_with_one_hash_are_different)
{
    const char *first = "room f9380c802a9f3", *second = "room a4e8359d02240";
    CHECK_EQ(trp_id_named(first), trp_id_named(second));
    NamedActor *actor = create_named(stage, first);
    CHECK(!trp_find_by_name(stage, NamedActor, second));
    CHECK(create_named(stage, second) == trp_find_by_name(stage, NamedActor, second));
    CHECK(actor == trp_find_by_name(stage, NamedActor, first));
}

STAGE_TEST(names, a_name_is_unique_within_a_type_until_it_is_released)
{
    NamedActor *first = create_named(stage, "ann"), *second = create_named(stage, "bob");
    NamedChild *child;
    CHECK_OK(trp_create(first, NamedChild, &child));
    CHECK(!trp_get_name(child));
    CHECK_OK(trp_set_name(child, "ann"));
    CHECK_OK(trp_set_name(first, "ann"));
    CHECK_EQ(trp_set_name(second, "ann"), TRP_ALREADY_EXISTS);
    CHECK(strcmp(trp_get_name(second), "bob") == 0);

    CHECK_OK(trp_set_name(first, trp_get_name(first) + 1));
    CHECK_OK(trp_set_name(second, "ann"));
    CHECK(!trp_find_by_name(stage, NamedActor, "bob"));
    trp_dispose(first);
    CHECK(!trp_find_by_name(stage, NamedActor, "nn"));
    CHECK(!trp_find_by_name(stage, NamedChild, "ann"));
    CHECK_EQ(trp_set_name(first, "cy"), TRP_CANCELLED);
}

STAGE_TEST(names, an_empty_or_long_name_is_rejected)
{
    char *name = memset(trp_alloc(TRP_MAX_NAME_BYTES + 2), 'n', TRP_MAX_NAME_BYTES + 1);
    NamedActor *actor = create_named(stage, name + 1);
    CHECK_EQ(trp_set_name(actor, name), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_set_name(actor, ""), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_set_name(actor, nullptr), TRP_INVALID_ARGUMENT);
    CHECK(!trp_find_by_name(stage, NamedActor, name));
}

static trp_status find_ann(void *stage)
{
    return trp_find_by_name(stage, NamedActor, "ann") ? TRP_OK : TRP_NOT_FOUND;
}

STAGE_TEST(names, a_name_moves_with_its_actor_unless_it_is_taken)
{
    CHECK_OK(trp_move(create_named(stage, "ann"), stage_at(FAR)));
    CHECK_OK(perform(stage_at(FAR), find_ann));
    CHECK_EQ(trp_move(create_named(stage, "ann"), stage_at(FAR)), TRP_ALREADY_EXISTS);
    CHECK_OK(find_ann(stage));
}
