/* An etcd of the test's own, in its scratch folder. */
#pragma once

#include <criterion/criterion.h>
#include <stdint.h>

#include "process.h"

#define EVENTUALLY(condition)                           \
    for (int naps = 0; !(condition); naps++, nap_ms(5)) \
    cr_assert(naps < 6000, "never true: %s", #condition)

/* For a suite's `.init` and `.fini`. */
void set_up(void);
void tear_down(void);

/* Makes a request that must succeed, and returns etcd's revision. The JSON is written with '. */
uint64_t server_ask(const char *path, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void nap_ms(unsigned ms);
