#include "services/admin/survey.h"

#include "services/admin/trace.h"
#include "services/node/node.h"

enum {
    DEADLINE_SECONDS = 1,
    SHARE_OF_PAUSE = 8, /* A turn may go on for an eighth of the time since the last. */
};

/* The asker frees it, unless it has given up: then the worker does. */
struct part {
    struct errand errand;
    struct job turn;
    survey_look *look;
    struct inquiry inquiry;
    uint64_t paused_ns;
    bool done, abandoned; /* Under the observer's lock. */
};

struct observer *trp__observer_create(trp_node *node)
{
    uint32_t workers = node->plan.config.workers;
    struct observer *observer =
        must(calloc(1, sizeof *observer + workers * sizeof(struct observed_worker)));
    observer->node = node;
    pthread_mutex_init(&observer->lock, nullptr);
    pthread_cond_init(&observer->answered, nullptr);
    for (uint32_t i = 0; i < workers; i++)
        list_init(&observer->workers[i].traces);
    return observer;
}

void trp__observer_free(struct observer *observer)
{
    for (uint32_t i = 0; i < observer->node->plan.config.workers; i++) {
        json_decref(observer->workers[i].figures);
        trp__traces_free(&observer->workers[i].traces);
    }
    pthread_cond_destroy(&observer->answered);
    pthread_mutex_destroy(&observer->lock);
    free(observer);
}

static void free_part(struct part *part)
{
    json_decref(part->inquiry.question);
    json_decref(part->inquiry.found);
    free(part->inquiry.pending.handles);
    free(part);
}

/* On the worker */

/* Among slow handlers, turns of a fixed length would be too few to meet the deadline. */
static bool look_for_a_while(struct part *part)
{
    const struct clock *clock = part->inquiry.runtime->host->clock;
    uint64_t now_ns = clock->now_ns(clock);
    uint64_t until_ns = now_ns + (now_ns - MIN(now_ns, part->paused_ns)) / SHARE_OF_PAUSE;
    do {
        if (part->look(&part->inquiry))
            return true;
        part->paused_ns = clock->now_ns(clock);
    } while (part->paused_ns < until_ns);
    return false;
}

static void take_turn(struct job *turn)
{
    struct part *part = container_of(turn, struct part, turn);
    struct observer *observer = part->inquiry.observer;
    struct worker *worker = &part->inquiry.runtime->worker;
    if (!look_for_a_while(part) && !part->inquiry.runtime->closed) {
        worker_schedule(worker, turn);
        return;
    }
    pthread_mutex_lock(&observer->lock);
    bool abandoned = part->abandoned;
    part->done = true;
    observer->workers[worker->index].overdue -= abandoned;
    pthread_cond_broadcast(&observer->answered);
    pthread_mutex_unlock(&observer->lock);
    if (abandoned)
        free_part(part);
}

static void arrive(struct runtime *runtime, struct errand *errand)
{
    struct part *part = container_of(errand, struct part, errand);
    part->inquiry.runtime = runtime;
    job_init(&part->turn, take_turn);
    take_turn(&part->turn);
}

/* On the asker's thread */

static struct part *ask(struct observer *observer, uint32_t worker, survey_look *look,
                        const json_t *question)
{
    pthread_mutex_lock(&observer->lock);
    bool is_overdue = observer->workers[worker].overdue;
    pthread_mutex_unlock(&observer->lock);
    if (is_overdue)
        return nullptr;
    struct part *part = must(malloc(sizeof *part));
    *part = (struct part){
        .errand.arrive = arrive,
        .look = look,
        .paused_ns = NEVER,
        .inquiry = {observer, .question = json_deep_copy(question), .found = json_array()},
    };
    struct host *host = observer->node->host;
    trp__errand_send(host, host->first_place + worker, &part->errand);
    return part;
}

/* Returns whether the part is done, and so still the asker's. */
static bool await(struct observer *observer, uint32_t worker, struct part *part,
                  const struct timespec *deadline)
{
    pthread_mutex_lock(&observer->lock);
    while (!part->done && pthread_cond_clockwait(&observer->answered, &observer->lock,
                                                 CLOCK_MONOTONIC, deadline) == 0)
        continue;
    bool done = part->done;
    part->abandoned = !done;
    observer->workers[worker].overdue += !done;
    pthread_mutex_unlock(&observer->lock);
    return done;
}

json_t *trp__survey(struct observer *observer, survey_look *look, json_t *question)
{
    uint32_t workers = observer->node->plan.config.workers;
    struct part **parts = must(calloc(workers, sizeof *parts));
    for (uint32_t i = 0; i < workers; i++)
        parts[i] = ask(observer, i, look, question);
    json_decref(question);

    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += DEADLINE_SECONDS;
    json_t *found = json_array(), *silent = json_array();
    size_t omitted = 0;
    for (uint32_t i = 0; i < workers; i++) {
        if (!parts[i] || !await(observer, i, parts[i], &deadline)) {
            json_array_append_new(silent, trp__observe_pulse(observer->node, i));
            continue;
        }
        json_array_extend(found, parts[i]->inquiry.found);
        omitted += parts[i]->inquiry.omitted;
        free_part(parts[i]);
    }
    free(parts);
    return json_pack("{so sI so}", "found", found, "omitted", (json_int_t)omitted, "silent",
                     silent);
}
