/* The pieces of protobuf's wire format. */
#pragma once

#include <endian.h>
#include <protobuf-c/protobuf-c.h>
#include <string.h>

#include <troupe/status.h>

enum {
    VARINT_MAX_BYTES = 10,
    NUMBER_FIELD_MAX_BYTES =
        5 + VARINT_MAX_BYTES, /* With its key. Also bounds a key and a length. */
};

/* Reading. A function that fails may have consumed some bytes. */

struct span {
    const uint8_t *at, *end;
};

/* A field as it is on the wire. */
struct wire_field {
    uint32_t number;
    ProtobufCWireType type;
    uint64_t value;       /* The length, if it is length-prefixed. */
    const uint8_t *start; /* Of what follows the key. */
};

static inline size_t span_size(struct span span)
{
    return (size_t)(span.end - span.at);
}

static inline bool span_equal(struct span a, struct span b)
{
    return span_size(a) == span_size(b) && (a.at == b.at || memcmp(a.at, b.at, span_size(a)) == 0);
}

static inline bool span_skip(struct span *bytes, uint64_t count)
{
    if (count > span_size(*bytes))
        return false;
    bytes->at += count;
    return true;
}

/* Fails when the varint is cut off or holds more than 64 bits. */
static inline bool read_varint(struct span *bytes, uint64_t *value)
{
    if (__builtin_expect(bytes->at < bytes->end && *bytes->at < 0x80, 1)) {
        *value = *bytes->at++;
        return true;
    }
    *value = 0;
    for (int shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        uint8_t byte = *bytes->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return shift < 63 || byte <= 1;
    }
    return false;
}

/* The bits of the signed number that a sint32 or sint64 on the wire stands for. */
static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

static inline bool read_fixed(struct span *bytes, size_t size, uint64_t *value)
{
    uint64_t little = 0;
    if (!span_skip(bytes, size))
        return false;
    memcpy(&little, bytes->at - size, size);
    *value = le64toh(little);
    return true;
}

TRP__INLINE bool read_value(struct span *bytes, ProtobufCWireType type, uint64_t *value)
{
    switch (type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return read_varint(bytes, value);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return read_fixed(bytes, 8, value);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return read_fixed(bytes, 4, value);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return read_varint(bytes, value) && span_skip(bytes, *value);
    default:
        return false;
    }
}

TRP__INLINE bool read_field(struct span *bytes, struct wire_field *field)
{
    uint64_t key;
    if (!read_varint(bytes, &key) || key >> 3 == 0 || key > UINT32_MAX)
        return false;
    field->number = (uint32_t)(key >> 3);
    field->type = key & 7;
    field->start = bytes->at;
    return read_value(bytes, field->type, &field->value);
}

/* Of the length-prefixed field that has just been read from `bytes`. */
static inline struct span field_contents(const struct wire_field *field, struct span bytes)
{
    return (struct span){bytes.at - field->value, bytes.at};
}

/* Writing. A put_ function needs room that has been reserved, and returns the end of what it put.
 */

/* A growing allocation, from malloc. Zeroed, it is empty. */
struct output {
    uint8_t *data;
    size_t size, capacity;
};

/* What has been written so far. It is borrowed until the next write. */
static inline struct span output_get_span(const struct output *output)
{
    return output->data ? (struct span){output->data, output->data + output->size}
                        : (struct span){};
}

void trp__output_grow(struct output *output, size_t room);

/* Returns where to put the next bytes. */
static inline uint8_t *output_reserve(struct output *output, size_t room)
{
    if (__builtin_expect(output->capacity - output->size < room, 0))
        trp__output_grow(output, room);
    return output->data + output->size;
}

static inline void output_advance(struct output *output, const uint8_t *end)
{
    output->size = (size_t)(end - output->data);
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *put_key(uint8_t *at, uint32_t number, ProtobufCWireType type)
{
    return put_varint(at, number << 3 | type);
}

static inline uint8_t *put_number(uint8_t *at, ProtobufCWireType type, uint64_t value)
{
    if (type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return put_varint(at, value);
    uint64_t little = htole64(value);
    memcpy(at, &little, sizeof little);
    return at + (type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4);
}

static inline uint8_t *put_bytes(uint8_t *at, const void *data, size_t size)
{
    return size ? mempcpy(at, data, size) : at;
}

static inline void write_number(struct output *output, uint32_t number, ProtobufCWireType type,
                                uint64_t value)
{
    uint8_t *at = put_key(output_reserve(output, NUMBER_FIELD_MAX_BYTES), number, type);
    output_advance(output, put_number(at, type, value));
}

static inline void write_bytes(struct output *output, uint32_t number, const void *data,
                               size_t size)
{
    uint8_t *at = output_reserve(output, NUMBER_FIELD_MAX_BYTES + size);
    at = put_varint(put_key(at, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED), size);
    output_advance(output, put_bytes(at, data, size));
}

/* Begins a field whose length is not known yet, and returns what write_end needs. One byte is left
 * for the length: moving longer contents up costs less than measuring them first would. */
static inline size_t write_begin(struct output *output, uint32_t number)
{
    write_bytes(output, number, nullptr, 0);
    return output->size;
}

void trp__output_widen(struct output *output, size_t contents);

static inline void write_end(struct output *output, size_t contents)
{
    if (output->size - contents < 0x80)
        output->data[contents - 1] = (uint8_t)(output->size - contents);
    else
        trp__output_widen(output, contents);
}
