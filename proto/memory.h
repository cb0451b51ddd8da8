#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Wraps an allocation that can fail only if the machine is out of memory. */
static inline __attribute__((returns_nonnull)) void *or_abort(void *allocated)
{
    if (!allocated) {
        fputs("troupe: out of memory\n", stderr);
        abort();
    }
    return allocated;
}
