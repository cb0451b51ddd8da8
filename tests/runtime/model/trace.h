/* What has run, in order, for code that is all on one worker at a time. */
#pragma once

#include "support/node.h"

/* Adds a word, formatted as by printf. */
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Checks the words so far, which have a space between them, and forgets them. */
#define EXPECT_TRACE(words) trace_expect(__FILE__, __LINE__, words)
void trace_expect(const char *file, int line, const char *words);
