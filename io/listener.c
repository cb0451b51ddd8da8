/* A listening socket. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/channel.h"

/* Out of descriptors or memory, accepting fails at once, so retrying at once would spin. New
 * connections wait in the kernel's backlog meanwhile. */
constexpr uint64_t BACK_OFF_NS = 50 * NS_PER_MS;

struct listener {
    struct channel channel;
    void (*accepted)(void *context, int fd);
    void (*failed)(void *context, int error);
    void *context;
};

static struct listener *listener_of(struct channel *channel)
{
    return container_of(channel, struct listener, channel);
}

static void start_accepting(struct channel *channel)
{
    trp__channel_want_input(channel, true);
}

static void on_accepted(struct channel *channel, int result)
{
    struct listener *listener = listener_of(channel);
    if (channel->released) {
        if (result >= 0)
            close(result);
    } else if (result >= 0) {
        listener->accepted(listener->context, result);
    } else if (result != -ECONNABORTED) {
        trp__channel_want_input(channel, false);
        trp__channel_start_timer(channel, BACK_OFF_NS);
        if (listener->failed)
            listener->failed(listener->context, -result);
    }
}

static void listener_free(struct channel *channel)
{
    free(listener_of(channel));
}

static const struct role listener_role = {
    .settle = start_accepting,
    .expired = start_accepting,
    .free = listener_free,
    .accepted = on_accepted,
};

struct listener *trp__listener_open(struct io *io, int fd, void (*accepted)(void *context, int fd),
                                    void *context)
{
    struct listener *listener = must(calloc(1, sizeof *listener));
    listener->accepted = accepted;
    listener->context = context;
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    trp__channel_open(&listener->channel, io, &listener_role, fd);
    return listener;
}

void trp__listener_on_failure(struct listener *listener, void (*failed)(void *context, int error))
{
    listener->failed = failed;
}

void trp__listener_close(struct listener *listener)
{
    trp__channel_release(&listener->channel);
}
