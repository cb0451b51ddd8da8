/* One message for many clients. */
#include <dlfcn.h>
#include <string.h>
#include <sys/socket.h>

#include "ways.h"

TestSuite(broadcast, .fini = wire_stop, .timeout = 120);

static atomic_uint notes_encoded;

/* Stands in front of protobuf-c's own, for the whole program. */
TRP_API size_t protobuf_c_message_pack(const ProtobufCMessage *message, uint8_t *out)
{
    notes_encoded += message->descriptor == Note__type.descriptor;
    typeof(&protobuf_c_message_pack) pack = dlsym(RTLD_NEXT, "protobuf_c_message_pack");
    return pack(message, out);
}

static int join(void)
{
    int fd = probe_login(nullptr);
    wire_send(fd, 1, &(Join){});
    EXPECT(fd, 1, Echoed);
    return fd;
}

static trp_status announce(void *, void *note)
{
    return trp_group_send(trp_group_named("all"), (Note *)note);
}

Test(broadcast, is_encoded_once_on_each_worker_for_every_kind_of_client)
{
    enum {
        CLIENTS = 40
    };
    probe_start(ALL_PORTS);
    int fds[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        choose_way(i / 2 % WAY_COUNT);
        fds[i] = join();
    }
    for (uint32_t number = 0; number < 3; number++) {
        CHECK_OK(trp_node_run(test_node, "room", announce, &(Note){.number = number}));
        for (int i = 0; i < CLIENTS; i++)
            CHECK_EQ(EXPECT(fds[i], 0, Note)->number, number);
        CHECK_EQ(notes_encoded, 2 * (number + 1));
    }
}

TestOnEachIo(broadcast, closes_those_that_do_not_read_and_one_that_reads_misses_nothing)
{
    enum {
        DEAF = 200
    };
    probe_start("gate.max_unsent_bytes=65536");
    int reader = join();
    for (int i = 0; i < DEAF; i++)
        setsockopt(join(), SOL_SOCKET, SO_RCVBUF, &(int){4096}, sizeof(int));
    for (uint32_t number = 0; probe.disconnects < DEAF; number++) {
        CHECK(number * 32 < MORE_KIB_THAN_SOCKETS_HOLD);
        Note note = {.number = number, .text = wire_text(32 * KIB)};
        CHECK_OK(trp_node_run(test_node, "room", announce, &note));
        const Note *heard = EXPECT(reader, 0, Note);
        CHECK(heard->number == number && strcmp(heard->text, note.text) == 0);
    }
    EXPECT_SERVED(reader);
    CHECK_EQ(probe.sessions, 1);
}
