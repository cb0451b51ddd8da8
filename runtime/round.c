#include "runtime/round.h"

#include "runtime/wait.h"

static void ask(struct runtime *runtime, struct peer *peer)
{
    runtime->rounds.unanswered++;
    peer->owes_round = true;
    peer->mailed = false;
    trp__mail_control(runtime, (trp_instance){.place = runtime->place},
                      (trp_instance){.place = peer->place}, CONTROL_ROUND, 0);
}

static void begin(struct job *job)
{
    struct runtime *runtime = trp__runtime;
    struct rounds *rounds = container_of(job, struct rounds, begin);
    const struct post *post = &runtime->worker.post;
    list_splice(&rounds->present, &rounds->next);
    for (uint32_t i = 0; i < post->peer_count; i++)
        ask(runtime, &post->peers[i]);
    for (struct peer *peer = nullptr; (peer = trp__post_next_far(post, peer));)
        if (peer->mailed || rounds->next_reach == ROUND_WIDE)
            ask(runtime, peer);
    rounds->next_reach = ROUND_NARROW;
}

static void begin_if_due(struct runtime *runtime)
{
    struct rounds *rounds = &runtime->rounds;
    if (!rounds->unanswered && !list_empty(&rounds->next) && list_empty(&rounds->begin.link))
        worker_schedule(&runtime->worker, &rounds->begin);
}

void trp__rounds_init(struct rounds *rounds)
{
    list_init(&rounds->present);
    list_init(&rounds->next);
    job_init(&rounds->begin, begin);
}

void trp__round_await(struct runtime *runtime, struct job *job, enum round_reach reach)
{
    runtime->rounds.next_reach = MAX(runtime->rounds.next_reach, reach);
    list_append(&runtime->rounds.next, &job->link);
    begin_if_due(runtime);
}

trp_status trp__round_wait(struct runtime *runtime, enum round_reach reach)
{
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "other workers, to have read its mail";
    trp__round_await(runtime, &wait.job, reach);
    return trp__wait_suspend(runtime, &wait, NEVER);
}

void trp__round_answered(struct runtime *runtime, struct peer *peer, uint64_t group_mark)
{
    peer->owes_round = false;
    peer->group_mark = group_mark;
    if (--runtime->rounds.unanswered == 0)
        list_splice(&runtime->worker.jobs, &runtime->rounds.present);
    begin_if_due(runtime);
}
