/* What the fuzz targets share. Beyond the sanitizers, each asserts what its parser promises. */
#pragma once

#include <assert.h>

#include "io/layers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What layers have made of a peer's bytes. */
struct outcome {
    struct buffer carried, wire;
    bool ended, broken;
    char client[ADDRESS_TEXT_BYTES];
};

/* Gives new layers `opening` and then the data: once whole, and once in pieces of a size that the
 * first byte chooses. Asserts that this makes no difference, and passes the outcome to `check`. */
void fuzz_layers(const struct layer_options *options, const char *opening, const uint8_t *data,
                 size_t size, void (*check)(const struct outcome *, const uint8_t *, size_t));

static inline bool buffer_starts_with(const struct buffer *buffer, const char *text)
{
    return buffer_size(buffer) >= strlen(text) &&
           memcmp(buffer_bytes(buffer), text, strlen(text)) == 0;
}
