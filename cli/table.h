/* Text in columns, each as wide as its widest cell. */
#pragma once

#include <jansson.h>

/* A table is an array of rows. This adds one, whose cells are separated by tabs. */
void table_add(json_t *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes the table. Its first row is the headings: with no other, only `if_empty` is printed. */
void table_print(json_t *table, const char *if_empty);
