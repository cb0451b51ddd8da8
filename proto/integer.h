/* Reads text as the value of an integer field. */
#pragma once

#include "proto/fields.h"

enum {
    INTEGER_RANGE_BYTES = 80
};

/* Takes only decimal digits, after an optional minus, that fit the field's type. */
bool trp__integer_parse(field_descriptor *field, const char *text, void *value);
/* Writes and returns "a whole number from 0 to 4294967295", or the like. */
const char *trp__integer_range(field_descriptor *field, char text[INTEGER_RANGE_BYTES]);
