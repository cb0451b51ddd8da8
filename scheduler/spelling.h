/* Finds the name that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed`, consider each known name, and read `nearest`. All of the texts are borrowed. */
struct spelling {
    const char *typed;
    const char *nearest; /* Null if none is near. */
    size_t distance;
};

void trp__spelling_consider(struct spelling *spelling, const char *name);
