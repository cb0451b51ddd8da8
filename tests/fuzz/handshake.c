/* The request that opens a WebSocket. Nothing gets through unless it is agreed to. */
#include "fuzz.h"

static void check(const struct outcome *outcome, const uint8_t *data, size_t size)
{
    if (outcome->broken)
        assert(buffer_starts_with(&outcome->wire, "HTTP/1.1 4"));
    if (buffer_starts_with(&outcome->wire, "HTTP/1.1 101 "))
        assert(memmem(data, size, "\r\n\r\n", 4) && memmem(data, size, "13", 2));
    else
        assert(buffer_size(&outcome->carried) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *const origins[] = {"https://b.test", nullptr};
    static const struct websocket_options websocket = {1000, origins};
    fuzz_layers(&(struct layer_options){.websocket = &websocket}, "", data, size, check);
    return 0;
}
