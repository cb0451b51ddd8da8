#include "proto/integer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct range {
    int64_t min;
    uint64_t max;
};

static struct range range_of(field_descriptor *field)
{
    bool wide = field_value_size(field) == sizeof(uint64_t);
    switch (field->type) {
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return (struct range){0, wide ? UINT64_MAX : UINT32_MAX};
    default:
        return wide ? (struct range){INT64_MIN, INT64_MAX} : (struct range){INT32_MIN, INT32_MAX};
    }
}

bool trp__integer_parse(field_descriptor *field, const char *text, void *value)
{
    struct range range = range_of(field);
    bool negative = *text == '-';
    if (!isdigit((unsigned char)text[negative]))
        return false;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(text + negative, &end, 10);
    if (*end || errno || magnitude > (negative ? -(uint64_t)range.min : range.max))
        return false;

    uint64_t number = negative ? -magnitude : magnitude;
    if (field_value_size(field) == sizeof(uint32_t))
        *(uint32_t *)value = (uint32_t)number;
    else
        *(uint64_t *)value = number;
    return true;
}

const char *trp__integer_range(field_descriptor *field, char text[INTEGER_RANGE_BYTES])
{
    struct range range = range_of(field);
    snprintf(text, INTEGER_RANGE_BYTES, "a whole number from %" PRId64 " to %" PRIu64, range.min,
             range.max);
    return text;
}
