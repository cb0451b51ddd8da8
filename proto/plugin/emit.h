/* Writes the plugin's outputs. */
#pragma once

#include <stdio.h>

#include "schema.h"

/* NAME.troupe.h */
void trp__emit_header(FILE *out, const struct schema *schema);

/* NAME.troupe.c */
void trp__emit_source(FILE *out, const struct schema *schema);

/* NAME.troupe.list: the files for protoc --c_out, one a line. */
void trp__emit_file_list(FILE *out, const struct schema *schema);

/* The three functions that TRP__NESTABLE declares for a message. */
void trp__emit_field_visitors(FILE *out, const struct message *message);

/* The functions that change a message which owns its fields. */
void trp__emit_mutators(FILE *out, const struct message *message);
