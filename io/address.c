#include "io/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scheduler/base.h"

enum {
    MAX_PORT = 65535,
    BACKLOG = INT_MAX, /* The kernel lowers it to net.core.somaxconn. */
};

struct spelling {
    char host[NI_MAXHOST];
    const char *port;
};

bool trp__is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && text[digits] == '\0' && strtoul(text, nullptr, 10) <= MAX_PORT;
}

static trp_status split(const char *address, struct spelling *spelling, trp_error *error)
{
    bool bracketed = address[0] == '[';
    const char *host = address + bracketed;
    int host_size = (int)strcspn(host, bracketed ? "[] " : "[] :");
    const char *separator = bracketed ? "]:" : ":";
    if (host_size == 0 || host_size >= NI_MAXHOST ||
        strncmp(host + host_size, separator, strlen(separator)) != 0)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "\"%s\" is not an address such as 127.0.0.1:7000 or [::1]:7000", address);

    snprintf(spelling->host, sizeof spelling->host, "%.*s", host_size, host);
    spelling->port = host + host_size + strlen(separator);
    if (!trp__is_port(spelling->port))
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the port in \"%s\" is not a number from 0 to %d", address, MAX_PORT);
    return TRP_OK;
}

trp_status trp__address_check(const char *address, trp_error *error)
{
    struct spelling spelling;
    return split(address, &spelling, error);
}

char *trp__address_host(const char *address)
{
    struct spelling spelling = {};
    trp_status status = split(address, &spelling, &(trp_error){});
    return must(strdup(status == TRP_OK ? spelling.host : ""));
}

bool trp__address_is_numeric(const char *address)
{
    char *host = trp__address_host(address);
    struct in6_addr number;
    bool is_numeric = inet_pton(AF_INET, host, &number) || inet_pton(AF_INET6, host, &number);
    free(host);
    return is_numeric;
}

bool trp__address_is_loopback(const char *address)
{
    char *host = trp__address_host(address);
    struct in_addr v4;
    struct in6_addr v6;
    bool is_loopback =
        strcmp(host, "localhost") == 0 ||
        (inet_pton(AF_INET, host, &v4) && ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) ||
        (inet_pton(AF_INET6, host, &v6) && IN6_IS_ADDR_LOOPBACK(&v6));
    free(host);
    return is_loopback;
}

/* Containers often list ::1 for localhost though they have no IPv6. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *found)
{
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            return each;
    return found;
}

trp_status trp__address_resolve(const char *address, struct endpoint *endpoint, trp_error *error)
{
    struct spelling spelling = {};
    TRP_TRY(split(address, &spelling, error));

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int failure = getaddrinfo(spelling.host, spelling.port, &hints, &found);
    if (failure)
        return trp__fail(error, TRP_NOT_FOUND, "cannot resolve \"%s\": %s", spelling.host,
                         gai_strerror(failure));
    const struct addrinfo *chosen = prefer_ipv4(found);
    endpoint->size = chosen->ai_addrlen;
    memcpy(&endpoint->storage, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return TRP_OK;
}

static int open_socket(const struct endpoint *endpoint)
{
    return socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Closes `fd`, if there is one, and returns the errno of the call that failed before. */
static int abandon_socket(int fd)
{
    int failure = errno;
    if (fd >= 0)
        close(fd);
    return failure;
}

void trp__endpoint_describe(const struct endpoint *endpoint, char text[ADDRESS_TEXT_BYTES])
{
    char port[sizeof "65535"] = "", host[ADDRESS_TEXT_BYTES - sizeof "[]:65535"] = "";
    getnameinfo(&endpoint->any, endpoint->size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    const char *bare = strchr(host, '.') && strncmp(host, "::ffff:", 7) == 0 ? host + 7 : host;
    snprintf(text, ADDRESS_TEXT_BYTES, strchr(bare, ':') ? "[%s]:%s" : "%s:%s", bare, port);
}

/* Both families keep it in the same place. */
#define PORT_OFFSET offsetof(struct sockaddr_in, sin_port)
static_assert(PORT_OFFSET == offsetof(struct sockaddr_in6, sin6_port), "one offset serves");

uint16_t trp__endpoint_port(const struct endpoint *endpoint)
{
    in_port_t port;
    memcpy(&port, (const char *)&endpoint->storage + PORT_OFFSET, sizeof port);
    return ntohs(port);
}

void trp__endpoint_set_port(struct endpoint *endpoint, uint16_t port)
{
    memcpy((char *)&endpoint->storage + PORT_OFFSET, &(in_port_t){htons(port)}, sizeof(in_port_t));
}

static bool set_listening_options(int fd, int family)
{
    /* "[::]" takes IPv4 clients too, whatever the system's default. */
    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
           (family != AF_INET6 ||
            setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){}, sizeof(int)) == 0);
}

trp_status trp__address_listen(const char *address, int *fd, char bound[ADDRESS_TEXT_BYTES],
                               trp_error *error)
{
    struct endpoint endpoint = {};
    TRP_TRY(trp__address_resolve(address, &endpoint, error));

    int opened = open_socket(&endpoint);
    if (opened < 0 || !set_listening_options(opened, endpoint.any.sa_family) ||
        bind(opened, &endpoint.any, endpoint.size) < 0 || listen(opened, BACKLOG) < 0 ||
        getsockname(opened, &endpoint.any, &endpoint.size) < 0) {
        int failure = abandon_socket(opened);
        return trp__fail(error, failure == EADDRINUSE ? TRP_ALREADY_EXISTS : TRP_FAILED,
                         "cannot listen on %s: %s", address, strerror(failure));
    }
    trp__endpoint_describe(&endpoint, bound);
    *fd = opened;
    return TRP_OK;
}

trp_status trp__endpoint_connect(const struct endpoint *endpoint, int *fd, trp_error *error)
{
    int opened = open_socket(endpoint);
    if (opened < 0 ||
        (connect(opened, &endpoint->any, endpoint->size) < 0 && errno != EINPROGRESS)) {
        int failure = abandon_socket(opened);
        char text[ADDRESS_TEXT_BYTES];
        trp__endpoint_describe(endpoint, text);
        return trp__fail(error, TRP_UNREACHABLE, "cannot connect to %s: %s", text,
                         strerror(failure));
    }
    *fd = opened;
    return TRP_OK;
}

void trp__raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
