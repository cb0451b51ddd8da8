#include "services/etcd/channel.h"

#include <string.h>

#include "scheduler/base.h"

enum {
    REQUEST_TIMEOUT_MS = 3000,
    BODY_BYTES_MAX = 256 << 20,
    IDLE_CONNECTIONS_MAX = 2, /* Each that has died in silence costs a request. */
};

enum stage {
    STAGE_ASKING,
    STAGE_LOGGING_IN,
    STAGE_ASKING_AGAIN,
};

/* One request to one URL. */
struct exchange {
    struct link link;
    const char *path;
    char *text;
    bool (*enough)(const char *body, size_t size);
    unsigned url;
    uint64_t asked_ns;

    enum stage stage;
    CURL *handle;
    struct curl_slist *headers;
    FILE *stream; /* Writes `body`. */
    char *body;
    size_t size;
    bool satisfied;
    char detail[CURL_ERROR_SIZE];
};

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;
    if (exchange->size + size > BODY_BYTES_MAX ||
        fwrite(bytes, one, size, exchange->stream) != size || fflush(exchange->stream) != 0)
        return CURL_WRITEFUNC_ERROR;
    exchange->satisfied = exchange->enough && exchange->stage != STAGE_LOGGING_IN &&
                          exchange->enough(exchange->body, exchange->size);
    return exchange->satisfied ? CURL_WRITEFUNC_ERROR : size;
}

static void begin_stage(struct channel *channel, struct exchange *exchange, enum stage stage)
{
    struct gateway *gateway = channel->gateway;
    bool login = stage == STAGE_LOGGING_IN;
    char *url;
    must(asprintf(&url, "%s/v3/%s", gateway->urls[exchange->url],
                  login ? "auth/authenticate" : exchange->path) < 0
             ? nullptr
             : url);
    exchange->stage = stage;
    exchange->headers = trp__gateway_headers(gateway, !login);
    exchange->stream = must(open_memstream(&exchange->body, &exchange->size));
    fflush(exchange->stream);
    exchange->satisfied = false;

    CURL *handle = exchange->handle = trp__gateway_handle(gateway);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, login ? gateway->login : exchange->text);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)REQUEST_TIMEOUT_MS);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, exchange->detail);
    must(curl_multi_add_handle(channel->multi, handle) == CURLM_OK ? handle : nullptr);
    free(url);
}

static void end_stage(struct channel *channel, struct exchange *exchange)
{
    curl_multi_remove_handle(channel->multi, exchange->handle);
    curl_easy_cleanup(exchange->handle);
    curl_slist_free_all(exchange->headers);
    fclose(exchange->stream);
    free(exchange->body);
}

static void end_exchange(struct channel *channel, struct exchange *exchange)
{
    end_stage(channel, exchange);
    list_remove(&exchange->link);
    free(exchange->text);
    free(exchange);
}

void trp__channel_cancel_all(struct channel *channel)
{
    LIST_EACH(each, &channel->exchanges)
        end_exchange(channel, container_of(each, struct exchange, link));
}

void trp__channel_init(struct channel *channel, struct gateway *gateway)
{
    *channel = (struct channel){.gateway = gateway, .multi = must(curl_multi_init())};
    list_init(&channel->exchanges);
    curl_multi_setopt(channel->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS_MAX);
}

void trp__channel_free(struct channel *channel)
{
    trp__channel_cancel_all(channel);
    curl_multi_cleanup(channel->multi);
}

void trp__channel_interrupt(struct channel *channel)
{
    channel->interrupted = true;
    curl_multi_wakeup(channel->multi);
}

void trp__channel_send(struct channel *channel, const struct etcd_request *request, unsigned url,
                       uint64_t asked_ns)
{
    struct exchange *exchange = must(malloc(sizeof *exchange));
    *exchange = (struct exchange){
        .path = request->path,
        .text = must(json_dumps(request->json, JSON_COMPACT)),
        .enough = request->enough,
        .url = url,
        .asked_ns = asked_ns,
    };
    list_append(&channel->exchanges, &exchange->link);
    begin_stage(channel, exchange, STAGE_ASKING);
}

static void read_reply(const struct channel *channel, const struct exchange *exchange,
                       CURLcode code, struct etcd_reply *reply)
{
    const char *url = channel->gateway->urls[exchange->url];
    long http_status = 0, sent_bytes = 0;
    curl_easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &http_status);
    curl_easy_getinfo(exchange->handle, CURLINFO_REQUEST_SIZE, &sent_bytes);
    *reply = (struct etcd_reply){
        .sent = sent_bytes > 0 && exchange->stage != STAGE_LOGGING_IN,
        .url = exchange->url,
        .asked_ns = exchange->asked_ns,
    };
    if (code == CURLE_OK || exchange->satisfied)
        trp__reply_read(reply, url, http_status, exchange->body, exchange->size);
    else
        trp__reply_fail(reply, url, code, exchange->detail);
    if (reply->status != TRP_OK ||
        trp__gateway_check_cluster(channel->gateway, reply->url, etcd_get_cluster_id(reply->json)))
        return;
    json_decref(reply->json);
    reply->json = nullptr;
    reply->sent = false; /* This node's etcd cluster has not seen it. */
    reply->status = trp__fail(&reply->reason, TRP_UNREACHABLE,
                              "etcd at %s: it belongs to another etcd cluster", url);
}

/* Returns whether the exchange goes on. If not, `reply` is its last. */
static bool advance(struct channel *channel, struct exchange *exchange, struct etcd_reply *reply)
{
    struct gateway *gateway = channel->gateway;
    if (exchange->stage == STAGE_LOGGING_IN && reply->status == TRP_OK) {
        bool taken = trp__gateway_take_token(gateway, reply->json);
        json_decref(reply->json);
        reply->json = nullptr;
        if (!taken) {
            reply->status = trp__fail(&reply->reason, TRP_FAILED, "etcd gave no token");
            return false;
        }
    } else if (exchange->stage != STAGE_ASKING || !reply->needs_token) {
        return false;
    } else if (!gateway->login) {
        trp__fail(&reply->reason, TRP_DENIED, "etcd at %s: it wants a cluster.etcd_user",
                  gateway->urls[exchange->url]);
        return false;
    }
    end_stage(channel, exchange);
    begin_stage(channel, exchange, exchange->stage + 1);
    return true;
}

static bool take_reply(struct channel *channel, struct etcd_reply *reply)
{
    int left;
    for (CURLMsg *done; (done = curl_multi_info_read(channel->multi, &left));) {
        void *exchange;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &exchange);
        read_reply(channel, exchange, done->data.result, reply);
        if (!advance(channel, exchange, reply)) {
            end_exchange(channel, exchange);
            return true;
        }
    }
    return false;
}

bool trp__channel_wait(struct channel *channel, uint64_t deadline_ns, struct etcd_reply *reply)
{
    while (!channel->interrupted) {
        int running;
        curl_multi_perform(channel->multi, &running);
        if (take_reply(channel, reply))
            return true;
        uint64_t now_ns = etcd_now_ns();
        if (now_ns >= deadline_ns)
            break;
        uint64_t left_ns = MIN(deadline_ns - now_ns, ns_from_ms(REQUEST_TIMEOUT_MS));
        curl_multi_poll(channel->multi, nullptr, 0, (int)howmany(left_ns, NS_PER_MS), nullptr);
    }
    return false;
}

static void ask(struct channel *channel, const struct etcd_request *request, unsigned url,
                uint64_t deadline_ns, struct etcd_reply *reply)
{
    trp__channel_send(channel, request, url, etcd_now_ns());
    if (trp__channel_wait(channel, deadline_ns, reply))
        return;
    trp__channel_cancel_all(channel);
    *reply = (struct etcd_reply){.sent = true, .url = url};
    trp__reply_fail(reply, channel->gateway->urls[url], CURLE_OPERATION_TIMEDOUT, "");
}

static trp_status ask_in_turn(struct channel *channel, const struct etcd_request *request,
                              uint64_t deadline_ns, struct etcd_reply *reply)
{
    struct gateway *gateway = channel->gateway;
    struct etcd_reply refusal = {};
    unsigned first = gateway->preferred;
    for (unsigned i = 0; i < gateway->url_count; i++) {
        unsigned url = (first + i) % gateway->url_count;
        ask(channel, request, url, deadline_ns, reply);
        if (reply->status == TRP_OK)
            return TRP_OK;
        atomic_compare_exchange_strong(&gateway->preferred, &url, (url + 1) % gateway->url_count);
        if (reply->status != TRP_UNREACHABLE)
            refusal = *reply;
        else if (reply->sent && request->writes)
            return TRP_UNREACHABLE;
        if (channel->interrupted || etcd_now_ns() >= deadline_ns)
            break;
    }
    /* A refusal says more than silence does. */
    if (refusal.status != TRP_OK)
        *reply = refusal;
    return reply->status;
}

trp_status trp__channel_call(struct channel *channel, struct etcd_request request,
                             uint64_t deadline_ns, struct etcd_reply *reply)
{
    trp_status status = ask_in_turn(channel, &request, deadline_ns, reply);
    json_decref(request.json);
    return status;
}

trp_status trp__etcd_call(struct gateway *gateway, struct etcd_request request,
                          uint64_t deadline_ns, struct etcd_reply *reply)
{
    struct channel channel;
    trp__channel_init(&channel, gateway);
    trp_status status = trp__channel_call(&channel, request, deadline_ns, reply);
    trp__channel_free(&channel);
    return status;
}
