/* What the process has allocated, by the count of jemalloc or of a sanitizer. */
#pragma once

#include <dlfcn.h>

#include "support/node.h"

#define HEAP_IS_SANITIZED \
    (dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes") != nullptr)

static inline size_t heap_bytes(void)
{
    size_t (*sanitizer)(void) = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
    if (sanitizer)
        return sanitizer();
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    size_t bytes, size = sizeof bytes;
    CHECK(control && control("thread.tcache.flush", nullptr, nullptr, nullptr, 0) == 0);
    CHECK(control("epoch", nullptr, nullptr, &(uint64_t){1}, sizeof(uint64_t)) == 0);
    CHECK(control("stats.allocated", &bytes, &size, nullptr, 0) == 0);
    return bytes;
}
