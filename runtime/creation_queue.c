#include "runtime/creation_queue.h"

#include <string.h>

#include "runtime/wait.h"

/* A call of the start handler that takes this long may itself depend on a deferred message, as
 * when it activates a stored actor in its own scene. */
constexpr uint64_t CALL_TIMEOUT_NS = 2 * NS_PER_SECOND;
constexpr uint64_t CHECK_PERIOD_NS = 100 * NS_PER_MS;

static void check_for_deadlock(struct timer *timer)
{
    struct worker *worker = &runtime_here()->worker;
    struct creation_queue *queue = container_of(timer, struct creation_queue, deadlock_timer);
    const struct wait *wait = queue->task->wait;
    if (wait && wait->edge_count && worker->now_ns - wait->started_ns >= CALL_TIMEOUT_NS)
        trp__creation_queue_close(queue, TRP_OK);
    else
        timer_after(&worker->timers, timer, CHECK_PERIOD_NS);
}

void trp__creation_queue_open(struct creation_queue *queue, struct scene *scene)
{
    *queue = (struct creation_queue){.scene = scene, .task = runtime_here()->task};
    timer_init(&queue->deadlock_timer, check_for_deadlock);
    scene->creation_queue = queue;
}

bool trp__creation_queue_defer(struct creation_queue *queue, const struct envelope *envelope,
                               const void *body)
{
    struct runtime *runtime = runtime_here();
    const struct entity *sender = envelope->from.place == runtime->place
                                      ? slots_find(&runtime->slots, envelope->from.handle)
                                      : nullptr;
    if (sender && sender->store->scene == queue->scene)
        return false;
    if (queue->messages.bytes >= runtime->backlog_bytes) {
        trp__mail_undeliverable(runtime, envelope, TRP_OVERLOADED,
                                "its scene is starting, and has reached limits.backlog_bytes");
        return true;
    }
    memcpy(trp__letters_append(&queue->messages, envelope), body, envelope->size);
    if (!timer_armed(&queue->deadlock_timer))
        timer_after(&runtime->worker.timers, &queue->deadlock_timer, CHECK_PERIOD_NS);
    return true;
}

void trp__creation_queue_close(struct creation_queue *queue, trp_status start_status)
{
    struct runtime *runtime = runtime_here();
    queue->scene->creation_queue = nullptr;
    timer_cancel(&queue->deadlock_timer);
    while (queue->messages.first) {
        struct letter *message = trp__letters_pop(&queue->messages);
        if (start_status == TRP_OK)
            trp__mail_forward(runtime, &message->envelope, message->body);
        else
            trp__mail_undeliverable(runtime, &message->envelope, TRP_UNREACHABLE,
                                    "its scene failed to start");
        free(message);
    }
}
