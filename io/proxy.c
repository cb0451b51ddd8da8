/* The PROXY protocol, versions 1 and 2: a balancer names its client in a header before all else. */
#include <arpa/inet.h>

#include "io/layer.h"

enum {
    MAX_LINE_BYTES = 107, /* Of version 1, with its line end. */
    LINE_WORDS = 5,       /* The family, two hosts and two ports. */
    MAX_BINARY_BYTES = 4096,

    COMMAND_LOCAL = 0x20, /* The balancer's own connection, such as a health check. */
    COMMAND_PROXY = 0x21,
    TCP_OVER_IPV4 = 0x11,
    TCP_OVER_IPV6 = 0x21,
};

static const char line_start[] = "PROXY ";
static const char binary_start[] = "\r\n\r\n\0\r\nQUIT\n";

/* As on the wire. The source's host, the target's host and their two ports follow. */
struct binary_header {
    char start[sizeof binary_start - 1];
    uint8_t command, family;
    uint16_t rest_bytes;
};

struct proxy {
    struct layer layer;
    struct buffer header; /* As much as has come. */
    struct endpoint client;
};

/* Each reader of a header returns its size, or one of these. */
enum {
    INCOMPLETE = 0,
    MALFORMED = -1
};

static struct proxy *proxy_of(const struct layer *layer)
{
    return container_of(layer, struct proxy, layer);
}

/* `host` and `port` are in network order. */
static void set_client(struct endpoint *client, int family, const void *host, const void *port)
{
    struct sockaddr_in *four = (void *)&client->storage;
    struct sockaddr_in6 *six = (void *)&client->storage;
    if (family == AF_INET) {
        memcpy(&four->sin_addr, host, sizeof four->sin_addr);
        memcpy(&four->sin_port, port, sizeof four->sin_port);
    } else {
        memcpy(&six->sin6_addr, host, sizeof six->sin6_addr);
        memcpy(&six->sin6_port, port, sizeof six->sin6_port);
    }
    client->storage.ss_family = (sa_family_t)family;
    client->size = family == AF_INET ? sizeof *four : sizeof *six;
}

static bool read_words(char *line, struct endpoint *client)
{
    const char *words[LINE_WORDS];
    for (int i = 0; i < LINE_WORDS; i++)
        words[i] = strsep(&line, " ") ?: "";
    if (strcmp(words[0], "UNKNOWN") == 0)
        return true;

    int family = strcmp(words[0], "TCP4") == 0   ? AF_INET
                 : strcmp(words[0], "TCP6") == 0 ? AF_INET6
                                                 : AF_UNSPEC;
    struct in6_addr source, target;
    if (line || inet_pton(family, words[1], &source) != 1 ||
        inet_pton(family, words[2], &target) != 1 || !trp__is_port(words[3]) ||
        !trp__is_port(words[4]))
        return false;
    set_client(client, family, &source,
               &(uint16_t){htons((uint16_t)strtoul(words[3], nullptr, 10))});
    return true;
}

static ssize_t read_line(const uint8_t *bytes, size_t size, struct endpoint *client)
{
    const uint8_t *end = memmem(bytes, MIN(size, MAX_LINE_BYTES), "\r\n", 2);
    if (!end)
        return size < MAX_LINE_BYTES ? INCOMPLETE : MALFORMED;
    size_t length = (size_t)(end - bytes);
    char line[MAX_LINE_BYTES] = "";
    memcpy(line, bytes, length);
    if (strlen(line) != length || !read_words(line + strlen(line_start), client))
        return MALFORMED;
    return (ssize_t)length + 2;
}

static ssize_t read_binary(const uint8_t *bytes, size_t size, struct endpoint *client)
{
    struct binary_header header;
    if (size < sizeof header)
        return INCOMPLETE;
    memcpy(&header, bytes, sizeof header);
    size_t whole = sizeof header + ntohs(header.rest_bytes);
    if (whole > MAX_BINARY_BYTES ||
        (header.command != COMMAND_LOCAL && header.command != COMMAND_PROXY))
        return MALFORMED;
    if (size < whole)
        return INCOMPLETE;

    bool is_ipv4 = header.family == TCP_OVER_IPV4;
    if (header.command == COMMAND_PROXY && (is_ipv4 || header.family == TCP_OVER_IPV6)) {
        size_t host_bytes = is_ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
        if (whole < sizeof header + 2 * (host_bytes + sizeof(in_port_t)))
            return MALFORMED;
        const uint8_t *hosts = bytes + sizeof header;
        set_client(client, is_ipv4 ? AF_INET : AF_INET6, hosts, hosts + 2 * host_bytes);
    }
    return (ssize_t)whole;
}

static ssize_t read_header(const uint8_t *bytes, size_t size, struct endpoint *client)
{
    if (memcmp(bytes, line_start, MIN(size, sizeof line_start - 1)) == 0)
        return read_line(bytes, size, client);
    if (memcmp(bytes, binary_start, MIN(size, sizeof binary_start - 1)) == 0)
        return read_binary(bytes, size, client);
    return MALFORMED;
}

static void proxy_read(struct layer *layer, const uint8_t *bytes, size_t size,
                       struct buffer *carried)
{
    struct proxy *proxy = proxy_of(layer);
    struct buffer *header = &proxy->header;
    buffer_add(layer->state == LAYER_OPEN ? carried : header, bytes, size);
    if (buffer_size(header) == 0)
        return;
    ssize_t result = read_header(buffer_bytes(header), buffer_size(header), &proxy->client);
    if (result == MALFORMED) {
        trp__layer_break(layer, "it did not begin with a valid PROXY header");
    } else if (result != INCOMPLETE) {
        trp__buffer_consume(header, (size_t)result);
        trp__buffer_move(carried, header);
        layer->state = LAYER_OPEN;
    }
}

static void proxy_write(struct layer *layer, struct buffer *from)
{
    trp__buffer_move(&layer->output, from);
}

static void proxy_free(struct layer *layer)
{
    trp__buffer_clear(&proxy_of(layer)->header);
    free(proxy_of(layer));
}

struct layer *trp__proxy_layer(void)
{
    static const struct layer_kind kind = {
        .read = proxy_read, .write = proxy_write, .free = proxy_free};
    struct proxy *proxy = must(calloc(1, sizeof *proxy));
    proxy->layer.kind = &kind;
    return &proxy->layer;
}

const struct endpoint *trp__proxy_client(const struct layer *layer)
{
    return proxy_of(layer)->client.size ? &proxy_of(layer)->client : nullptr;
}
