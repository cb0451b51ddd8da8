/* saves: each actor saves 1 KiB in a loop, and waits for it. The state counts the saves, so what
 * the store holds at the end must add up to those that were confirmed. The ids are the baseline's.
 */
#include "workloads/stage.h"

TRP_ACTOR(Saver, {
    Bench__Hoard state;
    trp_instance director;
    uint64_t until_ns;
});
TRP_SAVED(Saver, state);
TRP_STORED(Saver);

static trp_status add_saver(Stage *self, const Bench__AddSaver *request, Bench__Link *link)
{
    Saver *saver;
    TRP_TRY(trp_create(self, Saver, &saver, .id = request->id));
    Bench__Hoard__set_filler(&saver->state,
                             (ProtobufCBinaryData){SAVED_BYTES, trp_alloc(SAVED_BYTES)});
    *link = bench_link_to(trp_instance_of(saver));
    return trp_store_create(saver, nullptr);
}
TRP_HANDLER(Stage, Bench__AddSaver, add_saver);

static trp_status keep_saving(Saver *self)
{
    do {
        self->state.saves++;
        TRP_TRY(trp_store_save(self));
    } while (trp_now_ns() < self->until_ns);
    return trp_send_wait(self->director, &(Bench__Number){.value = self->state.saves});
}
TRP_ROUTINE(Saver, keep_saving);

static trp_status begin(Saver *self, const Bench__Start *start)
{
    self->director = trp_sender();
    self->until_ns = start->until_ns;
    trp_go(self, keep_saving);
    return TRP_OK;
}
TRP_HANDLER(Saver, Bench__Start, begin);

static trp_status script(Director *director, struct run *run)
{
    uint32_t count = run->shape->actors;
    trp_instance *savers = trp_alloc(count * sizeof *savers);
    for (uint32_t i = 0; i < count; i++) {
        Bench__Link link;
        TRP_TRY(trp_call(trp_scene_at(Stage, i % run->workers), &(Bench__AddSaver){.id = i + 1},
                         &link));
        savers[i] = bench_linked(&link);
    }

    uint64_t confirmed = 0, stored = 0;
    double start_s = bench_now_s();
    TRP_TRY(bench_race(director, run, savers, count, &confirmed));
    run->value = (double)confirmed / (director->last_s - start_s);
    for (trp_id id = 1; id <= count; id++) {
        Saver *copy;
        TRP_TRY(trp_store_read(director, Saver, &copy, id));
        stored += copy->state.saves;
    }
    return bench_check("saves in the store", stored, confirmed);
}

bool bench_saves(struct run *run)
{
    char *folder = bench_folder_make();
    bool done = bench_perform(run, script, (struct stage_options){.data = folder});
    bench_folder_remove(folder);
    return done;
}
