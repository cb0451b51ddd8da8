/* The module that is reloaded, in several versions, and with several faults. */
#include <stdlib.h>

#include "game.h"

static trp_status load_scores(Scores *scores, trp_loading *loading)
{
    FILE *file;
    TRP_TRY(trp_loading_open(loading, "scores", &file));
    scores->best = malloc(sizeof *scores->best);
    *scores->best = fgetc(file) - '0';
    fclose(file);
    return *scores->best < 0 ? trp_loading_fail(loading, "no score") : TRP_OK;
}

static void release_scores(Scores *scores)
{
    free(scores->best);
}
TRP_TABLE_SOURCE(Scores, load_scores, release_scores);

static trp_status ask(Room *self, const Game__Ask *, Game__Answer *answer)
{
#ifdef UNRESOLVED
    extern void nowhere_defined(void);
    nowhere_defined();
#endif
    answer->version = VERSION;
    answer->tally = ++trp_get(self, Tally)->count;
    answer->level = trp_settings(Game__Tuning)->level;
    answer->lamps = trp_scene_settings(self, Game__Decor)->lamps;
    answer->score = *trp_table(Scores)->best;
    trp_publish(self, Greeting, .version = VERSION);
    return TRP_OK;
}
TRP_HANDLER(Room, Game__Ask, ask);

static trp_status beat(Room *self)
{
    trp_status status;
    do
        self->beaten_by = VERSION;
    while ((status = trp_sleep_ms(5)) == TRP_OK);
    trp_log(TRP_INFO, "the beat of version %d was %s", VERSION, trp_status_text(status));
    return status;
}
TRP_ROUTINE(Room, beat);

static trp_status start(Room *self)
{
    self->beating = trp_go(self, beat);
    return trp_add(self, Tally, nullptr);
}
TRP_SCENE_START(Room, start);

static trp_status restart(Room *self)
{
    self->loads++;
    self->loaded_by = VERSION;
    trp_cancel(self->beating);
    self->beating = trp_go(self, beat);
    return TRP_OK;
}
TRP_LOAD(Room, restart);

static trp_status tick(Room *self)
{
    self->ticked_by = VERSION;
    return TRP_OK;
}
TRP_UPDATE(Room, tick);

static trp_status ring(Room *)
{
    trp_log(TRP_INFO, "rung by version %d", VERSION);
    return TRP_OK;
}
TRP_ROUTINE(Room, ring);

#if VERSION == 1

static trp_status chime(Room *)
{
    trp_log(TRP_INFO, "sounded by version %d", VERSION);
    return TRP_OK;
}
TRP_ROUTINE(Room, chime);

/* Its timers fall due at once, but queue behind it. */
static trp_status hold(Room *self, const Game__Hold *, Game__Answer *answer)
{
    trp_timer_start(self, ring, .after_ms = 1);
    trp_timer_start(self, chime, .after_ms = 1);
    trp_log(TRP_INFO, "holding");
    while (!trp_settings(Game__Tuning)->released)
        TRP_TRY(trp_sleep_ms(1));
    answer->version = VERSION;
    return TRP_OK;
}
TRP_HANDLER(Room, Game__Hold, hold);

static trp_status accept_outdated(Room *, const Game__Outdated *)
{
    return TRP_OK;
}
TRP_HANDLER(Room, Game__Outdated, accept_outdated);

/* Never returns, and no Load cancels it. */
static trp_status linger(Room *, const Game__Spare *)
{
    for (;;) {
        trp_log(TRP_INFO, "lingering at level %d", trp_settings(Game__Tuning)->level);
        TRP_TRY(trp_sleep_ms(5));
    }
}
TRP_HANDLER(Room, Game__Spare, linger);

#elif VERSION == 2

static trp_status count_update(Tally *self)
{
    trp_parent(self, Room)->updates++;
    return TRP_OK;
}
TRP_UPDATE(Tally, count_update);

static trp_status freshen(Room *self, const Game__Fresh *)
{
    self->freshened++;
    return TRP_OK;
}
TRP_HANDLER(Room, Game__Fresh, freshen);

/* Most of these go to workers that have not switched yet. */
static trp_status freshen_all(Room *)
{
    for (uint32_t i = 0; i < trp_scene_count(Room); i++)
        TRP_TRY(trp_send(trp_scene_at(Room, i), &(Game__Fresh){}));
    return TRP_OK;
}
TRP_LOAD(Room, freshen_all);

/* One with a victim disposes that and itself, and leaves a new one. */
static trp_status count_load(Pebble *self)
{
    Room *room = trp_parent(self, Room);
    room->pebble_loads++;
    if (!self->victim)
        return TRP_OK;
    trp_dispose(self->victim);
    trp_dispose(self);
    return trp_create(room, Pebble, nullptr);
}
TRP_LOAD(Pebble, count_load);

#elif defined(GUARDED)

static trp_status turn_away(Tally *, trp_mail *)
{
    return TRP_DENIED;
}
TRP_MAILBOX(Room, Tally, turn_away);

#elif defined(SAVED)

TRP_SAVED(Pebble, decor);

#endif
