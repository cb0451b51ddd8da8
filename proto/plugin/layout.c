/* Hashes the shape of a message and of all that it can hold. Names are left out: a reload may
 * rename a field, because its number says what it means. */
#include <xxhash.h>

#include "pool.h"
#include "schema.h"

/* The messages met so far. A field refers to one by its place here, which ends any recursion. */
struct met {
    const struct message **messages;
    size_t count;
};

static size_t place_of(struct met *met, const struct message *message)
{
    for (size_t i = 0; i < met->count; i++)
        if (met->messages[i] == message)
            return i;
    met->messages[met->count] = message;
    return met->count++;
}

uint64_t trp__layout_hash(const struct schema *schema, const struct message *message)
{
    struct met met = {.messages = trp__allocate(schema->message_count * sizeof(struct message *))};
    place_of(&met, message);

    uint64_t hash = 0;
    for (size_t i = 0; i < met.count; i++) {
        EACH_FIELD(field, met.messages[i]) {
            const uint64_t shape[] = {
                i,
                field->source->number,
                field->source->type,
                field->presence,
                field->source->oneof_index,
                field->message ? place_of(&met, field->message) : 0,
            };
            hash = XXH3_64bits_withSeed(shape, sizeof shape, hash);
        }
    }
    return hash;
}
