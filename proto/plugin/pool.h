/* The plugin runs for a moment, so what it allocates lasts until it exits. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

/* Zeroed. */
void *trp__allocate(size_t size);

char *trp__format(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *trp__vformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
