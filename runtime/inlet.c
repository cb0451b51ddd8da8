#include "runtime/inlet.h"

#include "runtime/errand.h"
#include "runtime/mail.h"

enum {
    LETTERS_PER_TURN = 32,
    /* The open lane may fill one share of a window. So a jam holds no more than that, and it takes
     * this many stuck actors to close the inlet. */
    WINDOW_SHARES = 16,
};

/* Letters for the worker to send. They count as backlogged, so that a drain waits for them. */
struct lane {
    struct job turn;
    struct letters letters;
};

struct jam {
    struct lane lane;
    uint64_t key;
};

struct inlet {
    struct errand errand; /* On its way whenever `arrived` has letters. */
    struct lane open;     /* The worker's alone. */
    size_t limit_bytes;

    pthread_mutex_t lock; /* Over the rest. Never held for long. */
    struct letters arrived;
    size_t arrived_count;
    size_t open_bytes; /* Of `arrived` and `open`. */
    size_t jammed_bytes;
    struct table jams; /* Only the worker changes it, and so reads it without the lock. */
};

/* If an id equals a handle, the two only share a jam. */
static uint64_t key_of(const struct envelope *envelope)
{
    return envelope->flags & MAIL_BY_ID ? envelope->id : envelope->to.handle;
}

/* On the worker */

/* Frees the first letter, unless there is no room for it yet. */
static bool send_first(struct runtime *runtime, struct letters *letters)
{
    const struct envelope *envelope = &letters->first->envelope;
    const trp_message_type *known = registry_message(runtime->registry, envelope->opcode);
    if (known && known->layout == envelope->call) {
        trp__room room = trp__mail_post(runtime, envelope, MAY_BE_REFUSED);
        if (!room.body)
            return false;
        memcpy(room.body, letters->first->body, envelope->size);
    } else {
        trp__mail_undeliverable(runtime, envelope, TRP_BAD_MESSAGE,
                                "its thread was built with another schema than the node");
    }
    free(trp__letters_pop(letters));
    runtime->backlogged--;
    return true;
}

static void retry_jam(struct job *turn)
{
    struct runtime *runtime = trp__runtime;
    struct inlet *inlet = runtime->inlet;
    struct jam *jam = container_of(turn, struct jam, lane.turn);
    struct letters *letters = &jam->lane.letters;
    size_t bytes_before = letters->bytes;
    bool has_room = true;
    for (int i = 0; i < LETTERS_PER_TURN && letters->first && has_room; i++)
        has_room = send_first(runtime, letters);

    pthread_mutex_lock(&inlet->lock);
    inlet->jammed_bytes -= bytes_before - letters->bytes;
    if (!letters->first)
        table_drop(&inlet->jams, jam->key);
    pthread_mutex_unlock(&inlet->lock);
    if (letters->first)
        list_append(has_room ? &runtime->worker.jobs : &runtime->room_waiters, &turn->link);
    else
        free(jam);
}

/* Moves the first letter of the open lane to its address's jam, or to a new one if that is null. */
static void divert_first(struct runtime *runtime, struct inlet *inlet, struct jam *jam)
{
    struct letter *letter = trp__letters_pop(&inlet->open.letters);
    size_t size = letter_size(&letter->envelope);
    pthread_mutex_lock(&inlet->lock);
    if (!jam) {
        jam = must(malloc(sizeof *jam));
        *jam = (struct jam){.lane.turn.run = retry_jam, .key = key_of(&letter->envelope)};
        list_append(&runtime->room_waiters, &jam->lane.turn.link);
        table_put(&inlet->jams, jam->key, jam);
    }
    inlet->jammed_bytes += size;
    pthread_mutex_unlock(&inlet->lock);
    letter->next = nullptr;
    trp__letters_splice(&jam->lane.letters, &(struct letters){letter, letter, size});
}

static void send_on(struct job *turn)
{
    struct runtime *runtime = trp__runtime;
    struct inlet *inlet = runtime->inlet;
    struct letters *letters = &inlet->open.letters;
    size_t bytes_before = letters->bytes;
    for (int i = 0; i < LETTERS_PER_TURN && letters->first; i++) {
        struct jam *jam = table_get(&inlet->jams, key_of(&letters->first->envelope));
        if (jam || !send_first(runtime, letters))
            divert_first(runtime, inlet, jam);
    }
    pthread_mutex_lock(&inlet->lock);
    inlet->open_bytes -= bytes_before - letters->bytes;
    pthread_mutex_unlock(&inlet->lock);
    if (letters->first)
        worker_schedule(&runtime->worker, turn);
}

static void collect(struct runtime *runtime, struct errand *errand)
{
    struct inlet *inlet = container_of(errand, struct inlet, errand);
    pthread_mutex_lock(&inlet->lock);
    trp__letters_splice(&inlet->open.letters, &inlet->arrived);
    runtime->backlogged += inlet->arrived_count;
    inlet->arrived_count = 0;
    pthread_mutex_unlock(&inlet->lock);
    worker_schedule(&runtime->worker, &inlet->open.turn);
}

struct inlet *trp__inlet_create(struct runtime *runtime)
{
    struct inlet *inlet = must(malloc(sizeof *inlet));
    *inlet = (struct inlet){
        .errand.arrive = collect,
        .limit_bytes = runtime->worker.post.window_bytes,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    job_init(&inlet->open.turn, send_on);
    return inlet;
}

void trp__inlet_free(struct inlet *inlet)
{
    trp__table_free(&inlet->jams);
    free(inlet);
}

/* On any other thread */

static bool has_room_for(const struct inlet *inlet, const struct envelope *envelope)
{
    return inlet->open_bytes < inlet->limit_bytes / WINDOW_SHARES &&
           inlet->jammed_bytes < inlet->limit_bytes && !table_get(&inlet->jams, key_of(envelope));
}

trp_status trp__inlet_send(struct host *host, trp__address to, const trp_message_type *type,
                           const void *message)
{
    uint64_t index = to.id ? XXH3_64bits(&to.id, sizeof to.id) % host->options.workers
                           : to.instance.place - host->first_place;
    if (index >= host->options.workers || !(to.id || to.instance.handle))
        return TRP_NOT_FOUND;
    trp_instance from = {.place = host->first_place + index};
    struct envelope envelope = mail_addressed(from, to, type->opcode, type->measure(message));
    if (envelope.size > TRP_MAX_MESSAGE_BYTES)
        return TRP_TOO_LARGE;
    envelope.call = type->layout; /* Only the worker can look at the registry, to check it. */
    struct letters one = {};
    type->flatten(message, trp__letters_append(&one, &envelope));

    struct inlet *inlet = host->runtimes[index]->inlet;
    pthread_mutex_lock(&inlet->lock);
    bool accepted = has_room_for(inlet, &envelope), is_first = !inlet->arrived.first;
    if (accepted) {
        inlet->open_bytes += one.bytes;
        inlet->arrived_count++;
        trp__letters_splice(&inlet->arrived, &one);
    }
    pthread_mutex_unlock(&inlet->lock);
    free(one.first);
    if (accepted && is_first)
        trp__errand_send(host, from.place, &inlet->errand);
    return accepted ? TRP_OK : TRP_OVERLOADED;
}
