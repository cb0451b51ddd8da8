/* The few helpers that every layer above uses. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>

#include <troupe/status.h>

#define TRP__COLD __attribute__((cold, noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define count_of(array) (sizeof(array) / sizeof *(array))

/* Why a part that cmake/Features.cmake names is refused. */
#define LEFT_OUT(feature) "this Troupe was built with -DTROUPE_" feature "=OFF"

/* Two lines, since processors fetch them in pairs. */
#define CACHE_LINE 128

[[noreturn]] TRP__COLD void trp__panic(const char *format, ...)
    __attribute__((format(printf, 1, 2)));

/* Wraps any allocating call: `must(strdup(name))`. Every queue has a limit of its own, so a refusal
 * means that the machine is out of memory, and the process ends with a message. */
static inline __attribute__((returns_nonnull)) void *must(void *allocated)
{
    if (unlikely(!allocated))
        trp__panic("out of memory");
    return allocated;
}

/* Returns an array of `count` elements, from earlier calls or null, with room for one more. */
static inline void *array_make_room(void *array, size_t count, size_t element_size)
{
    return powerof2(count) ? must(reallocarray(array, count * 2 + 1, element_size)) : array;
}

/* Fills `error` and returns `status`. */
trp_status trp__fail(trp_error *error, trp_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
