#include "io/stream.h"

#include <assert.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/channel.h"

/* How long a closed stream waits for its peer to take the output and finish. */
constexpr uint64_t LINGER_NS = 2 * NS_PER_SECOND;

enum {
    KERNEL_UNSENT_BYTES = 256 << 10, /* Beyond those in flight, so it caps no rate. */
    /* Input that comes in pieces this large takes turns with other slow work, as handshakes do. So
     * however many peers flood or arrive, a poll stays short, and a quiet peer is served in each.
     */
    BULK_BYTES = 2048,
    READ_ON_BYTES = 16 << 10,
    MAX_LINGER_PERIODS = 15, /* So that a peer cannot hold the output for ever by reading slowly. */
};

struct stream {
    struct channel channel;
    const struct stream_events *events;
    void *context;
    struct layers *layers; /* Null for plain TCP. */

    struct buffer raw;      /* Received, and waiting for its turn to go through a handshake. */
    struct buffer kept;     /* Received and not consumed. */
    struct buffer outgoing; /* Being sent. The kernel may hold its address, so it never grows. */
    struct buffer written;  /* Next in line. */

    size_t undelivered_bytes; /* When the current period of lingering began. */
    int error;
    uint8_t linger_periods;
    bool sending;
    bool paused;
    bool offer_due; /* Of `kept`, after a resume or for bulk. */
    bool bulky;     /* The last input was. */
    bool starved;   /* The owner could use nothing of the last offer. */
    bool peer_finished;
    bool ended; /* The owner has been told. */
    bool detaching;
    bool closed;
    bool shut_down;
};

static struct stream *stream_of(struct channel *channel)
{
    return container_of(channel, struct stream, channel);
}

static void fail(struct stream *stream, int error)
{
    if (!stream->error)
        stream->error = error;
    channel_mark_due(&stream->channel);
}

/* Input */

/* Whether the owner still takes input. */
static bool is_heard(const struct stream *stream)
{
    return !stream->closed && !stream->ended;
}

static bool is_held_back(const struct stream *stream)
{
    return stream->paused || stream->offer_due || stream->detaching;
}

static size_t offer(struct stream *stream, const uint8_t *bytes, size_t size)
{
    size_t consumed = stream->events->received(stream->context, bytes, size);
    assert(consumed <= size);
    stream->starved = consumed == 0;
    return consumed;
}

static void schedule_offer(struct stream *stream)
{
    stream->offer_due = true;
    if (stream->bulky)
        trp__channel_queue_slow_work(&stream->channel);
    channel_mark_due(&stream->channel);
}

static void offer_kept(struct stream *stream)
{
    struct buffer *kept = &stream->kept;
    if (buffer_size(kept) > 0)
        trp__buffer_consume(kept, offer(stream, buffer_bytes(kept), buffer_size(kept)));
    else if (stream->layers)
        offer(stream, (const uint8_t *)"", 0);
}

static void put_off_bulk(struct stream *stream, size_t size)
{
    stream->bulky = size >= BULK_BYTES;
    if (unlikely(stream->bulky) && !stream->paused)
        schedule_offer(stream);
}

static void take_input(struct stream *stream, const uint8_t *bytes, size_t size)
{
    put_off_bulk(stream, size);
    if (is_held_back(stream)) {
        buffer_add(&stream->kept, bytes, size);
    } else if (buffer_size(&stream->kept) > 0) {
        buffer_add(&stream->kept, bytes, size);
        offer_kept(stream);
    } else {
        size_t consumed = offer(stream, bytes, size);
        buffer_add(&stream->kept, bytes + consumed, size - consumed);
    }
}

/* Even after a close, since what was written may be waiting for a handshake to end. */
static void pass_up(struct stream *stream, const uint8_t *bytes, size_t size)
{
    struct layers *layers = stream->layers;
    if (trp__layers_ended(layers))
        return;
    trp__layers_read(layers, bytes, size, &stream->kept);
    if (stream->closed || trp__layers_ended(layers) || trp__layers_have_output(layers))
        channel_mark_due(&stream->channel);
    if (!is_heard(stream))
        return;
    put_off_bulk(stream, size);
    if (!is_held_back(stream))
        offer_kept(stream);
}

static void take_input_for_layers(struct stream *stream, const uint8_t *bytes, size_t size)
{
    if (likely(!trp__layers_read_slowly(stream->layers))) {
        pass_up(stream, bytes, size);
        return;
    }
    buffer_add(&stream->raw, bytes, size);
    trp__channel_queue_slow_work(&stream->channel);
    channel_mark_due(&stream->channel);
}

static void make_due_offer(struct stream *stream)
{
    if (!stream->offer_due)
        return;
    stream->offer_due = false;
    if (!is_held_back(stream) && is_heard(stream))
        offer_kept(stream);
}

static void on_received(struct channel *channel, const uint8_t *bytes, ssize_t result)
{
    struct stream *stream = stream_of(channel);
    if (likely(result > 0)) {
        if (stream->layers)
            take_input_for_layers(stream, bytes, (size_t)result);
        else if (is_heard(stream))
            take_input(stream, bytes, (size_t)result);
    } else if (result == 0) {
        stream->peer_finished = true;
        channel_mark_due(channel);
    } else {
        fail(stream, (int)-result);
    }
}

static bool is_input_over(const struct stream *stream)
{
    return (stream->peer_finished && buffer_size(&stream->raw) == 0) ||
           (stream->layers && trp__layers_ended(stream->layers));
}

static void settle_input(struct stream *stream)
{
    /* An error does not wait for the turn, and must not overtake what came before it. */
    if (list_empty(&stream->channel.slow_work) || stream->error)
        make_due_offer(stream);
    bool has_ended = stream->error || (is_input_over(stream) && !is_held_back(stream));
    if (has_ended && !stream->closed && !stream->detaching) {
        stream->ended = true;
        stream->events->ended(stream->context, trp__stream_fault(stream) ? EPROTO : stream->error);
    }
}

/* Reading starts again only once the owner has got through what was kept, which bounds that. A
 * closed stream reads and discards: unread input would turn the close into a reset, and a reset can
 * destroy output that the peer has not read yet. */
static bool wants_input(const struct stream *stream)
{
    if (stream->error || stream->peer_finished || buffer_size(&stream->raw) > 0)
        return false;
    return stream->closed || !is_held_back(stream);
}

/* The rest of a long message is fetched here, within the budget for slow work. The back end would
 * bring one small buffer of it for each round of all the busy sockets. */
static void read_on(struct stream *stream)
{
    uint8_t bytes[READ_ON_BYTES];
    trp__channel_receive(&stream->channel, bytes, sizeof bytes);
}

static void take_turn(struct channel *channel)
{
    struct stream *stream = stream_of(channel);
    if (buffer_size(&stream->raw) > 0)
        pass_up(stream, buffer_bytes(&stream->raw), buffer_size(&stream->raw));
    trp__buffer_clear(&stream->raw);
    make_due_offer(stream);
    if (stream->bulky && stream->starved && !channel->reading && is_heard(stream) &&
        wants_input(stream))
        read_on(stream);
    channel_mark_due(channel);
}

/* Output */

/* Whether all has gone to the kernel: after a close, the layers' goodbyes too. */
static bool is_flushed(const struct stream *stream)
{
    const struct layers *layers = stream->layers;
    if (layers &&
        (trp__layers_have_output(layers) || (stream->closed && !trp__layers_said_goodbye(layers))))
        return false;
    return trp__stream_unsent(stream) == 0;
}

static void on_sent(struct channel *channel, ssize_t result)
{
    struct stream *stream = stream_of(channel);
    stream->sending = false;
    if (unlikely(result < 0)) {
        fail(stream, (int)-result);
        return;
    }
    trp__buffer_consume(&stream->outgoing, (size_t)result);
    if (!is_flushed(stream) || stream->closed || stream->detaching)
        channel_mark_due(channel);
}

static void refill_outgoing(struct stream *stream)
{
    struct layers *layers = stream->layers;
    if (likely(!layers)) {
        trp__buffer_move(&stream->outgoing, &stream->written);
        return;
    }
    bool had_ended = trp__layers_ended(layers);
    trp__layers_write(layers, &stream->written, stream->closed, &stream->outgoing);
    if (trp__layers_ended(layers) != had_ended)
        channel_mark_due(&stream->channel);
}

static void settle_output(struct stream *stream)
{
    struct buffer *outgoing = &stream->outgoing;
    if (unlikely(stream->error)) {
        trp__buffer_clear(&stream->written);
        if (!stream->sending)
            trp__buffer_clear(outgoing);
        return;
    }
    if (stream->sending)
        return;
    if (buffer_size(outgoing) == 0)
        refill_outgoing(stream);
    if (buffer_size(outgoing) == 0)
        return;
    stream->sending = true;
    stream->channel.io->backend->send(&stream->channel, buffer_bytes(outgoing),
                                      buffer_size(outgoing));
}

/* Life */

static void settle_close(struct stream *stream)
{
    bool flushed = is_flushed(stream);
    /* The second is for output that waits for a handshake. */
    bool is_over = flushed || (!stream->sending && list_empty(&stream->channel.due) &&
                               buffer_size(&stream->raw) == 0);
    if (stream->error || (is_over && stream->peer_finished)) {
        trp__channel_release(&stream->channel);
    } else if (flushed && !stream->shut_down) {
        stream->shut_down = true;
        shutdown(stream->channel.fd, SHUT_WR);
    }
}

static void settle_detach(struct stream *stream)
{
    struct channel *channel = &stream->channel;
    if (stream->sending || channel->requests > 0 || !list_empty(&channel->slow_work))
        return;
    channel->io->stream_count--;
    trp__channel_withdraw(channel);
    stream->events->detached(stream->context);
}

static void stream_settle(struct channel *channel)
{
    struct stream *stream = stream_of(channel);
    if (!is_heard(stream))
        trp__buffer_clear(&stream->kept);
    else
        settle_input(stream);
    trp__channel_want_input(channel, wants_input(stream));
    settle_output(stream);
    if (stream->closed)
        settle_close(stream);
    else if (unlikely(stream->detaching))
        settle_detach(stream);
}

/* The output that the peer's kernel has not acknowledged. */
static size_t count_undelivered_bytes(const struct stream *stream)
{
    int queued_bytes = 0;
    ioctl(stream->channel.fd, SIOCOUTQ, &queued_bytes);
    return trp__stream_unsent(stream) + (size_t)queued_bytes;
}

static void start_linger_period(struct stream *stream)
{
    stream->linger_periods++;
    if (stream->channel.io->extends_linger)
        stream->undelivered_bytes = count_undelivered_bytes(stream);
    trp__channel_start_timer(&stream->channel, LINGER_NS);
}

static void end_linger_period(struct channel *channel)
{
    struct stream *stream = stream_of(channel);
    size_t remaining_bytes = count_undelivered_bytes(stream);
    bool is_progressing = remaining_bytes > 0 && remaining_bytes < stream->undelivered_bytes;
    if (is_progressing && channel->io->extends_linger &&
        stream->linger_periods < MAX_LINGER_PERIODS)
        start_linger_period(stream);
    else
        trp__channel_release(channel);
}

static void stream_free(struct channel *channel)
{
    struct stream *stream = stream_of(channel);
    channel->io->stream_count--;
    close(channel->fd);
    trp__layers_free(stream->layers);
    trp__buffer_clear(&stream->raw);
    trp__buffer_clear(&stream->kept);
    trp__buffer_clear(&stream->outgoing);
    trp__buffer_clear(&stream->written);
    free(stream);
}

static const struct role stream_role = {
    .settle = stream_settle,
    .expired = end_linger_period,
    .free = stream_free,
    .received = on_received,
    .sent = on_sent,
    .work_slowly = take_turn,
};

void trp__stream_attach(struct stream *stream, struct io *io, const struct stream_events *events,
                        void *context)
{
    stream->events = events;
    stream->context = context;
    stream->detaching = stream->paused = stream->ended = false;
    stream->offer_due = buffer_size(&stream->kept) > 0;
    io->stream_count++;
    trp__channel_open(&stream->channel, io, &stream_role, stream->channel.fd);
}

void trp__stream_detach(struct stream *stream)
{
    stream->detaching = true;
    channel_mark_due(&stream->channel);
}

struct stream *trp__stream_open(struct io *io, int fd, const struct stream_events *events,
                                void *context)
{
    struct stream *stream = must(calloc(1, sizeof *stream));
    stream->channel.fd = fd;
    /* Writes are gathered here already, so Nagle's algorithm would only add delay. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* Or else the kernel holds megabytes for a peer that does not read, unseen by any limit. */
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){KERNEL_UNSENT_BYTES}, sizeof(int));
    trp__stream_attach(stream, io, events, context);
    return stream;
}

void trp__stream_add_layers(struct stream *stream, const struct layer_options *options)
{
    stream->layers = trp__layers_create(options);
}

const char *trp__stream_fault(const struct stream *stream)
{
    return stream->layers ? trp__layers_fault(stream->layers) : nullptr;
}

void trp__stream_peer(const struct stream *stream, char text[ADDRESS_TEXT_BYTES])
{
    const struct endpoint *named = stream->layers ? trp__layers_client(stream->layers) : nullptr;
    struct endpoint peer = {.size = sizeof peer.storage};
    text[0] = '\0';
    if (named || getpeername(stream->channel.fd, &peer.any, &peer.size) == 0)
        trp__endpoint_describe(named ?: &peer, text);
}

uint8_t *trp__stream_write(struct stream *stream, size_t size)
{
    assert(!stream->closed);
    channel_mark_due(&stream->channel);
    return buffer_append(&stream->written, size);
}

size_t trp__stream_unsent(const struct stream *stream)
{
    return buffer_size(&stream->outgoing) + buffer_size(&stream->written);
}

void trp__stream_pause(struct stream *stream)
{
    stream->paused = true;
    channel_mark_due(&stream->channel);
}

void trp__stream_resume(struct stream *stream)
{
    if (!stream->paused)
        return;
    stream->paused = false;
    schedule_offer(stream);
}

void trp__stream_close(struct stream *stream)
{
    assert(!stream->closed);
    stream->closed = true;
    start_linger_period(stream);
    channel_mark_due(&stream->channel);
}

void trp__stream_abort(struct stream *stream)
{
    assert(!stream->closed);
    stream->closed = true;
    fail(stream, ECONNABORTED);
}
