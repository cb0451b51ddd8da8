#pragma once

#include <jansson.h>

/* Escapes whatever in its strings could forge a line or command a terminal. */
void make_printable(json_t *value);
