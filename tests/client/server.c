#include "server.h"

#include <endian.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum {
    MAX_LENGTH = 1 << 16
};

trp_client *client;
trp_connection *connection;
int server_fd;

void server_start(trp_client_options options, trp_connection_options connection_options)
{
    trp_error error;
    rig_start((struct io_options){});
    options.epoll = rig.kind == IO_EPOLL;
    cr_assert_eq(trp_client_create(&options, &client, &error), TRP_OK);
    cr_assert_eq(trp_client_connect(client, rig.address, &connection_options, &connection, &error),
                 TRP_OK);
    server_fd = rig_accept(SOCK_NONBLOCK);
    setsockopt(server_fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

void server_stop(void)
{
    if (client) {
        shutdown(server_fd, SHUT_RDWR);
        trp_client_destroy(client);
    }
    client = nullptr;
    rig_stop();
}

struct frame server_read(void)
{
    static uint8_t bytes[FRAME_LENGTH_BYTES + MAX_LENGTH];
    struct frame frame;
    for (size_t size = 0, consumed = 0; consumed == 0;) {
        CLIENT_UNTIL(peer_receive(server_fd, &bytes[size], 1));
        cr_assert_eq(trp__frame_read(bytes, ++size, MAX_LENGTH, &frame, &consumed), TRP_OK);
    }
    return frame;
}

void server_write_bytes(const void *bytes, size_t size)
{
    size_t sent = 0;
    CLIENT_UNTIL((sent += peer_send(server_fd, (const char *)bytes + sent, size - sent)) == size);
}

void server_write(uint16_t opcode, uint16_t status, uint32_t call, const char *body)
{
    uint32_t prefix[] = {htole32(FRAME_HEADER_BYTES + strlen(body)),
                         htole32(opcode | (uint32_t)status << 16), htole32(call)};
    server_write_bytes(prefix, sizeof prefix);
    server_write_bytes(body, strlen(body));
}
