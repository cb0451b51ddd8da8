/* A second module, which works on the first one's types. */
#include "game.h"

static int answers; /* Starts again only if this module is replaced. */

static trp_status ask_side(Tally *self, const Game__AskSide *, Game__Answer *answer)
{
    answer->version = VERSION;
    answer->tally = self->count;
    answer->level = trp_settings(Game__Tuning)->level;
    answer->score = *trp_table(Scores)->best;
    answer->lamps = ++answers;
    return TRP_OK;
}
TRP_HANDLER(Tally, Game__AskSide, ask_side);

static trp_status note_greeting(Room *room, const Greeting *greeting)
{
    room->greeted_by = greeting->version;
    return TRP_OK;
}
TRP_ON(Room, Greeting, note_greeting);
