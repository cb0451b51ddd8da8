#include "fuzz.h"

static struct outcome feed(const struct layer_options *options, const char *opening,
                           const uint8_t *data, size_t size, size_t piece_bytes)
{
    struct outcome outcome = {};
    struct layers *layers = trp__layers_create(options);
    if (*opening)
        trp__layers_read(layers, (const uint8_t *)opening, strlen(opening), &outcome.carried);
    for (size_t fed = 0; fed < size; fed += piece_bytes)
        trp__layers_read(layers, data + fed, MIN(piece_bytes, size - fed), &outcome.carried);

    outcome.ended = trp__layers_ended(layers);
    outcome.broken = trp__layers_fault(layers);
    if (trp__layers_client(layers))
        trp__endpoint_describe(trp__layers_client(layers), outcome.client);
    trp__layers_write(layers, &(struct buffer){}, true, &outcome.wire);
    assert(trp__layers_said_goodbye(layers) && !trp__layers_have_output(layers));
    trp__layers_free(layers);
    return outcome;
}

static void compare_and_clear(struct buffer *a, struct buffer *b)
{
    assert(buffer_size(a) == buffer_size(b));
    assert(buffer_size(a) == 0 || memcmp(buffer_bytes(a), buffer_bytes(b), buffer_size(a)) == 0);
    trp__buffer_clear(a);
    trp__buffer_clear(b);
}

void fuzz_layers(const struct layer_options *options, const char *opening, const uint8_t *data,
                 size_t size, void (*check)(const struct outcome *, const uint8_t *, size_t))
{
    if (size == 0)
        return;
    struct outcome whole = feed(options, opening, data + 1, size - 1, size);
    struct outcome split = feed(options, opening, data + 1, size - 1, 1 + data[0]);
    check(&whole, data + 1, size - 1);
    assert(whole.ended == split.ended && whole.broken == split.broken);
    assert(strcmp(whole.client, split.client) == 0);
    compare_and_clear(&whole.carried, &split.carried);
    compare_and_clear(&whole.wire, &split.wire);
}
