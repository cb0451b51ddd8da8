/* A scene's tree under random changes, against a list of who is whose parent. */
#include "stage_test.h"
#include "support/seed.h"

TestSuite(tree, .timeout = 120);

enum {
    TWIGS = 1500
};

TRP_COMPONENT(Twig, { int index; });

/* In the order of creation, so a parent comes before its children. The first is the trunk. */
static struct modelled {
    trp_ref ref;
    int parent;
    bool is_component, alive;
    int destroy_runs;
} model[TWIGS];
static int count;

static Twig *twig_at(int index)
{
    return trp_deref(model[index].ref, Twig);
}

static trp_status count_destroy(Twig *self)
{
    model[self->index].destroy_runs++;
    CHECK_EQ(model[model[self->index].parent].destroy_runs, self->index == 0);
    return TRP_OK;
}
TRP_DESTROY(Twig, count_destroy);

/* The next living child or component of `parent` after `index`, or `count`. */
static int next_below(int parent, int index, bool is_component)
{
    while (++index < count && !(model[index].alive && model[index].parent == parent &&
                                model[index].is_component == is_component))
        continue;
    return index;
}

static void grow(int parent, bool is_component)
{
    Twig *twig;
    trp_status status = is_component ? trp_add(twig_at(parent), Twig, &twig, .id = count)
                                     : trp_create(twig_at(parent), Twig, &twig, .id = count);
    bool is_second = is_component && next_below(parent, parent, true) < count;
    CHECK_EQ(status, is_second ? TRP_ALREADY_EXISTS : TRP_OK);
    if (is_second)
        return;
    twig->index = count;
    model[count++] = (struct modelled){trp_ref_of(twig), parent, is_component, .alive = true};
}

static void prune(int index)
{
    trp_dispose(twig_at(index));
    model[index].alive = false;
    for (int i = index + 1; i < count; i++)
        model[i].alive &= model[model[i].parent].alive;
}

static void expect_as_modelled(int index)
{
    Twig *twig = twig_at(index);
    CHECK_EQ(twig != nullptr, model[index].alive);
    CHECK_EQ(model[index].destroy_runs, !model[index].alive);
    if (!twig)
        return;
    int component = next_below(index, index, true), expected = index;
    CHECK(trp_get(twig, Twig) == (component < count ? twig_at(component) : nullptr));
    TRP_EACH_CHILD(twig, Twig, child) {
        CHECK_EQ(child->index, expected = next_below(index, expected, false));
        CHECK(trp_parent(child, Twig) == twig && trp_child(twig, Twig, expected) == child);
    }
    CHECK_EQ(next_below(index, expected, false), count);
}

static int random_living(void)
{
    int index = random() % count;
    while (!model[index].alive)
        index = model[index].parent;
    return index;
}

STAGE_TEST_ON(1, tree, agrees_with_a_model)
{
    seed_random();
    Twig *trunk;
    CHECK_OK(trp_create(stage, Twig, &trunk));
    model[count++] = (struct modelled){trp_ref_of(trunk), .alive = true};
    while (count < TWIGS) {
        int chosen = random_living(), parent = model[chosen].parent;
        if (chosen && random() % 6 == 0)
            prune(chosen);
        else
            grow(chosen, random() % 3 == 0);
        if (random() % 10 == 0)
            CHECK_OK(trp_sleep_ms(0)); /* Lets slots be reused. */
        expect_as_modelled(chosen);
        expect_as_modelled(parent);
        expect_as_modelled(random() % count);
    }
    prune(0);
    for (int i = 0; i < count; i++)
        expect_as_modelled(i);
}
