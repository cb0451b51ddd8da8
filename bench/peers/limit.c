/* The workloads, on the yardstick. Each checks that the work done and the mail left add up. */
#include "peers/limit.h"

#include <stdlib.h>

#include "harness/machine.h"
#include "harness/shapes.h"

/* Stacks a power of two apart would compete for a few sets of the cache and the TLB. */
enum {
    STACK_BYTES = (68 << 10) + 192
};

/* From Boost.Context, which has no header for C. */
struct transfer {
    void *context;
    void *data;
};
struct transfer jump_fcontext(void *context, void *data);
void *make_fcontext(void *stack_top, size_t size, void (*entry)(struct transfer));

/* A token's value is the number of hops that it has made. */
static void on_token(struct actor *actor, const struct message *token)
{
    limit_done++;
    limit_send(actor->peer, actor->address, OP_TOKEN, token->value + 1);
}

static void start_relay(const struct run *run, uint32_t index, struct actor *actor)
{
    actor->peer = limit_address(run, shape_next(run->shape, index));
    if (shape_starts(run->shape, index))
        limit_send(actor->address, actor->address, OP_TOKEN, 0);
}

static bool run_relay(struct run *run)
{
    struct audit audit = limit_run(run, start_relay);
    return bench_expect("tokens", audit.unread[OP_TOKEN], run->shape->in_flight) &&
           bench_expect("hops", audit.unread_values[OP_TOKEN], audit.done);
}

/* Senders take from their totals what the receiver adds to its own. */
static void on_item(struct actor *receiver, const struct message *item)
{
    limit_done++;
    receiver->total += item->value;
    if (item->value == FANIN_BURST)
        limit_send(item->from, receiver->address, OP_ACK, 0);
}

static void on_ack(struct actor *sender, const struct message *)
{
    sender->total -= FANIN_BURST_SUM;
    for (uint64_t value = 1; value <= FANIN_BURST; value++)
        limit_send(sender->peer, sender->address, OP_ITEM, value);
}

static void start_fanin(const struct run *run, uint32_t index, struct actor *actor)
{
    actor->peer = limit_address(run, FANIN_RECEIVER);
    if (index != FANIN_RECEIVER)
        limit_send(actor->address, actor->peer, OP_ACK, 0);
}

static bool run_fanin(struct run *run)
{
    struct audit audit = limit_run(run, start_fanin);
    return bench_expect("sum of unread items", audit.unread_values[OP_ITEM], -audit.actor_totals);
}

/* Every call has the same timeout, so a list in order of arrival is a whole timer queue. */
static thread_local struct link deadlines;

static void deadline_arm(struct link *deadline)
{
    *deadline = (struct link){deadlines.previous, &deadlines};
    deadlines.previous->next = deadline;
    deadlines.previous = deadline;
}

static void deadline_cancel(const struct link *deadline)
{
    deadline->previous->next = deadline->next;
    deadline->next->previous = deadline->previous;
}

static void on_request(struct actor *server, const struct message *request)
{
    limit_send(request->from, server->address, OP_REPLY, request->value + 1);
}

static void on_reply(struct actor *caller, const struct message *reply)
{
    caller->coroutine = jump_fcontext(caller->coroutine, (void *)reply).context;
}

/* Each reply is the next request, so a caller's total is the number of calls that it has made. */
static void call_forever(struct transfer worker)
{
    struct actor *caller = worker.data;
    for (;;) {
        deadline_arm(&caller->deadline);
        limit_send(caller->peer, caller->address, OP_REQUEST, caller->total);
        worker = jump_fcontext(worker.context, nullptr);
        deadline_cancel(&caller->deadline);
        caller->total = ((const struct message *)worker.data)->value;
        limit_done++;
    }
}

static char *stacks;

static void start_rpc(const struct run *run, uint32_t index, struct actor *actor)
{
    if (!shape_starts(run->shape, index))
        return;
    if (!deadlines.next)
        deadlines = (struct link){&deadlines, &deadlines};
    actor->peer = limit_address(run, shape_next(run->shape, index));

    char *top = stacks + ((size_t)index / 2 + 1) * STACK_BYTES;
    actor->coroutine = jump_fcontext(make_fcontext(top, STACK_BYTES, call_forever), actor).context;
}

static bool run_rpc(struct run *run)
{
    stacks = bench_allocate(run->shape->in_flight, STACK_BYTES);
    struct audit audit = limit_run(run, start_rpc);
    free(stacks);
    return bench_expect("calls in flight", audit.unread[OP_REQUEST] + audit.unread[OP_REPLY],
                        run->shape->in_flight) &&
           bench_expect("sum of last replies", audit.actor_totals, audit.done);
}

limit_handler *const limit_handlers[OP_COUNT] = {
    [OP_TOKEN] = on_token,     [OP_ITEM] = on_item,   [OP_ACK] = on_ack,
    [OP_REQUEST] = on_request, [OP_REPLY] = on_reply,
};

int main(int argc, char **argv)
{
    static const struct contestant limit = {
        .runtime = "limit",
        .workloads =
            {
                [WORKLOAD_PINGPONG] = run_relay,
                [WORKLOAD_PAIRS] = run_relay,
                [WORKLOAD_RING] = run_relay,
                [WORKLOAD_FANIN] = run_fanin,
                [WORKLOAD_RPC] = run_rpc,
            },
    };
    return bench_contest(&limit, argc, argv);
}
