#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "rig.h"
#include "scheduler/base.h"

TestSuite(address, .timeout = 120);

static trp_error error;

Test(address, spelling_is_checked_without_resolving)
{
    static const char *const good[] = {"127.0.0.1:7000", "localhost:0", "[::1]:65535",
                                       "no-such-host.invalid:1"};
    static const char *const bad[] = {
        "",          "7000",     ":7000",    "host",    "host:",  "host:65536",
        "host:-1",   "host:+1",  "host:80x", "host: 1", "a b:1",  "::1:7000",
        "[::1]7000", "[::1:700", "[]:7000",  "[::1]",   "[::1]:", "host:18446744073709551617",
    };
    for (size_t i = 0; i < count_of(good); i++)
        cr_assert_eq(trp__address_check(good[i], &error), TRP_OK, "%s", good[i]);
    for (size_t i = 0; i < count_of(bad); i++) {
        cr_assert_eq(trp__address_check(bad[i], &error), TRP_INVALID_ARGUMENT, "%s", bad[i]);
        cr_assert(strstr(error.text, bad[i]));
    }
}

/* Returns the server's end. */
static int connect_to(const char *address, int listening_fd)
{
    struct endpoint endpoint;
    int peer;
    cr_assert_eq(trp__address_resolve(address, &endpoint, &error), TRP_OK);
    cr_assert_eq(trp__endpoint_connect(&endpoint, &peer, &error), TRP_OK);
    poll(&(struct pollfd){.fd = listening_fd, .events = POLLIN}, 1, -1);
    int accepted = accept4(listening_fd, nullptr, nullptr, SOCK_CLOEXEC);
    cr_assert_geq(accepted, 0);
    return accepted;
}

Test(address, a_port_is_busy_until_its_listener_closes)
{
    int fd, second;
    char bound[ADDRESS_TEXT_BYTES], again[ADDRESS_TEXT_BYTES];
    cr_assert_eq(trp__address_listen("localhost:0", &fd, bound, &error), TRP_OK);
    cr_assert(strstr(bound, "127.0.0.1:") == bound && strcmp(bound, "127.0.0.1:0") != 0);
    cr_assert_eq(trp__address_listen(bound, &second, again, &error), TRP_ALREADY_EXISTS);
    cr_assert(strstr(error.text, bound));

    close(connect_to(bound, fd)); /* Leaves a connection winding down on the port. */
    close(fd);
    cr_assert_eq(trp__address_listen(bound, &second, again, &error), TRP_OK, "%s", error.text);
    cr_assert_str_eq(again, bound);
}

Test(address, ipv6_works)
{
    int fd;
    char bound[ADDRESS_TEXT_BYTES];
    trp_status status = trp__address_listen("[::1]:0", &fd, bound, &error);
    if (status == TRP_FAILED)
        cr_skip_test("%s", error.text);
    cr_assert(status == TRP_OK && strstr(bound, "[::1]:") == bound);
    connect_to(bound, fd);
}

Test(address, the_descriptor_limit_rises_to_the_hard_one)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = 64, .rlim_max = limit.rlim_max});
    trp__raise_descriptor_limit();
    getrlimit(RLIMIT_NOFILE, &limit);
    cr_assert_eq(limit.rlim_cur, limit.rlim_max);
}
