/* rpc: each caller calls its own server in a loop. Each answer is the next question, so a caller's
 * last answer must be the number of calls that its server counted. */
#include "workloads/stage.h"

enum {
    CALLS_PER_CLOCK_READ = 32
};

TRP_ACTOR(Server, { uint64_t served; });
BENCH_ACTOR_REPORTS(Server, served);

static trp_status serve(Server *self, const Bench__Question *question, Bench__Answer *answer)
{
    self->served++;
    answer->value = question->value + 1;
    return TRP_OK;
}
TRP_HANDLER(Server, Bench__Question, serve);

TRP_ACTOR(Caller, { trp_instance server; });

static trp_status keep_calling(Caller *self, const Bench__Start *start)
{
    Bench__Question question = {};
    do {
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++) {
            Bench__Answer answer;
            TRP_TRY(trp_call(self->server, &question, &answer, .timeout_ms = RPC_DEADLINE_MS));
            question.value = answer.value;
        }
    } while (trp_now_ns() < start->until_ns);
    return trp_send_wait(trp_sender(), &(Bench__Number){.value = question.value});
}
TRP_HANDLER(Caller, Bench__Start, keep_calling);

static trp_status link_caller(Caller *self, const Bench__Link *link)
{
    self->server = bench_linked(link);
    return TRP_OK;
}
TRP_HANDLER(Caller, Bench__Link, link_caller);

static trp_status cast_pair(const struct run *run, uint32_t pair, trp_instance *caller,
                            trp_instance *server)
{
    uint32_t caller_index = shape_starts(run->shape, 2 * pair) ? 2 * pair : 2 * pair + 1;
    uint32_t server_index = shape_next(run->shape, caller_index);
    TRP_TRY(trp_call(BENCH_NEW(run, Server, server_index), &(Bench__Report){}, nullptr,
                     .replier = server));
    Bench__Link link = bench_link_to(*server);
    return trp_call(BENCH_NEW(run, Caller, caller_index), &link, nullptr, .replier = caller);
}

static trp_status script(Director *director, struct run *run)
{
    uint32_t pairs = run->shape->in_flight;
    trp_instance *callers = trp_alloc(pairs * sizeof *callers);
    trp_instance *servers = trp_alloc(pairs * sizeof *servers);
    for (uint32_t i = 0; i < pairs; i++)
        TRP_TRY(cast_pair(run, i, &callers[i], &servers[i]));

    uint64_t calls = 0;
    double start_s = bench_now_s();
    TRP_TRY(bench_race(director, run, callers, pairs, &calls));
    run->value = (double)calls / (director->last_s - start_s);
    return bench_audit("calls served", servers, pairs, calls);
}

bool bench_rpc(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
