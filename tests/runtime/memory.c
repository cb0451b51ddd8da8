/* Who owns a message, and for how long. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "stage_test.h"

TestSuite(memory, .timeout = 120);

static const char *kept_label;

/* The wait lets later mail reuse the batch that the parcel came in. */
static trp_status return_parcel(Juggler *self, const Test__Parcel *parcel, Test__Receipt *receipt)
{
    receipt->contents = parcel->contents;
    receipt->padding.data = trp_alloc(receipt->padding.len = parcel->padding_wanted);
    kept_label = parcel->contents->label;
    return trp_sleep_ms(1);
}
TRP_HANDLER(Juggler, Test__Parcel, return_parcel);

static Test__Contents *make_contents(size_t size)
{
    Test__Contents *contents = trp_alloc(sizeof *contents);
    contents->label = trp_format("%zu bytes", size);
    contents->data = (ProtobufCBinaryData){size, trp_alloc(size)};
    for (size_t i = 0; i < size; i += 61)
        contents->data.data[i] = i + size;
    contents->words = trp_alloc((contents->n_words = 2) * sizeof(char *));
    contents->words[0] = "";
    contents->words[1] = contents->label;
    return contents;
}

static void expect_contents(const Test__Contents *contents, size_t size)
{
    const Test__Contents *expected = make_contents(size);
    CHECK(strcmp(contents->label, expected->label) == 0);
    CHECK(contents->data.len == size && !memcmp(contents->data.data, expected->data.data, size));
    CHECK(contents->n_words == 2 && strcmp(contents->words[1], expected->label) == 0);
}

static trp_instance juggler;
static atomic_uint finished;

static trp_status send_parcels(void *self)
{
    const size_t sizes[] = {1, 100, 7900, 8000, 8100, 8192, 100000};
    Test__Receipt receipts[sizeof sizes / sizeof *sizes];
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        Test__Parcel parcel = {.contents = make_contents(sizes[i] + trp_id_of(self) % 64)};
        CHECK_OK(trp_call(juggler, &parcel, &receipts[i]));
    }
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        expect_contents(receipts[i].contents, sizes[i] + trp_id_of(self) % 64);
    finished++;
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(memory, requests_and_replies_survive_later_waits)
{
    juggler = hire_juggler(FAR);
    for (int i = 0; i < 32; i++)
        cue(hire(i), send_parcels);
    AWAIT_IN_SCENE(finished == 32);
}

STAGE_TEST(memory, a_sender_may_reuse_its_message_at_once)
{
    hire_as(FAR, 7);
    Test__Note note = {};
    for (note.number = 1; note.number <= 100; note.number++)
        CHECK_OK(trp_send((trp_id)7, &note));
    note.number = 0;
    AWAIT_IN_SCENE(notes_taken == 100);
}

STAGE_TEST(memory, the_largest_message_passes_the_smallest_window, "limits.window_bytes=65536")
{
    size_t size = TRP_MAX_MESSAGE_BYTES - 1024;
    Test__Receipt receipt;
    CHECK_OK(
        trp_call(hire_juggler(FAR), &(Test__Parcel){.contents = make_contents(size)}, &receipt));
    expect_contents(receipt.contents, size);
}

STAGE_TEST(memory, a_request_or_reply_that_is_too_large_is_refused)
{
    juggler = hire_juggler(FAR);
    Test__Parcel parcel = {.contents = make_contents(TRP_MAX_MESSAGE_BYTES)};
    CHECK_EQ(trp_send(juggler, &parcel), TRP_TOO_LARGE);
    CHECK_EQ(trp_send((trp_id)7, &parcel), TRP_TOO_LARGE);
    CHECK_EQ(trp_send_wait(juggler, &parcel), TRP_TOO_LARGE);
    CHECK_EQ(trp_call(juggler, &parcel, nullptr), TRP_TOO_LARGE);

    parcel = (Test__Parcel){.contents = make_contents(1), .padding_wanted = TRP_MAX_MESSAGE_BYTES};
    CHECK_EQ(trp_call(juggler, &parcel, nullptr), TRP_TOO_LARGE);
}

STAGE_TEST(memory, rewinding_the_arena_keeps_what_is_older_and_gives_zeroes_again)
{
    const char *older = trp_format("%s %d", "kept", 1);
    trp_arena_position mark = trp_arena_mark();
    for (int i = 0; i < 100; i++) {
        char *bytes = trp_alloc(100);
        CHECK((uintptr_t)bytes % alignof(max_align_t) == 0 && !bytes[0] && !bytes[99]);
        memset(bytes, 1, 100);
        trp_arena_rewind(mark);
    }
    CHECK(trp_arena_mark() == mark && strcmp(older, "kept 1") == 0);
}

#ifdef __SANITIZE_ADDRESS__
static void read_a_kept_label(Stage *stage)
{
    CHECK_OK(trp_call(hire_juggler(NEAR), &(Test__Parcel){.contents = make_contents(1)}, nullptr));
    /* Tells ASan's abort from any other, and keeps its report out of the output. */
    close(STDERR_FILENO);
    signal(SIGABRT, _exit);
    (void)*(const volatile char *)kept_label;
}

Test(memory, asan_catches_a_pointer_kept_from_a_request, .exit_code = SIGABRT)
{
    stages_open(1, (trp_node_options){});
    stage_run(read_a_kept_label);
}
#endif
