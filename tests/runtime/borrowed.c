/* Borrowed memory that a handler assigns to saved state. */
#include <string.h>

#include "stage_test.h"

TestSuite(borrowed, .timeout = 120);

TRP_ACTOR(SavedActor, { Test__Parcel state; });
TRP_SAVED(SavedActor, state);
TRP_COMPONENT(SavedPart, { Test__Contents state; });
TRP_SAVED(SavedPart, state);

/* In the request's `padding_wanted`. */
enum assignment {
    ASSIGN_NOTHING,
    ASSIGN_MESSAGE,
    ASSIGN_NESTED_FIELDS,
    ASSIGN_ELEMENT,
    ASSIGN_TO_COMPONENT,
    ASSIGN_TO_NEW_CHILD,
    ASSIGN_TO_GRANDCHILD,
    ASSIGN_FIRST_OF_MANY_ELEMENTS,
    ASSIGN_LITERALS,
    ASSIGNMENT_COUNT,
};

static Test__Contents *assigned;
static SavedPart *grandchild;

static trp_status assign(SavedActor *self, const Test__Parcel *request, Test__Receipt *reply)
{
    const Test__Contents *from = request->contents;
    SavedPart *part = trp_get(self, SavedPart);
    switch (request->padding_wanted) {
    case ASSIGN_MESSAGE:
        self->state.contents = request->contents;
        break;
    case ASSIGN_NESTED_FIELDS:
        *(assigned = Test__Parcel__set_contents(&self->state, nullptr)) = *from;
        break;
    case ASSIGN_ELEMENT:
        assigned = Test__Parcel__set_contents(&self->state, from);
        free(assigned->words[0]);
        assigned->words[0] = trp_format("%s", from->words[0]);
        break;
    case ASSIGN_FIRST_OF_MANY_ELEMENTS:
        assigned = Test__Parcel__set_contents(&self->state, from);
        for (int i = 0; i < 100; i++)
            Test__Contents__append_words(assigned, "Bob");
        free(assigned->words[0]);
        assigned->words[0] = from->words[0];
        break;
    case ASSIGN_TO_GRANDCHILD:
        *(assigned = &grandchild->state) = *from;
        break;
    case ASSIGN_TO_NEW_CHILD:
        TRP_TRY(trp_create(self, SavedPart, &part));
        [[fallthrough]];
    case ASSIGN_TO_COMPONENT:
        *(assigned = &part->state) = *from;
        break;
    case ASSIGN_LITERALS:
        assigned = &part->state;
        Test__Contents__append_words(assigned, "Alice");
        assigned->label = "Alice";
        assigned->data = (ProtobufCBinaryData){5, (uint8_t *)"Alice"};
        break;
    default:
        reply->contents = self->state.contents ?: assigned;
    }
    return TRP_OK;
}
TRP_HANDLER(SavedActor, Test__Parcel, assign);

static Test__Receipt call_with(SavedActor *actor, char *text, enum assignment assignment)
{
    Test__Contents contents = {
        .label = text, .data = {strlen(text), (uint8_t *)text}, .n_words = 1, .words = &text};
    Test__Receipt reply;
    CHECK_OK(trp_call(trp_instance_of(actor),
                      (&(Test__Parcel){.contents = &contents, .padding_wanted = assignment}),
                      &reply));
    return reply;
}

STAGE_TEST(borrowed, is_copied_and_its_field_is_logged)
{
    for (enum assignment assignment = ASSIGN_MESSAGE; assignment < ASSIGNMENT_COUNT; assignment++) {
        SavedActor *actor;
        CHECK_OK(trp_create(stage, SavedActor, &actor));
        CHECK_OK(trp_add(actor, SavedPart, nullptr));
        SavedPart *child;
        CHECK_OK(trp_create(actor, SavedPart, &child));
        CHECK_OK(trp_create(child, SavedPart, &grandchild));
        call_with(actor, "Alice", assignment);
        const Test__Contents *kept = call_with(actor, "Carol", ASSIGN_NOTHING).contents;
        CHECK(strcmp(kept->label, "Alice") == 0 && strcmp(kept->words[0], "Alice") == 0);
        CHECK(kept->data.len == 5 && memcmp(kept->data.data, "Alice", 5) == 0);
        trp_dispose(actor);
    }
    AWAIT_IN_SCENE(log_count("assign assigned borrowed memory to the field test.Parcel.contents"));
}
