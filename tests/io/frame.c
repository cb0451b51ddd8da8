#include "io/frame.h"

#include <string.h>

#include "rig.h"

TestSuite(frame, .timeout = 120, .fini = rig_stop);

enum {
    LIMIT = 65536
};

static const uint8_t wire[] = {10, 0, 0, 0, 0x02, 0x01, 0x04, 0x03, 8, 7, 6, 5, 'h', 'i'};

Test(frame, nothing_is_consumed_until_the_last_byte)
{
    struct frame frame;
    size_t consumed;
    for (size_t size = 0; size < sizeof wire; size++) {
        cr_assert_eq(trp__frame_read(wire, size, LIMIT, &frame, &consumed), TRP_OK);
        cr_assert_eq(consumed, 0);
    }
    cr_assert_eq(trp__frame_read(wire, sizeof wire, LIMIT, &frame, &consumed), TRP_OK);
    cr_assert_eq(consumed, sizeof wire);
    cr_assert(frame.opcode == 0x0102 && frame.status == 0x0304 && frame.call == 0x05060708);
    cr_assert(frame.body == wire + 12 && frame.body_size == 2);
}

static trp_status judge_length(uint32_t length, uint32_t limit)
{
    const uint8_t bytes[] = {length, length >> 8, length >> 16, length >> 24};
    struct frame frame;
    size_t consumed = 1;
    trp_status status = trp__frame_read(bytes, sizeof bytes, limit, &frame, &consumed);
    cr_assert_eq(consumed, 0);
    return status;
}

Test(frame, a_length_is_judged_from_its_four_bytes)
{
    cr_assert_eq(judge_length(0, LIMIT), TRP_BAD_MESSAGE);
    cr_assert_eq(judge_length(7, LIMIT), TRP_BAD_MESSAGE);
    cr_assert_eq(judge_length(8, LIMIT), TRP_OK);
    cr_assert_eq(judge_length(LIMIT, LIMIT), TRP_OK);
    cr_assert_eq(judge_length(LIMIT + 1, LIMIT), TRP_TOO_LARGE);
    cr_assert_eq(judge_length(UINT32_MAX, LIMIT), TRP_TOO_LARGE);
    cr_assert_eq(judge_length(UINT32_MAX, UINT32_MAX), TRP_OK);
}

Test(frame, a_written_frame_is_little_endian)
{
    static const struct stream_events silence;
    int fd, peer;
    rig_start((struct io_options){});
    rig_pair(&fd, &peer);
    struct stream *stream = trp__stream_open(rig.io, fd, &silence, nullptr);
    struct frame frame = {.opcode = 0x0102, .status = 0x0304, .call = 0x05060708, .body_size = 2};
    memcpy(trp__frame_write(stream, &frame), "hi", frame.body_size);

    uint8_t bytes[2 * sizeof wire];
    size_t size = 0;
    POLL_UNTIL((size += peer_receive(peer, bytes + size, sizeof bytes - size)) >= sizeof wire);
    cr_assert_eq(size, sizeof wire);
    cr_assert_arr_eq(bytes, wire, sizeof wire);
}
