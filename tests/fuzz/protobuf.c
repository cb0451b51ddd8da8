/* The scan before protobuf-c, and the way of a client's message through a node and out again. What
 * is accepted must encode to bytes that are accepted too, and that encode to themselves. */
#include "fuzz.h"
#include "proto/codec.h"
#include "schemas.troupe.h"

static bool pass_through(const trp_message_type *type, const uint8_t *bytes, size_t size,
                         struct buffer *encoded)
{
    struct codec *codec = trp__codec_create();
    const ProtobufCMessage *message;
    bool accepted = trp__codec_decode(codec, type, bytes, size, &message) == TRP_OK;
    if (accepted) {
        size_t body_size = type->measure(message);
        void *body = must(malloc(body_size));
        type->flatten(message, body);
        message = trp__codec_open(codec, type, body, body_size);
        protobuf_c_message_pack(
            message, buffer_append(encoded, protobuf_c_message_get_packed_size(message)));
        free(body);
    }
    trp__codec_destroy(codec);
    return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const trp_message_type *types[] = {&Kinds__Everything__type, &Kinds__Scalars__type,
                                       &Kinds__Tree__type,
                                       &OldStyle__SubPackage__V1__Defaults__type};
    struct buffer first = {}, second = {};
    if (size > 0 && pass_through(types[data[0] % count_of(types)], data + 1, size - 1, &first)) {
        bool accepted = pass_through(types[data[0] % count_of(types)], buffer_bytes(&first),
                                     buffer_size(&first), &second);
        assert(accepted && buffer_size(&first) == buffer_size(&second));
        assert(memcmp(buffer_bytes(&first), buffer_bytes(&second), buffer_size(&first)) == 0);
    }
    trp__buffer_clear(&first);
    trp__buffer_clear(&second);
    return 0;
}
