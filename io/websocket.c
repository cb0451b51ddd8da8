/* WebSocket, as a server, on wslay's frame functions. One binary message is one of our frames
 * without its length, so this layer adds the length on the way up and drops it on the way down.
 *
 * A fault goes up as a length that no frame may have. The owner then answers and closes exactly as
 * it does over TCP, and the close carries WebSocket's own code for the fault. */
#include <assert.h>
#include <endian.h>
#include <unistr.h>
#include <wslay/wslay.h>

#include "io/frame.h"
#include "io/upgrade.h"

struct websocket {
    struct layer layer;
    const struct websocket_options *options;
    /* It takes over 4 KiB, so there is one only while a frame is being read or written. */
    wslay_frame_context_ptr framer;

    const uint8_t *input; /* Only during a read. */
    size_t input_size;
    uint64_t fed_bytes;     /* Given to the framer since the end of its last frame. */
    uint64_t payload_bytes; /* Of the frame being read, so far. */
    struct buffer message;  /* Its fragments so far; before that, the HTTP request. */
    struct buffer control;  /* The payload of a control frame, so far. */
    bool in_message;
    uint16_t close_code;
};

static struct websocket *websocket_of(struct layer *layer)
{
    return container_of(layer, struct websocket, layer);
}

/* The framer */

static ssize_t feed(uint8_t *bytes, size_t room, int, void *context)
{
    struct websocket *socket = context;
    size_t size = MIN(room, socket->input_size);
    if (size == 0)
        return -1;
    memcpy(bytes, socket->input, size);
    socket->input += size;
    socket->input_size -= size;
    socket->fed_bytes += size;
    return (ssize_t)size;
}

static ssize_t drain(const uint8_t *bytes, size_t size, int, void *context)
{
    buffer_add(&((struct websocket *)context)->layer.output, bytes, size);
    return (ssize_t)size;
}

static wslay_frame_context_ptr framer_of(struct websocket *socket)
{
    static const struct wslay_frame_callbacks callbacks = {drain, feed, nullptr};
    if (!socket->framer)
        wslay_frame_context_init(&socket->framer, &callbacks, socket);
    return must(socket->framer);
}

static void rest_framer(struct websocket *socket)
{
    if (socket->framer && socket->fed_bytes == 0) {
        wslay_frame_context_free(socket->framer);
        socket->framer = nullptr;
    }
}

/* Of a client's frame. wslay admits only the shortest spelling of a length. */
static uint64_t wire_size(uint64_t payload_bytes)
{
    enum {
        FLAGS_AND_MASK_BYTES = 6,
        MAX_INLINE_LENGTH = 125
    };
    size_t length_bytes = payload_bytes <= MAX_INLINE_LENGTH ? 0
                          : payload_bytes <= UINT16_MAX      ? sizeof(uint16_t)
                                                             : sizeof(uint64_t);
    return FLAGS_AND_MASK_BYTES + length_bytes + payload_bytes;
}

/* Writing */

static void send_frame(struct websocket *socket, uint8_t opcode, const void *payload, size_t size)
{
    struct wslay_frame_iocb frame = {
        .fin = 1, .opcode = opcode, .payload_length = size, .data = payload, .data_length = size};
    ssize_t sent = wslay_frame_send(framer_of(socket), &frame);
    assert(sent == (ssize_t)size);
    (void)sent;
}

static void websocket_write(struct layer *layer, struct buffer *from)
{
    struct websocket *socket = websocket_of(layer);
    const uint8_t *frame = buffer_bytes(from), *end = frame + buffer_size(from);
    for (; frame < end; frame += frame_size(frame))
        send_frame(socket, WSLAY_BINARY_FRAME, frame + FRAME_LENGTH_BYTES,
                   frame_size(frame) - FRAME_LENGTH_BYTES);
    trp__buffer_clear(from);
    rest_framer(socket);
}

static void websocket_say_goodbye(struct layer *layer)
{
    struct websocket *socket = websocket_of(layer);
    send_frame(socket, WSLAY_CONNECTION_CLOSE, &(uint16_t){htobe16(socket->close_code)},
               sizeof(uint16_t));
    rest_framer(socket);
}

/* Reading */

static void carry_length(struct buffer *carried, size_t length)
{
    buffer_add(carried, &(uint32_t){htole32((uint32_t)length)}, FRAME_LENGTH_BYTES);
}

static void reject(struct websocket *socket, uint16_t close_code, struct buffer *carried)
{
    carry_length(carried, close_code == WSLAY_CODE_MESSAGE_TOO_BIG ? UINT32_MAX : 0);
    socket->close_code = close_code;
    socket->layer.state = LAYER_FINISHED;
}

/* Returns the code to close with, or 0 for a frame that may come now. */
static uint16_t judge(const struct websocket *socket, const struct wslay_frame_iocb *frame)
{
    if (frame->rsv || !frame->mask)
        return WSLAY_CODE_PROTOCOL_ERROR;
    if (wslay_is_ctrl_frame(frame->opcode))
        return frame->opcode <= WSLAY_PONG ? 0 : WSLAY_CODE_PROTOCOL_ERROR;
    if (frame->opcode == WSLAY_TEXT_FRAME)
        return WSLAY_CODE_UNSUPPORTED_DATA;
    if (frame->opcode != (socket->in_message ? WSLAY_CONTINUATION_FRAME : WSLAY_BINARY_FRAME))
        return WSLAY_CODE_PROTOCOL_ERROR;
    if (frame->payload_length > socket->options->max_message_bytes - buffer_size(&socket->message))
        return WSLAY_CODE_MESSAGE_TOO_BIG;
    return 0;
}

/* Empty, or a code that may be sent and a reason in UTF-8. */
static bool is_close_payload(const struct buffer *payload)
{
    size_t size = buffer_size(payload);
    if (size < sizeof(uint16_t))
        return size == 0;
    const uint8_t *bytes = buffer_bytes(payload);
    int code = bytes[0] << 8 | bytes[1];
    bool assigned = (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
                    (code >= 3000 && code <= 4999);
    return assigned && !u8_check(bytes + sizeof(uint16_t), size - sizeof(uint16_t));
}

static void end_control(struct websocket *socket, uint8_t opcode, struct buffer *carried)
{
    struct buffer *payload = &socket->control;
    if (opcode == WSLAY_PING)
        send_frame(socket, WSLAY_PONG, buffer_size(payload) ? buffer_bytes(payload) : nullptr,
                   buffer_size(payload));
    else if (opcode == WSLAY_CONNECTION_CLOSE && is_close_payload(payload))
        socket->layer.state = LAYER_FINISHED;
    else if (opcode == WSLAY_CONNECTION_CLOSE)
        reject(socket, WSLAY_CODE_PROTOCOL_ERROR, carried);
    trp__buffer_clear(payload);
}

static void take_piece(struct websocket *socket, const struct wslay_frame_iocb *piece,
                       struct buffer *carried)
{
    uint16_t fault = socket->payload_bytes == 0 ? judge(socket, piece) : 0;
    if (fault) {
        reject(socket, fault, carried);
        return;
    }
    socket->payload_bytes += piece->data_length;
    bool ends_frame = socket->payload_bytes == piece->payload_length;
    if (ends_frame) {
        socket->fed_bytes -= wire_size(piece->payload_length);
        socket->payload_bytes = 0;
    }

    if (wslay_is_ctrl_frame(piece->opcode)) {
        buffer_add(&socket->control, piece->data, piece->data_length);
        if (ends_frame)
            end_control(socket, piece->opcode, carried);
    } else if (ends_frame && piece->fin) {
        carry_length(carried, buffer_size(&socket->message) + piece->data_length);
        trp__buffer_move(carried, &socket->message);
        buffer_add(carried, piece->data, piece->data_length);
        socket->in_message = false;
    } else {
        buffer_add(&socket->message, piece->data, piece->data_length);
        socket->in_message = true;
    }
}

static void read_frames(struct websocket *socket, const uint8_t *bytes, size_t size,
                        struct buffer *carried)
{
    socket->input = bytes;
    socket->input_size = size;
    while (socket->layer.state == LAYER_OPEN && (socket->input_size > 0 || socket->fed_bytes > 0)) {
        struct wslay_frame_iocb piece = {};
        ssize_t result = wslay_frame_recv(framer_of(socket), &piece);
        if (result >= 0)
            take_piece(socket, &piece, carried);
        else if (result != WSLAY_ERR_WANT_READ)
            reject(socket, WSLAY_CODE_PROTOCOL_ERROR, carried);
        else if (socket->input_size == 0)
            break;
    }
    rest_framer(socket);
}

static void websocket_read(struct layer *layer, const uint8_t *bytes, size_t size,
                           struct buffer *carried)
{
    struct websocket *socket = websocket_of(layer);
    if (likely(layer->state == LAYER_OPEN)) {
        read_frames(socket, bytes, size, carried);
        return;
    }
    buffer_add(&socket->message, bytes, size);
    trp__upgrade_read(layer, &socket->message, size, socket->options->origins);
    if (layer->state == LAYER_OPEN && buffer_size(&socket->message) > 0) {
        struct buffer early = {};
        trp__buffer_move(&early, &socket->message);
        read_frames(socket, buffer_bytes(&early), buffer_size(&early), carried);
        trp__buffer_clear(&early);
    }
}

static void websocket_free(struct layer *layer)
{
    struct websocket *socket = websocket_of(layer);
    if (socket->framer)
        wslay_frame_context_free(socket->framer);
    trp__buffer_clear(&socket->message);
    trp__buffer_clear(&socket->control);
    free(socket);
}

struct layer *trp__websocket_layer(const struct websocket_options *options)
{
    static const struct layer_kind kind = {
        .read = websocket_read,
        .write = websocket_write,
        .say_goodbye = websocket_say_goodbye,
        .free = websocket_free,
    };
    struct websocket *socket = must(calloc(1, sizeof *socket));
    socket->layer.kind = &kind;
    socket->options = options;
    socket->close_code = WSLAY_CODE_NORMAL_CLOSURE;
    return &socket->layer;
}
