/* Opens the test's database through the store's back end, with no node. */
#pragma once

#include <criterion/criterion.h>

#include "database.h"
#include "services/store/database.h"
#include "support/node.h"

/* For BACKEND_SUITE: a temporary working directory that has the directory `data`. */
void backend_set_up(void);
void backend_tear_down(void);
#define BACKEND_SUITE(suite) \
    TestSuite(suite, .init = backend_set_up, .fini = backend_tear_down, .timeout = 120)

/* Opens `url`, or the test's database if that is null. The caller closes `database`. */
TRP_CHECKED trp_status backend_try_open(const char *url, struct database **database,
                                        trp_error *error);
/* As backend_try_open, but a failure fails the test. */
struct database *backend_open(const char *url);
