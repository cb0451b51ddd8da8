/* One question, put to every worker by errand, with a deadline. */
#pragma once

#include "runtime/errand.h"
#include "runtime/handles.h"
#include "scheduler/json.h"
#include "services/admin/observer.h"

struct observed_worker {
    uint32_t overdue;   /* Under the lock. While it owes a late answer, it is asked nothing more. */
    json_t *figures;    /* Under the lock. Its latest for an overview, or null. */
    struct link traces; /* The worker's alone. */
};

struct observer {
    trp_node *node;
    pthread_mutex_t lock; /* Workers take it too, so it is never held for long. */
    pthread_cond_t answered;
    struct observed_worker workers[];
};

/* One worker's part of a survey. */
struct inquiry {
    struct observer *observer;
    struct runtime *runtime;
    json_t *question; /* The worker's own copy. */
    json_t *found;    /* A list to add to. */
    size_t omitted;

    /* For a look that takes several turns. */
    size_t cursor;              /* From 0. */
    struct handle_list pending; /* They may be gone by their turn. */
};

/* Runs on a worker, outside any task. Returns false to go on after the worker's other jobs. */
typedef bool survey_look(struct inquiry *inquiry);

/* Takes `question`, which may be null. Returns `found`, `omitted` and `silent`. */
json_t *trp__survey(struct observer *observer, survey_look *look, json_t *question);
