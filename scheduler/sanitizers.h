/* What the sanitizers must be told about stack switches and about atomics in assembly. In other
 * builds all of this is nothing. */
#pragma once

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define UNDER_ASAN(statement) statement
#else
#define UNDER_ASAN(statement) ((void)0)
#endif

#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#define UNDER_TSAN(statement) statement
#else
#define UNDER_TSAN(statement) ((void)0)
#endif
