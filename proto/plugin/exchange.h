/* The exchange with protoc: a request on standard input, and one response on standard output. */
#pragma once

#include "protoc.pb-c.h"

const Protoc__Request *trp__read_request(void);

void trp__respond(Protoc__Response__Output **outputs, size_t count);

/* Responds with an error, which protoc prints, and exits. */
[[noreturn]] void trp__refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
