/* Lanes, which carry the batches. Each worker dials one to a node when it first has mail for it,
 * and there one worker reads it for all. A lane is never dialled again within a contact, so no
 * batch can be skipped, repeated or overtaken. Unless noted, this file runs on workers. */
#include <unistd.h>

#include "runtime/errand.h"
#include "runtime/mail.h"
#include "services/cluster/links.h"
#include "services/cluster/translate.h"

enum {
    /* A worker that is busy answers no ping, so a lane gets more patience than a node does. */
    MAX_UNANSWERED_PINGS = 5,
    MAX_FRAME_BYTES = 8 * TRP_MAX_MESSAGE_BYTES, /* Protobuf can be larger than a struct. */
    FLUSH_POLL_US = 500,
};

/* What one worker has of one contact. */
struct lanes {
    struct link link; /* In its worker's share. */
    struct bond *bond;
    struct worker_share *share;
    struct link inbound;

    struct stream *outbound; /* Null before the first batch, and after a failure. */
    bool has_dialled;
    struct timer ping;
    uint32_t pings, pongs;
    uint32_t silent_periods;
    bool translates;
    uint32_t compared_messages; /* A reload can only add to them. */
};

struct inbound {
    struct link link;
    struct errand errand;
    struct bond *bond;
    struct stream *stream;
    uint64_t source;
};

static void send_ping(struct timer *timer);

static struct lanes *lanes_at(struct runtime *runtime, struct bond *bond)
{
    struct lanes **slot = &bond->lanes_by_worker[runtime->worker.index];
    if (likely(*slot))
        return *slot;
    struct lanes *lanes = *slot = must(malloc(sizeof *lanes));
    *lanes = (struct lanes){.bond = bond, .share = &bond->cluster->shares[runtime->worker.index]};
    list_append(&lanes->share->all_lanes, &lanes->link);
    list_init(&lanes->inbound);
    timer_init(&lanes->ping, send_ping);
    return lanes;
}

static struct codec *codec_at(struct worker_share *share)
{
    if (!share->codec)
        share->codec = trp__codec_create();
    return share->codec;
}

static const char *describe_end(const struct stream *stream, int error)
{
    return trp__stream_fault(stream) ?: error ? strerror(error) : "it was closed";
}

/* Sending */

static void close_outbound(struct lanes *lanes)
{
    timer_cancel(&lanes->ping);
    if (lanes->outbound)
        trp__stream_abort(lanes->outbound);
    lanes->outbound = nullptr;
}

static void fail_outbound(struct lanes *lanes, const char *reason)
{
    trp__bond_fail(lanes->bond, "a lane from %s to %s failed: %s", lanes->bond->cluster->name,
                   lanes->bond->seat.name, reason);
    close_outbound(lanes);
}

static void ping(struct lanes *lanes)
{
    trp__frame_send(lanes->outbound, &(struct frame){.opcode = LINK_PING, .call = ++lanes->pings});
}

static void send_ping(struct timer *timer)
{
    struct lanes *lanes = container_of(timer, struct lanes, ping);
    if (lanes->silent_periods++ == MAX_UNANSWERED_PINGS) {
        fail_outbound(lanes, "its pings are not answered");
        return;
    }
    ping(lanes);
    timer_after(&runtime_here()->worker.timers, timer,
                ns_from_ms(lanes->bond->cluster->config->timeout_ms));
}

static size_t read_pongs(void *context, const uint8_t *bytes, size_t size)
{
    struct lanes *lanes = context;
    for (size_t used = 0, consumed;; used += consumed) {
        struct frame frame;
        trp_status status =
            trp__frame_read(bytes + used, size - used, FRAME_HEADER_BYTES, &frame, &consumed);
        if (status != TRP_OK || (consumed && frame.opcode != LINK_PONG)) {
            fail_outbound(lanes, "it was refused");
            return size;
        }
        if (!consumed)
            return used;
        lanes->pongs = frame.call;
        lanes->silent_periods = 0;
    }
}

static void outbound_ended(void *context, int error)
{
    struct lanes *lanes = context;
    fail_outbound(lanes, describe_end(lanes->outbound, error));
}

static TRP__COLD void dial(struct lanes *lanes, uint32_t worker)
{
    static const struct stream_events events = {read_pongs, outbound_ended, nullptr};
    struct bond *bond = lanes->bond;
    const struct cluster *cluster = bond->cluster;
    int fd;
    trp_error error;
    lanes->has_dialled = true;
    if (trp__endpoint_connect(&bond->endpoint, &fd, &error) != TRP_OK) {
        fail_outbound(lanes, error.text);
        return;
    }
    lanes->outbound =
        trp__cluster_stream(cluster, lanes->share->io, fd, &bond->seat, &events, lanes);
    struct key key = trp__key_of_lane(&bond->key, cluster->self, worker);
    trp__frame_send(lanes->outbound, &(struct frame){.opcode = LINK_LANE,
                                                     .status = (uint16_t)worker,
                                                     .call = cluster->self,
                                                     .body = key.bytes,
                                                     .body_size = sizeof key});
    send_ping(&lanes->ping);
}

static void send_batch(struct lanes *lanes, const struct registry *registry, uint16_t worker,
                       const struct batch *batch)
{
    struct frame frame = {LINK_BATCH, worker, batch->credit, batch->size, (uint8_t *)batch->bytes};
    if (unlikely(lanes->compared_messages != registry->messages.count)) {
        lanes->compared_messages = registry->messages.count;
        lanes->translates = !trp__layouts_cover(&lanes->bond->layouts, registry);
    }
    if (likely(!lanes->translates || !batch->size)) {
        trp__frame_send(lanes->outbound, &frame);
        return;
    }
    struct buffer translated = {};
    trp__translate_out(codec_at(lanes->share), registry, &lanes->bond->layouts, batch, &translated);
    frame.opcode = LINK_TRANSLATED;
    frame.body = buffer_bytes(&translated);
    frame.body_size = (uint32_t)buffer_size(&translated);
    trp__frame_send(lanes->outbound, &frame);
    trp__buffer_clear(&translated);
}

static void carry(struct carrier *, struct contact *contact, uint64_t place, struct batch *batch)
{
    struct runtime *runtime = runtime_here();
    struct lanes *lanes = lanes_at(runtime, bond_of(contact));
    if (unlikely(!lanes->has_dialled) && !lanes->bond->failed)
        dial(lanes, runtime->worker.index);
    if (likely(lanes->outbound))
        send_batch(lanes, runtime->registry, (uint16_t)(place - contact->first_place), batch);
    free(batch);
}

/* Receiving */

static void close_inbound(struct inbound *lane)
{
    trp__stream_abort(lane->stream);
    list_remove(&lane->link);
    bond_release(lane->bond);
    free(lane);
}

static void fail_inbound(struct inbound *lane, const char *reason)
{
    trp__bond_fail(lane->bond, "a lane from %s to %s failed: %s", lane->bond->seat.name,
                   lane->bond->cluster->name, reason);
    close_inbound(lane);
}

static void pass_on(struct runtime *runtime, const struct inbound *lane, const struct frame *frame,
                    const uint8_t *bytes, size_t size)
{
    struct batch *batch = trp__batch_create(size);
    memcpy(batch->bytes, bytes, size);
    batch->source = lane->source;
    batch->credit = frame->call;
    trp__host_receive(runtime->host, &lane->bond->contact,
                      runtime->host->first_place + frame->status, batch);
}

/* It is read with this worker's registry, so the worker that it is for must have one as new. */
static bool translate_and_pass_on(struct runtime *runtime, const struct inbound *lane,
                                  const struct frame *frame)
{
    struct mail newer = {.size = sizeof newer, .opcode = CONTROL_SWITCH, .flags = MAIL_CONTROL};
    struct buffer mail = {};
    buffer_add(&mail, &newer, sizeof newer);
    bool is_batch = trp__translate_in(runtime->registry, frame->body, frame->body_size, &mail);
    if (is_batch)
        pass_on(runtime, lane, frame, buffer_bytes(&mail), buffer_size(&mail));
    trp__buffer_clear(&mail);
    return is_batch;
}

static bool read_frame(struct runtime *runtime, const struct inbound *lane,
                       const struct frame *frame)
{
    if (frame->status >= runtime->host->options.workers)
        return false;
    switch (frame->opcode) {
    case LINK_BATCH:
        pass_on(runtime, lane, frame, frame->body, frame->body_size);
        return true;
    case LINK_TRANSLATED:
        return translate_and_pass_on(runtime, lane, frame);
    case LINK_PING:
        trp__frame_send(lane->stream, &(struct frame){.opcode = LINK_PONG, .call = frame->call});
        return true;
    default:
        return false;
    }
}

static size_t read_batches(void *context, const uint8_t *bytes, size_t size)
{
    struct inbound *lane = context;
    struct runtime *runtime = runtime_here();
    /* If this worker was asleep, it need not be woken for the batches that it gives itself. */
    mailbox_sleep_end(&runtime->worker.post.mailbox);
    for (size_t used = 0, consumed;; used += consumed) {
        struct frame frame;
        if (trp__frame_read(bytes + used, size - used, MAX_FRAME_BYTES, &frame, &consumed) !=
                TRP_OK ||
            (consumed && !read_frame(runtime, lane, &frame))) {
            fail_inbound(lane, "a frame is malformed");
            return size;
        }
        if (!consumed)
            return used;
    }
}

static void inbound_ended(void *context, int error)
{
    struct inbound *lane = context;
    fail_inbound(lane, describe_end(lane->stream, error));
}

static void attach(struct runtime *runtime, struct errand *errand)
{
    static const struct stream_events events = {read_batches, inbound_ended, nullptr};
    struct inbound *lane = container_of(errand, struct inbound, errand);
    struct bond *bond = lane->bond;
    trp__stream_attach(lane->stream, bond->cluster->shares[runtime->worker.index].io, &events,
                       lane);
    if (runtime->contacts[bond->contact.node] == &bond->contact)
        list_append(&lanes_at(runtime, bond)->inbound, &lane->link);
    else
        close_inbound(lane);
}

/* On the cluster's thread. */
void trp__lane_adopt(struct bond *bond, uint32_t worker, struct stream *stream)
{
    struct host *host = bond->cluster->host;
    struct inbound *lane = must(malloc(sizeof *lane));
    *lane = (struct inbound){.errand.arrive = attach,
                             .bond = bond_share(bond),
                             .stream = stream,
                             .source = bond->contact.first_place + worker};
    list_init(&lane->link);
    trp__errand_send(host, host->first_place + worker % host->options.workers, &lane->errand);
}

/* Ending */

static void part(struct carrier *, struct contact *contact)
{
    struct lanes **slot = &bond_of(contact)->lanes_by_worker[runtime_here()->worker.index];
    struct lanes *lanes = *slot;
    if (!lanes)
        return;
    close_outbound(lanes);
    LIST_EACH(each, &lanes->inbound)
        close_inbound(container_of(each, struct inbound, link));
    list_remove(&lanes->link);
    free(lanes);
    *slot = nullptr;
}

const struct carrier trp__lane_carrier = {carry, part};

uint32_t trp__cluster_lane_count(struct cluster *cluster)
{
    uint32_t count = 0;
    if (!cluster)
        return 0;
    LIST_EACH(each, &cluster->shares[runtime_here()->worker.index].all_lanes) {
        struct lanes *lanes = container_of(each, struct lanes, link);
        count += lanes->outbound != nullptr;
        LIST_EACH(lane, &lanes->inbound)
            count++;
    }
    return count;
}

struct flush {
    struct cluster *cluster;
    bool has_pinged;
    uint32_t unanswered;
};

static trp_status flush_share(void *, void *argument)
{
    struct flush *flush = argument;
    struct worker *worker = &runtime_here()->worker;
    trp__post_flush(&worker->post);
    LIST_EACH(each, &flush->cluster->shares[worker->index].all_lanes) {
        struct lanes *lanes = container_of(each, struct lanes, link);
        if (lanes->outbound && !flush->has_pinged)
            ping(lanes);
        flush->unanswered += lanes->outbound && lanes->pongs != lanes->pings;
    }
    return TRP_OK;
}

void trp__lanes_flush(struct cluster *cluster)
{
    uint64_t timeout_ns = ns_from_ms(cluster->config->timeout_ms);
    uint64_t deadline_ns = trp__io_now_ns() + timeout_ns;
    trp__host_drain(cluster->host, timeout_ns);
    for (struct flush flush = {.cluster = cluster};; usleep(FLUSH_POLL_US)) {
        flush.unanswered = 0;
        trp__host_run_on_each(cluster->host, flush_share, &flush);
        flush.has_pinged = true;
        if (!flush.unanswered)
            return;
        if (trp__io_now_ns() >= deadline_ns) {
            trp__log(cluster->log, TRP_WARNING,
                     "stopping although %u lanes may not have delivered all of their mail",
                     flush.unanswered);
            return;
        }
    }
}
