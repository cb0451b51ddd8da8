/* Giving a child a new parent. */
#include "runtime/stage_test.h"
#include "trace.h"

TestSuite(parents, .timeout = 120);

TRP_COMPONENT(Box, { void *rescues; });

static trp_status unpack_box(Box *self)
{
    trace("-%d", (int)trp_id_of(self));
    return self->rescues ? trp_reparent(self->rescues, trp_scene_of(self, Stage)) : TRP_OK;
}
TRP_DESTROY(Box, unpack_box);

static Box *box_in(void *parent, trp_id id)
{
    Box *box;
    CHECK_OK(trp_create(parent, Box, &box, .id = id));
    return box;
}

static void list(void *parent)
{
    TRP_EACH_CHILD(parent, Box, box)
        trace("%d", (int)trp_id_of(box));
}

STAGE_TEST(parents, a_child_becomes_the_newest_of_its_new_parent_and_ends_with_that)
{
    Box *from = box_in(stage, 1), *to = box_in(stage, 2), *moved = box_in(from, 3);
    box_in(moved, 4);
    box_in(to, 5);
    trp_ref ref = trp_ref_of(moved);
    CHECK_OK(trp_reparent(moved, to));
    CHECK(trp_child(to, Box, 3) == moved && !trp_child(from, Box, 3));
    CHECK(trp_parent(moved, Box) == to);
    list(from);
    list(to);
    EXPECT_TRACE("5 3");
    trp_dispose(from);
    CHECK(trp_deref(ref, Box) == moved);
    trp_dispose(to);
    CHECK(!trp_deref(ref, Box) && !trp_deref((trp_ref){}, Box));
    EXPECT_TRACE("-1 -4 -3 -5 -2");
}

STAGE_TEST(parents, the_same_parent_again_makes_it_the_newest)
{
    Box *first = box_in(stage, 1);
    CHECK_OK(trp_reparent(first, stage));
    box_in(stage, 2);
    CHECK_OK(trp_reparent(first, stage));
    list(stage);
    EXPECT_TRACE("2 1");
}

STAGE_TEST(parents, a_cycle_a_component_a_scene_and_the_disposed_are_refused)
{
    Box *outer = box_in(stage, 1), *inner = box_in(outer, 2), *gone = box_in(stage, 3), *lid;
    CHECK_OK(trp_add(outer, Box, &lid, .id = 4));
    trp_dispose(gone);
    CHECK_EQ(trp_reparent(outer, outer), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_reparent(outer, inner), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_reparent(lid, stage), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_reparent(stage, inner), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_reparent(gone, outer), TRP_CANCELLED);
    CHECK_EQ(trp_reparent(inner, gone), TRP_CANCELLED);
    list(stage);
    list(outer);
    EXPECT_TRACE("-3 1 2");
}

STAGE_TEST(parents, a_destroy_system_can_rescue_a_sibling)
{
    Box *doomed = box_in(stage, 1), *older = box_in(doomed, 2);
    box_in(doomed, 3)->rescues = older;
    trp_dispose(doomed);
    list(stage);
    EXPECT_TRACE("-3 -1 2");
}
