/* The demo's robots against a mock world with planted faults: their verdict must be worth having.
 */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/frame.h"
#include "io/rig.h"
#include "robots_histogram.h"
#include "world.troupe.h"

TestSuite(robots, .timeout = 120, .fini = rig_stop);

enum {
    ROBOT_COUNT = 20,
    FAULTY_PLAYER = 3
};

static enum fault {
    NONE,
    DROP,
    REPEAT,
    REORDER,
    SWALLOW_ALL,
    GARBLE,
    SILENCE,
    DENY
} fault;
static struct stream *players[ROBOT_COUNT];
static size_t player_count;
static char output[4096];

static void put(struct stream *stream, uint16_t opcode, uint32_t call, const void *message)
{
    struct frame frame = {
        .opcode = opcode, .call = call, .body_size = protobuf_c_message_get_packed_size(message)};
    protobuf_c_message_pack(message, trp__frame_write(stream, &frame));
}

static void pass_on(uint64_t from, const World__Whisper *whisper)
{
    World__Whispered whispered = WORLD__WHISPERED__INIT;
    whispered.from = from;
    whispered.number = whisper->number;
    whispered.text = whisper->text;

    bool faulty = from == FAULTY_PLAYER, first = whisper->number == 0;
    if (faulty && (fault == SWALLOW_ALL || (fault == DROP && first)))
        return;
    if (faulty && fault == REORDER)
        whispered.number ^= 1;
    if (faulty && fault == GARBLE)
        whispered.text = "psst, what?";
    for (int copies = faulty && fault == REPEAT ? 2 : 1; copies > 0; copies--)
        put(players[whisper->to], World__Whispered__type.opcode, 0, &whispered);
}

static void serve_frame(struct stream **player, const struct frame *frame)
{
    if (frame->opcode == World__Guest__type.opcode) {
        World__Welcome welcome = WORLD__WELCOME__INIT;
        welcome.player = player - players;
        welcome.maps = 1;
        put(*player, World__Welcome__type.opcode, frame->call, &welcome);
    } else if (fault == SILENCE) {
        return;
    } else if (frame->opcode == World__Look__type.opcode) {
        World__View view = WORLD__VIEW__INIT;
        view.population = player_count;
        put(*player, World__View__type.opcode, frame->call, &view);
    } else if (frame->opcode == World__Transfer__type.opcode) {
        put(*player, World__Transferred__type.opcode, frame->call,
            &(World__Transferred)WORLD__TRANSFERRED__INIT);
    } else if (frame->opcode == World__Whisper__type.opcode) {
        World__Whisper *whisper = world__whisper__unpack(nullptr, frame->body_size, frame->body);
        pass_on(player - players, whisper);
        world__whisper__free_unpacked(whisper, nullptr);
    } else if (fault == DENY) {
        trp__frame_write(*player, &(struct frame){.status = TRP_DENIED});
    }
}

static size_t on_received(void *player, const uint8_t *bytes, size_t size)
{
    struct frame frame;
    size_t offset = 0, consumed;
    while (trp__frame_read(bytes + offset, size - offset, 100, &frame, &consumed) == TRP_OK &&
           consumed > 0) {
        serve_frame(player, &frame);
        offset += consumed;
    }
    return offset;
}

/* The stream stays open, since others may still whisper to it. */
static void on_ended(void *, int)
{
}

static void on_accepted(void *, int fd)
{
    static const struct stream_events events = {.received = on_received, .ended = on_ended};
    struct stream **player = &players[player_count++];
    *player = trp__stream_open(rig.io, fd, &events, player);
}

/* Up to two more arguments for the robots. */
#define OPTIONS(...) ((char *[2]){__VA_ARGS__})

static void expect_verdict(enum fault planted, char *options[2], int exit_status, const char *words)
{
    fault = planted;
    rig_start((struct io_options){});
    trp__listener_open(rig.io, rig.listening_fd, on_accepted, nullptr);

    char count[16];
    snprintf(count, sizeof count, "%d", ROBOT_COUNT);
    char *arguments[] = {ROBOTS,          rig.address, "--robots", count,
                         "--seconds=0.2", options[0],  options[1], nullptr};
    int output_fd = memfd_create("output", MFD_CLOEXEC), status;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
    pid_t robots;
    cr_assert_eq(posix_spawn(&robots, ROBOTS, &actions, nullptr, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);

    POLL_UNTIL(waitpid(robots, &status, WNOHANG) == robots);
    cr_assert_gt(pread(output_fd, output, sizeof output - 1, 0), 0);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == exit_status && strstr(output, words),
              "status %#x: %s", status, output);
}

Test(robots, pass_a_sound_world)
{
    expect_verdict(NONE, OPTIONS(nullptr), 0, "No whisper was lost");
}

Test(robots, notice_a_gap)
{
    expect_verdict(DROP, OPTIONS(nullptr), 1, "lost or reordered");
}

Test(robots, notice_a_repeat)
{
    expect_verdict(REPEAT, OPTIONS(nullptr), 1, "repeated");
}

Test(robots, notice_a_swap)
{
    expect_verdict(REORDER, OPTIONS(nullptr), 1, "lost or reordered");
}

Test(robots, notice_whispers_that_never_come)
{
    expect_verdict(SWALLOW_ALL, OPTIONS("--patience=0.5"), 1, "whispers or answers were lost");
}

Test(robots, notice_a_changed_text)
{
    expect_verdict(GARBLE, OPTIONS(nullptr), 1, "is not what was said");
}

Test(robots, pass_a_sound_world_at_a_rate)
{
    expect_verdict(NONE, OPTIONS("--rate=1000"), 0, "No whisper was lost");
}

Test(robots, keep_to_their_rate_when_nothing_is_answered)
{
    expect_verdict(SILENCE, OPTIONS("--rate=1000", "--patience=0.01"), 1,
                   ": 200 whispers or answers were lost");
}

Test(robots, notice_an_error)
{
    expect_verdict(DENY, OPTIONS(nullptr), 1, "denied");
}

Test(robots, refuse_a_bad_number)
{
    expect_verdict(NONE, OPTIONS("--seconds=1x"), 2, "--seconds takes a number");
}

Test(robots, percentiles_are_close_and_never_low)
{
    static struct histogram histogram;
    cr_assert_eq(histogram_percentile(&histogram, 50), 0);
    for (uint64_t value = 1; value <= 100000; value++)
        histogram_add(&histogram, value);
    for (int percent = 1; percent <= 100; percent++) {
        uint64_t exact = percent * UINT64_C(1000),
                 found = histogram_percentile(&histogram, percent);
        cr_assert(found >= exact && found <= exact + exact / 32);
    }
    histogram_add(&histogram, 0);
    histogram_add(&histogram, UINT64_MAX);
    cr_assert_eq(histogram_percentile(&histogram, 0), 0);
    cr_assert_eq(histogram_percentile(&histogram, 100), UINT64_MAX);
}
