/* A module that does what its clients ask, as probe.proto says, and counts what happens. */
#pragma once

#include <criterion/criterion.h>
#include <stdatomic.h>

#include "probe.troupe.h"
#include "services/wire.h"

extern struct probe {
    const char *io; /* An override that chooses the back end. */
    atomic_bool released;
    atomic_uint sessions, avatars; /* Alive now. */
    atomic_uint holds, logins, counted, spins, connects, disconnects;
    atomic_int connect_status; /* What the avatar's connect handler returns. */
} probe;

/* Defines a test twice, once on each back end. */
#define TestOnEachIo(suite, name) \
    static void name(void);       \
    Test(suite, name##_on_uring)  \
    {                             \
        probe.io = "io=uring";    \
        name();                   \
    }                             \
    Test(suite, name##_on_epoll)  \
    {                             \
        probe.io = "io=epoll";    \
        name();                   \
    }                             \
    static void name(void)

/* Starts a node with two workers, a gate and the scene "room", and any overrides. The gate
 * waits for a login or a sign of life for good, unless they say otherwise. Skips the test if
 * it is for io_uring and the kernel refuses. */
#define probe_start(...) \
    probe_start_with((const char *const[]){probe.io __VA_OPT__(, ) __VA_ARGS__, nullptr})
void probe_start_with(const char *const *overrides);

/* Stops the node, so that no notice can still be on its way, and checks how many came. */
void probe_check_disconnects(unsigned count);

/* A new connection that is bound to a new avatar. `avatar` may be null. */
int probe_login(trp_id *avatar);
/* A call to the connection's avatar is answered, and nothing comes before that. */
#define EXPECT_SERVED(fd) (wire_send(fd, 1, &(Echo){}), EXPECT(fd, 1, Echoed))
