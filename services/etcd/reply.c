#include "services/etcd/reply.h"

#include <inttypes.h>
#include <string.h>

#include "scheduler/base.h"

enum grpc_code {
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_FAILED_PRECONDITION = 9,
    GRPC_UNAUTHENTICATED = 16,
};

static void fail(struct etcd_reply *reply, trp_status status, const char *url, const char *reason)
{
    reply->status = trp__fail(&reply->reason, status, "etcd at %s: %s", url, reason);
}

static trp_status status_of(json_int_t code)
{
    switch (code) {
    case GRPC_PERMISSION_DENIED:
        return TRP_DENIED;
    case GRPC_RESOURCE_EXHAUSTED:
        return TRP_OVERLOADED;
    case GRPC_INVALID_ARGUMENT:
    case GRPC_NOT_FOUND:
    case GRPC_FAILED_PRECONDITION:
        return TRP_FAILED;
    default:
        return TRP_UNREACHABLE;
    }
}

/* A token that is missing, or older than a change of users or roles, has no code of its own. */
static bool asks_for_token(json_int_t code, const char *message)
{
    return code == GRPC_UNAUTHENTICATED || strstr(message, "user name is empty") ||
           strstr(message, "revision of auth store is old") ||
           strstr(message, "revision in header is old");
}

static void read_error(struct etcd_reply *reply, const char *url, const json_t *error)
{
    const char *message = json_string_value(json_object_get(error, "message")) ?: "an error";
    json_int_t code =
        json_integer_value(json_object_get(error, "code") ?: json_object_get(error, "grpc_code"));
    reply->needs_token = asks_for_token(code, message);
    fail(reply, reply->needs_token ? TRP_DENIED : status_of(code), url, message);
}

/* From etcd's HTTP server, from a proxy, or from something else at that address. */
static void read_other(struct etcd_reply *reply, const char *url, long http_status,
                       const char *body, size_t size)
{
    enum {
        QUOTED_BYTES_MAX = 200,
        HTTP_REQUEST_TIMEOUT = 408,
        HTTP_TOO_MANY_REQUESTS = 429,
    };
    size_t length = 0;
    while (length < MIN(size, QUOTED_BYTES_MAX) && body[length] >= ' ' && body[length] <= '~')
        length++;
    bool is_permanent = http_status / 100 == 4 && http_status != HTTP_REQUEST_TIMEOUT &&
                        http_status != HTTP_TOO_MANY_REQUESTS;
    trp_status status = is_permanent ? TRP_FAILED : TRP_UNREACHABLE;
    reply->status = trp__fail(&reply->reason, status, "etcd at %s: unexpected answer %ld: %.*s",
                              url, http_status, (int)length, body);
}

/* A stream wraps each of its messages in `result` or `error`. Only the first is read. */
void trp__reply_read(struct etcd_reply *reply, const char *url, long http_status, const char *body,
                     size_t size)
{
    json_t *whole = json_loadb(body, size, JSON_DISABLE_EOF_CHECK, nullptr);
    json_t *result = json_object_get(whole, "result") ?: whole;
    json_t *error = json_object_get(whole, "error");
    if (http_status == 200 && json_object_get(result, "header")) {
        reply->status = TRP_OK;
        reply->json = json_incref(result);
    } else if (json_is_object(error)) {
        read_error(reply, url, error);
    } else if (json_object_get(whole, "code")) {
        read_error(reply, url, whole);
    } else {
        read_other(reply, url, http_status, body, size);
    }
    json_decref(whole);
}

/* With TLS 1.3, a server refuses a client's certificate after the handshake, so libcurl has only
 * the code of a failed read for it. */
void trp__reply_fail(struct etcd_reply *reply, const char *url, CURLcode code, const char *detail)
{
    const char *reason = *detail ? detail : curl_easy_strerror(code);
    if (strstr(detail, " alert ") &&
        (strstr(detail, "certificate") || strstr(detail, "unknown ca")))
        reply->status = trp__fail(
            &reply->reason, TRP_DENIED,
            "etcd at %s: it wants a cluster.etcd_certificate that it trusts: %s", url, reason);
    else if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
             code == CURLE_SSL_CACERT_BADFILE)
        fail(reply, TRP_DENIED, url, reason);
    else
        fail(reply, code == CURLE_URL_MALFORMAT ? TRP_FAILED : TRP_UNREACHABLE, url, reason);
}

uint64_t trp__etcd_number(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? strtoull(text, nullptr, 10) : 0;
}

json_t *trp__etcd_from_number(uint64_t number)
{
    return must(json_sprintf("%" PRIu64, number));
}
