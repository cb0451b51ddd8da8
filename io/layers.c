#include "io/layers.h"

#include <stdarg.h>
#include <stdio.h>

#include "io/layer.h"

enum {
    MAX_LAYERS = 3,
    MAX_FAULT_BYTES = 256,
    /* A layer answers some input by itself, so a peer that asks and never reads must be stopped. */
    MAX_OWN_OUTPUT_BYTES = 256 << 10,
};

struct layers {
    struct layer *stack[MAX_LAYERS]; /* From the bottom up. */
    int count;
    bool proxied;
};

void trp__layer_break(struct layer *layer, const char *format, ...)
{
    if (layer->state == LAYER_BROKEN)
        return;
    char text[MAX_FAULT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    layer->fault = must(strdup(text));
    layer->state = LAYER_BROKEN;
}

struct layers *trp__layers_create(const struct layer_options *options)
{
    if (!options->proxy && !options->tls && !options->websocket)
        return nullptr;
    struct layers *layers = must(calloc(1, sizeof *layers));
    layers->proxied = options->proxy;
    if (options->proxy)
        layers->stack[layers->count++] = trp__proxy_layer();
    if (options->tls)
        layers->stack[layers->count++] = trp__tls_layer(options->tls, options->tls_server_name);
    if (options->websocket)
        layers->stack[layers->count++] = trp__websocket_layer(options->websocket);
    return layers;
}

void trp__layers_free(struct layers *layers)
{
    for (int i = 0; layers && i < layers->count; i++) {
        struct layer *layer = layers->stack[i];
        trp__buffer_clear(&layer->output);
        free(layer->fault);
        layer->kind->free(layer);
    }
    free(layers);
}

static bool takes_input(const struct layer *layer)
{
    return layer->state <= LAYER_OPEN && !layer->said_goodbye;
}

static void read_from(struct layers *layers, int level, const uint8_t *bytes, size_t size,
                      struct buffer *carried)
{
    struct layer *layer = layers->stack[level];
    if (!takes_input(layer))
        return;
    struct buffer between = {};
    layer->kind->read(layer, bytes, size, level == layers->count - 1 ? carried : &between);
    if (unlikely(buffer_size(&layer->output) > MAX_OWN_OUTPUT_BYTES))
        trp__layer_break(layer, "the peer does not read the answers that it asks for");
    if (buffer_size(&between) > 0)
        read_from(layers, level + 1, buffer_bytes(&between), buffer_size(&between), carried);
    trp__buffer_clear(&between);
}

void trp__layers_read(struct layers *layers, const uint8_t *bytes, size_t size,
                      struct buffer *carried)
{
    read_from(layers, 0, bytes, size, carried);
}

static void write_through(struct layer *layer, struct buffer *from)
{
    if (layer->state == LAYER_BROKEN)
        trp__buffer_clear(from);
    else if (layer->state != LAYER_OPENING && buffer_size(from) > 0)
        layer->kind->write(layer, from);
}

static void say_goodbye(struct layer *layer)
{
    bool can_speak = layer->state == LAYER_OPEN || layer->state == LAYER_FINISHED;
    if (can_speak && !layer->said_goodbye && layer->kind->say_goodbye)
        layer->kind->say_goodbye(layer);
    layer->said_goodbye = true;
}

void trp__layers_write(struct layers *layers, struct buffer *written, bool closing,
                       struct buffer *wire)
{
    struct buffer *from = written;
    for (int i = layers->count - 1; i >= 0; i--) {
        struct layer *layer = layers->stack[i];
        write_through(layer, from);
        if (layer->state == LAYER_OPENING && trp__layers_ended(layers))
            trp__buffer_clear(from); /* The handshake that it waits for will never end. */
        closing = closing && buffer_size(from) == 0;
        if (closing)
            say_goodbye(layer);
        from = &layer->output;
    }
    trp__buffer_move(wire, from);
}

#define ANY_LAYER(layers, each, condition)                    \
    ({                                                        \
        const struct layer *found = nullptr;                  \
        for (int i = 0; !found && i < (layers)->count; i++) { \
            const struct layer *each = (layers)->stack[i];    \
            found = (condition) ? each : nullptr;             \
        }                                                     \
        found;                                                \
    })

bool trp__layers_read_slowly(const struct layers *layers)
{
    return ANY_LAYER(layers, each, each->state == LAYER_OPENING && each->kind->opens_slowly);
}

bool trp__layers_ended(const struct layers *layers)
{
    return ANY_LAYER(layers, each, !takes_input(each));
}

const char *trp__layers_fault(const struct layers *layers)
{
    const struct layer *broken = ANY_LAYER(layers, each, each->fault);
    return broken ? broken->fault : nullptr;
}

bool trp__layers_have_output(const struct layers *layers)
{
    return ANY_LAYER(layers, each, buffer_size(&each->output) > 0);
}

bool trp__layers_said_goodbye(const struct layers *layers)
{
    return layers->stack[0]->said_goodbye;
}

const struct endpoint *trp__layers_client(const struct layers *layers)
{
    return layers->proxied ? trp__proxy_client(layers->stack[0]) : nullptr;
}
