/* Peers that send in bulk take turns, and so does the output to a crowd. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <unistd.h>

#include "rig.h"

TestSuite(turns, .timeout = 120, .fini = rig_stop);

enum {
    FLOODERS = 20,
    FLOOD_BYTES = 4096, /* One receive buffer. */
};

static size_t received[1 + FLOODERS]; /* The first peer is the quiet one. */
static unsigned bulk_offers;

static size_t on_received(void *context, const uint8_t *bytes, size_t size)
{
    size_t *count = context;
    pattern_check(bytes, size, *count);
    *count += size;
    if (count != received) {
        bulk_offers++;
        usleep(1000); /* More than a poll has for all of them. */
    }
    return size;
}

static void on_ended(void *, int)
{
}

TestOnBoth(turns, quiet_peer_does_not_wait_for_those_that_flood)
{
    static const struct stream_events events = {on_received, on_ended};
    rig_start((struct io_options){});
    int peers[1 + FLOODERS], ours;
    for (int i = 0; i <= FLOODERS; i++) {
        rig_pair(&ours, &peers[i]);
        trp__stream_open(rig.io, ours, &events, &received[i]);
    }
    rig_settle();
    uint8_t bytes[FLOOD_BYTES];
    pattern_fill(bytes, sizeof bytes, 0);
    for (int i = FLOODERS; i >= 0; i--)
        cr_assert(peer_send(peers[i], bytes, i ? sizeof bytes : 1));

    while (bulk_offers < FLOODERS) {
        unsigned before = bulk_offers;
        rig_poll(1000000);
        cr_assert_leq(bulk_offers, before + 1);
        cr_assert(received[0] || bulk_offers < FLOODERS / 2);
    }
    for (int i = 1; i <= FLOODERS; i++)
        cr_assert_eq(received[i], FLOOD_BYTES);
}

static size_t count_offer(void *context, const uint8_t *, size_t size)
{
    cr_assert_eq(size, 0);
    ++*(unsigned *)context;
    return 0;
}

/* Or else a peer that sends a long message in large pieces would seem silent. */
TestOnBoth(turns, bulk_that_a_layer_keeps_is_a_sign_of_life)
{
    static const struct stream_events events = {count_offer, on_ended};
    static const uint8_t unfinished_header[3000] = "\r\n\r\n\0\r\nQUIT\n\x20\x00\x0f\x00";
    rig_start((struct io_options){});
    int ours, peer;
    unsigned offers = 0;
    rig_pair(&ours, &peer);
    trp__stream_add_layers(trp__stream_open(rig.io, ours, &events, &offers),
                           &(struct layer_options){.proxy = true});
    cr_assert(peer_send(peer, unfinished_header, sizeof unfinished_header));
    POLL_UNTIL(offers > 0);
}

static size_t count_bytes(void *context, const uint8_t *, size_t size)
{
    *(size_t *)context += size;
    return size;
}

/* Reads that find no buffer would fill most of each poll. */
TestOnBoth(turns, more_busy_peers_than_buffers_waste_no_polls)
{
    enum {
        PEERS = 400,
        BUFFER_BYTES = 16,
        READS_OF_EACH = 20,
        FAIR_READS_A_POLL = 40,
    };
    static const struct stream_events events = {count_bytes, on_ended};
    static const uint8_t bytes[READS_OF_EACH * BUFFER_BYTES];
    rig_start((struct io_options){.buffer_count = 128, .buffer_bytes = BUFFER_BYTES});
    size_t total = 0;
    for (int i = 0, ours, peer; i < PEERS; i++) {
        rig_pair(&ours, &peer);
        trp__stream_open(rig.io, ours, &events, &total);
        cr_assert_eq(peer_send(peer, bytes, sizeof bytes), sizeof bytes);
    }
    unsigned polls = 0;
    for (; total < PEERS * sizeof bytes; polls++)
        rig_poll(WAIT_FOREVER);
    cr_assert_leq(polls, PEERS * READS_OF_EACH / FAIR_READS_A_POLL, "%u polls", polls);
}

enum {
    LONG_MESSAGE_BYTES = 32 << 10
};

static size_t take_long_message(void *context, const uint8_t *bytes, size_t size)
{
    if (size < LONG_MESSAGE_BYTES)
        return 0;
    pattern_check(bytes, size, 0);
    return *(size_t *)context = size;
}

TestOnBoth(turns, long_message_does_not_take_a_poll_for_each_buffer)
{
    enum {
        BUFFER_BYTES = 2048,
    };
    static const struct stream_events events = {take_long_message, on_ended};
    rig_start((struct io_options){.buffer_count = 1, .buffer_bytes = BUFFER_BYTES});
    int ours, peer;
    size_t sent = 0, taken = 0;
    rig_pair(&ours, &peer);
    trp__stream_open(rig.io, ours, &events, &taken);
    peer_send_pattern(peer, &sent, LONG_MESSAGE_BYTES);
    cr_assert_eq(sent, LONG_MESSAGE_BYTES);
    unsigned polls = 0;
    for (; !taken; polls++)
        rig_poll(WAIT_FOREVER);
    cr_assert_leq(polls, LONG_MESSAGE_BYTES / BUFFER_BYTES / 2, "%u polls", polls);
}

TestOnBoth(turns, small_writes_to_a_crowd_are_gathered)
{
    enum {
        PEERS = 400,
        WRITES = 12,
    };
    static const struct stream_events events = {count_bytes, on_ended};
    rig_start((struct io_options){});
    struct stream *streams[PEERS];
    int peers[PEERS];
    for (int i = 0, ours; i < PEERS; i++) {
        rig_pair(&ours, &peers[i]);
        streams[i] = trp__stream_open(rig.io, ours, &events, nullptr);
    }
    rig_settle();
    for (size_t offset = 0; offset < WRITES; offset++) {
        for (int i = 0; i < PEERS; i++)
            pattern_fill(trp__stream_write(streams[i], 1), 1, offset);
        rig_poll(0);
    }
    rig_settle();

    unsigned segments = 0;
    for (int i = 0; i < PEERS; i++) {
        for (size_t offset = 0; offset < WRITES;)
            peer_receive_pattern(peers[i], &offset, WRITES);
        struct tcp_info info;
        cr_assert_eq(getsockopt(peers[i], IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}),
                     0);
        segments += info.tcpi_data_segs_in;
    }
    cr_assert_leq(segments, PEERS * WRITES * 2 / 3, "%u segments", segments);
}
