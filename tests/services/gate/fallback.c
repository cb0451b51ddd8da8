/* A kernel that refuses io_uring, as Docker's default profile does. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <errno.h>

#include "services/probe.h"
#include "support/refuse.h"

TestSuite(fallback, .fini = wire_stop, .timeout = 120);

ParameterizedTestParameters(fallback, is_epoll_and_one_line_in_the_log)
{
    static int errors[] = {EPERM, ENOSYS, ENOMEM};
    return cr_make_param_array(int, errors, sizeof errors / sizeof *errors);
}

ParameterizedTest(const int *error, fallback, is_epoll_and_one_line_in_the_log)
{
    refuse(SYS_io_uring_setup, *error);
    probe_start();
    for (int worker = 0; worker < 2; worker++) {
        int fd = probe_login(nullptr);
        EXPECT_SERVED(fd);
    }
    wire_stop();
    CHECK_EQ(log_count("epoll"), 1);
    CHECK_EQ(log_count("2 of 2 workers use epoll"), 1);
}
