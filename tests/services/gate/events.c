/* Connects, disconnects, kicks and routes. */
#include <fcntl.h>

#include "ways.h"

TestSuite(events, .fini = wire_stop, .timeout = 120);

Test(events, connect_and_disconnect_come_by_turns)
{
    probe_start();
    trp_id avatar;
    int fd = probe_login(&avatar);
    CHECK_EQ(probe.connects, 1);
    for (unsigned round = 1; round <= 3; round++) {
        int newer = wire_connect();
        wire_send(newer, 1, &(Login){.avatar = avatar});
        EXPECT(newer, 1, LoggedIn);
        EXPECT_CLOSE(fd, TRP_REPLACED);
        CHECK_EQ(probe.connects, round);
        wire_close(newer);
        AWAIT(probe.disconnects == round);

        fd = wire_connect();
        wire_send(fd, 1, &(Login){.avatar = avatar});
        EXPECT(fd, 1, LoggedIn);
    }
    wire_close(fd);
    probe_check_disconnects(4);
    CHECK_EQ(probe.connects, 4);
}

Test(events, failed_connect_fails_the_login_and_is_undone)
{
    probe_start();
    probe.connect_status = TRP_APPLICATION;
    int fd = wire_connect();
    wire_send(fd, 1, &(Login){});
    wire_send(fd, 2, &(Echo){});
    EXPECT_ERROR(fd, 1, TRP_APPLICATION);
    EXPECT_ERROR(fd, 2, TRP_DENIED);
    wire_close(fd);
    probe_check_disconnects(1);
}

Test(events, kick_needs_a_status_and_a_text_that_fit_a_frame)
{
    probe_start();
    int fd = probe_login(nullptr);
    const Boot wrong[] = {
        {.status = 0},
        {.status = 65536},
        {.status = 1, .text = wire_text(TRP_MAX_KICK_TEXT_BYTES + 1)},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        wire_send(fd, 1, &wrong[i]);
        EXPECT(fd, 0, Note);
        EXPECT_ERROR(fd, 1, TRP_INVALID_ARGUMENT);
    }
    wire_send(fd, 0, &(Boot){.status = TRP_DENIED});
    EXPECT(fd, 0, Note);
    cr_assert_str_eq((char *)EXPECT_ERROR(fd, 0, TRP_DENIED).body, "denied");
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 1000; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

TestOnEachIo(events, kicked_client_with_a_full_window_is_freed)
{
    probe_start("gate.max_unsent_bytes=1000000000");
    int fd = probe_login(nullptr), descriptors = open_descriptors();
    wire_send(fd, 0, &(Echo){.notes = 40, .text = wire_text(60 * KIB)});
    wire_send(fd, 0, &(Boot){.status = TRP_DENIED});
    AWAIT(open_descriptors() < descriptors);
    probe_check_disconnects(1);
}

Test(events, routed_message_reaches_its_scene_with_the_true_sender)
{
    enum {
        CLIENTS = 4,
        ROUNDS = 100
    };
    probe_start("gate.routes={room: [Who]}");
    int stranger = wire_connect(), fds[CLIENTS];
    wire_send(stranger, 1, &(Who){});
    EXPECT_ERROR(stranger, 1, TRP_DENIED);

    trp_id avatars[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        fds[i] = probe_login(&avatars[i]);
    for (int i = 0; i < CLIENTS * ROUNDS; i++)
        wire_send(fds[i % CLIENTS], i / CLIENTS % 2, &(Who){.avatar = avatars[0]});
    for (int i = 0; i < CLIENTS * ROUNDS; i++) {
        cr_assert_str_eq(EXPECT(fds[i % CLIENTS], 0, Note)->text, "from the room");
        if (i / CLIENTS % 2)
            CHECK_EQ(EXPECT(fds[i % CLIENTS], 1, LoggedIn)->avatar, avatars[i % CLIENTS]);
    }
    EXPECT_SERVED(fds[0]);
    wire_send(fds[0], 1, &(Where){}); /* It fails if it looks routed. */
    EXPECT(fds[0], 1, Echoed);
}

Test(events, message_without_a_route_goes_to_the_actor)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_send(fd, 1, &(Who){});
    cr_assert_str_eq(EXPECT(fd, 0, Note)->text, "from the avatar");
    CHECK_EQ(EXPECT(fd, 1, LoggedIn)->avatar, 0);
}
