#include "io/upgrade.h"

#include <http_parser.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_REQUEST_BYTES = 16 << 10, /* Room for a browser's cookies. */
    MAX_RESPONSE_BYTES = 512,
    MAX_QUOTED_BYTES = 100,
    KEY_CHARACTERS = 24, /* 16 bytes in base64. */
    ACCEPT_CHARACTERS = 28,
};

enum header {
    HOST,
    ORIGIN,
    UPGRADE,
    KEY,
    VERSION,
    OTHER_HEADER
};

static const char *const header_names[OTHER_HEADER] = {
    "Host", "Origin", "Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version",
};

struct text {
    const char *start; /* Null if absent. */
    size_t size;
};

struct request {
    struct text target, headers[OTHER_HEADER];
    enum header next; /* Whose value comes next. */
    bool complete;
};

static bool same(struct text a, struct text b)
{
    return a.start && b.start && a.size == b.size && strncasecmp(a.start, b.start, a.size) == 0;
}

static bool says(struct text text, const char *word)
{
    return same(text, (struct text){word, strlen(word)});
}

static struct text up_to(struct text text, char end)
{
    const char *found = memchr(text.start, end, text.size);
    return (struct text){text.start, found ? (size_t)(found - text.start) : text.size};
}

/* The parser gets the request in one piece, so each of these gets its text in one piece too. */

static int on_target(http_parser *parser, const char *start, size_t size)
{
    ((struct request *)parser->data)->target = (struct text){start, size};
    return 0;
}

static int on_name(http_parser *parser, const char *start, size_t size)
{
    struct request *request = parser->data;
    for (request->next = 0; request->next < OTHER_HEADER; request->next++)
        if (says((struct text){start, size}, header_names[request->next]))
            break;
    return 0;
}

/* A second value is refused, since a proxy in front may have judged by the other one. */
static int on_value(http_parser *parser, const char *start, size_t size)
{
    struct request *request = parser->data;
    if (request->next == OTHER_HEADER)
        return 0;
    if (request->headers[request->next].start)
        return -1;
    while (size > 0 && (start[size - 1] == ' ' || start[size - 1] == '\t'))
        size--;
    request->headers[request->next] = (struct text){start, size};
    return 0;
}

static int on_complete(http_parser *parser)
{
    ((struct request *)parser->data)->complete = true;
    return 0;
}

/* Of "HOST" or "HOST:PORT", where an IPv6 host is in brackets. */
static struct text host_of(struct text authority)
{
    return up_to(authority, authority.size > 0 && authority.start[0] == '[' ? ']' : ':');
}

static bool admits_origin(const struct request *request, char *const *origins)
{
    struct text origin = request->headers[ORIGIN];
    if (!origin.start)
        return true;
    for (; origins && *origins; origins++)
        if (says(origin, *origins) || strcmp(*origins, "*") == 0)
            return true;
    const char *separator = memmem(origin.start, origin.size, "://", 3);
    if (!separator)
        return false;
    struct text authority = {separator + 3, origin.size - (size_t)(separator + 3 - origin.start)};
    return same(host_of(authority), host_of(request->headers[HOST]));
}

static bool is_key(struct text key)
{
    uint8_t decoded[KEY_CHARACTERS];
    return key.size == KEY_CHARACTERS && memcmp(key.start + key.size - 2, "==", 2) == 0 &&
           EVP_DecodeBlock(decoded, (const uint8_t *)key.start, KEY_CHARACTERS) > 0;
}

/* The peer's own text goes to the log, and never into the response. */
static void refuse(struct layer *layer, enum http_status status, const char *reason,
                   struct text quoted)
{
    char response[MAX_RESPONSE_BYTES];
    int size = snprintf(response, sizeof response,
                        "HTTP/1.1 %d %s\r\n%sConnection: close\r\nContent-Type: text/plain\r\n"
                        "Content-Length: %zu\r\n\r\n%s\n",
                        status, http_status_str(status),
                        status == HTTP_STATUS_UPGRADE_REQUIRED
                            ? "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                            : "",
                        strlen(reason) + 1, reason);
    buffer_add(&layer->output, response, (size_t)size);
    trp__layer_break(layer, "%s%s%.*s", reason, quoted.size ? ": " : "",
                     (int)MIN(quoted.size, MAX_QUOTED_BYTES), quoted.start ?: "");
}

static void agree(struct layer *layer, struct text key)
{
    char salted[] = "........................258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    memcpy(salted, key.start, KEY_CHARACTERS);
    uint8_t digest[SHA_DIGEST_LENGTH], accept[ACCEPT_CHARACTERS + 1];
    EVP_EncodeBlock(accept, must(SHA1((uint8_t *)salted, strlen(salted), digest)), sizeof digest);

    char response[MAX_RESPONSE_BYTES];
    int size = snprintf(response, sizeof response,
                        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                        "Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n",
                        accept);
    buffer_add(&layer->output, response, (size_t)size);
    layer->state = LAYER_OPEN;
}

static void answer(struct layer *layer, const char *bytes, size_t size, char *const *origins)
{
    static const http_parser_settings callbacks = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_message_complete = on_complete,
    };
    const struct text nothing = {};
    struct request request = {};
    const struct text *headers = request.headers;
    http_parser parser = {.data = &request};
    http_parser_init(&parser, HTTP_REQUEST);
    if (http_parser_execute(&parser, &callbacks, bytes, size) != size || !request.complete ||
        parser.http_errno || parser.http_major != 1 || parser.http_minor < 1 || !headers[HOST].size)
        refuse(layer, HTTP_STATUS_BAD_REQUEST, "the HTTP request is malformed", nothing);
    else if (!says(up_to(request.target, '?'), "/"))
        refuse(layer, HTTP_STATUS_NOT_FOUND, "the path is not /", up_to(request.target, '?'));
    else if (!parser.upgrade || !says(headers[UPGRADE], "websocket") ||
             !says(headers[VERSION], "13"))
        refuse(layer, HTTP_STATUS_UPGRADE_REQUIRED, "only WebSocket 13 is served", nothing);
    else if (!is_key(headers[KEY]))
        refuse(layer, HTTP_STATUS_BAD_REQUEST, "the WebSocket key is malformed", nothing);
    else if (!admits_origin(&request, origins))
        refuse(layer, HTTP_STATUS_FORBIDDEN, "the origin is not admitted", headers[ORIGIN]);
    else
        agree(layer, headers[KEY]);
}

void trp__upgrade_read(struct layer *layer, struct buffer *request, size_t new_bytes,
                       char *const *origins)
{
    static const char method[] = "GET ", blank_line[] = "\r\n\r\n";
    const char *bytes = (const char *)buffer_bytes(request);
    size_t size = MIN(buffer_size(request), MAX_REQUEST_BYTES);
    size_t seen = buffer_size(request) - new_bytes;
    size_t from = seen - MIN(seen, strlen(blank_line));
    const char *end = memmem(bytes + from, size - from, blank_line, strlen(blank_line));

    if (memcmp(bytes, method, MIN(size, strlen(method))) != 0) {
        refuse(layer, HTTP_STATUS_BAD_REQUEST, "the request is no HTTP GET", (struct text){});
    } else if (end) {
        size = (size_t)(end - bytes) + strlen(blank_line);
        answer(layer, bytes, size, origins);
        trp__buffer_consume(request, size);
    } else if (size == MAX_REQUEST_BYTES) {
        refuse(layer, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE, "the HTTP request is too long",
               (struct text){});
    }
}
