/* WebSocket frames. What comes out is whole frames within the limit, and at most one fault. */
#include "fuzz.h"
#include "io/frame.h"

enum {
    MAX_MESSAGE_BYTES = 300
};

static void check(const struct outcome *outcome, const uint8_t *, size_t)
{
    assert(buffer_starts_with(&outcome->wire, "HTTP/1.1 101 "));
    const struct buffer *carried = &outcome->carried;
    for (size_t at = 0, length; at < buffer_size(carried); at += length) {
        assert(buffer_size(carried) - at >= FRAME_LENGTH_BYTES);
        length = frame_size(buffer_bytes(carried) + at);
        if (length > FRAME_LENGTH_BYTES + MAX_MESSAGE_BYTES)
            assert(outcome->ended && buffer_size(carried) - at == FRAME_LENGTH_BYTES);
        else
            assert(length <= buffer_size(carried) - at);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct websocket_options websocket = {MAX_MESSAGE_BYTES, nullptr};
    fuzz_layers(&(struct layer_options){.websocket = &websocket},
                "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n",
                data, size, check);
    return 0;
}
