/* The PROXY header. What follows a good one is passed on whole, and nothing is ever answered. */
#include "fuzz.h"

static void check(const struct outcome *outcome, const uint8_t *data, size_t size)
{
    size_t carried = buffer_size(&outcome->carried);
    assert(buffer_size(&outcome->wire) == 0);
    assert(!outcome->broken || (carried == 0 && !outcome->client[0]));
    if (carried > 0)
        assert(carried < size &&
               memcmp(buffer_bytes(&outcome->carried), data + size - carried, carried) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_layers(&(struct layer_options){.proxy = true}, "", data, size, check);
    return 0;
}
