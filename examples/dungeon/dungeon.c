/* A dungeon and its monsters. */
#include "dungeon.h"

enum {
    HEALTH_PER_LEVEL = 20,
    GOLD_PER_LEVEL = 50,
};

TRP_COMPONENT(Monster, { uint32_t level, health; });
TRP_VALUE(Spawn, { uint32_t level; });
TRP_VALUE(Slain, { uint32_t level; });

/* Monsters */

static trp_status spawn(Monster *self, const Spawn *arguments)
{
    self->level = arguments->level;
    self->health = arguments->level * HEALTH_PER_LEVEL;
    trp_scene_of(self, Dungeon)->monsters++;
    return TRP_OK;
}
TRP_AWAKE_WITH(Monster, Spawn, spawn);

static trp_status breathe_fire(Monster *self)
{
    return trp_group_send(trp_scene_of(self, Dungeon)->party, &(Dungeon__Breath){});
}
TRP_UPDATE(Monster, breathe_fire);

static trp_status die_if_spent(Monster *self)
{
    if (self->health == 0) {
        trp_publish(self, Slain, .level = self->level);
        trp_dispose(self);
    }
    return TRP_OK;
}
TRP_CHANGE(Monster, die_if_spent);

/* What follows from a monster's death. The monster knows of neither. */

static trp_status teach_party(Dungeon *scene, const Slain *slain)
{
    trp_log(TRP_INFO, "a monster of level %u falls in %s", slain->level,
            trp_scene_info_of(scene)->name);
    return trp_group_send(scene->party, &(Dungeon__Lesson){.skill = slain->level});
}
TRP_ON(Dungeon, Slain, teach_party);

static trp_status drop_gold(Dungeon *scene, const Slain *slain)
{
    scene->gold += slain->level * GOLD_PER_LEVEL;
    if (--scene->monsters > 0 || !scene->looter.key)
        return TRP_OK;
    return trp_reply(scene->looter, &(Dungeon__Treasure){.gold = scene->gold});
}
TRP_ON(Dungeon, Slain, drop_gold);

/* Weapons. Another module could add one. */

TRP_QUERY(Damage, uint32_t, { uint32_t skill; });

static trp_status slash(void *, const Damage *blow, uint32_t *points)
{
    *points = 5 + blow->skill;
    return TRP_OK;
}
TRP_INVOKED(Damage, DUNGEON__WEAPON__SWORD, slash);

static trp_status shoot(void *, const Damage *blow, uint32_t *points)
{
    *points = 1 + 2 * blow->skill;
    return TRP_OK;
}
TRP_INVOKED(Damage, DUNGEON__WEAPON__BOW, shoot);

/* The dungeon's mail */

static trp_status populate(Dungeon *self, const Dungeon__Populate *request)
{
    self->party = (trp_group){request->party};
    for (uint32_t level = 1; level <= request->depth; level++)
        TRP_TRY(trp_create(self, Monster, nullptr, TRP_WITH(Spawn, .level = level)));
    return TRP_OK;
}
TRP_HANDLER(Dungeon, Dungeon__Populate, populate);

static trp_status take_strike(Dungeon *self, const Dungeon__Strike *strike)
{
    TRP_EACH_CHILD(self, Monster, monster) {
        uint32_t points;
        TRP_TRY(trp_invoke(monster, Damage, strike->weapon, &points, .skill = strike->skill));
        monster->health -= points < monster->health ? points : monster->health;
        trp_changed(monster);
        break;
    }
    return TRP_OK;
}
TRP_HANDLER(Dungeon, Dungeon__Strike, take_strike);

/* Waiting here would keep out the strikes that end the wait, so the reply is put off. */
static trp_status loot(Dungeon *self, const Dungeon__Loot *, Dungeon__Treasure *treasure)
{
    if (self->looter.key)
        return TRP_ALREADY_EXISTS;
    if (self->monsters > 0)
        self->looter = trp_reply_later();
    treasure->gold = self->gold;
    return TRP_OK;
}
TRP_HANDLER(Dungeon, Dungeon__Loot, loot);
