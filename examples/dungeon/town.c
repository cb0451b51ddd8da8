/* The town and its heroes. */
#include "dungeon.h"

enum {
    DEEPEST = 3
};

TRP_SCENE(Town, { uint32_t depth, gold; });

/* Heroes */

TRP_ACTOR(Hero, {
    Dungeon__Weapon weapon;
    uint32_t skill;
});

static trp_group party_of(const void *entity)
{
    return (trp_group){trp_id_of(trp_scene_of(entity, Town))};
}

static trp_status join_party(Hero *self)
{
    return trp_group_join(self, party_of(self));
}
TRP_AWAKE(Hero, join_party);

static trp_status strike_back(Hero *self, const Dungeon__Breath *)
{
    Dungeon__Strike strike = {.weapon = self->weapon, .skill = self->skill};
    trp_status status = trp_call(trp_sender(), &strike, nullptr);
    return status == TRP_NOT_FOUND ? TRP_OK : status; /* The fight may be over by now. */
}
TRP_HANDLER(Hero, Dungeon__Breath, strike_back);

static trp_status learn(Hero *self, const Dungeon__Lesson *lesson)
{
    self->skill += lesson->skill;
    trp_log(TRP_INFO, "a hero's skill rises to %u", self->skill);
    return TRP_OK;
}
TRP_HANDLER(Hero, Dungeon__Lesson, learn);

/* A shield is a mailbox. It keeps one breath from its hero, and is used up. */

TRP_COMPONENT(Shield, {});

static trp_status block(Shield *self, trp_mail *mail)
{
    if (!trp_mail_as(mail, Dungeon__Breath))
        return trp_mail_pass(mail);
    trp_log(TRP_INFO, "a shield takes the fire, and melts");
    trp_dispose(self);
    return TRP_OK;
}
TRP_MAILBOX(Town, Shield, block);

/* Expeditions */

static trp_status explore(Town *self)
{
    trp_instance dungeon;
    Dungeon__Populate plan = {.depth = ++self->depth, .party = party_of(self).key};
    TRP_TRY(trp_scene_create(Dungeon, &dungeon, .name = trp_format("dungeon %u", self->depth),
                             .parent = trp_instance_of(self), TRP_START_WITH(&plan)));
    trp_watch(self, dungeon);

    Dungeon__Treasure treasure;
    trp_status status = trp_call(dungeon, &(Dungeon__Loot){}, &treasure);
    if (status == TRP_OK)
        self->gold += treasure.gold;
    trp_scene_dispose(dungeon);
    return status;
}
TRP_ROUTINE(Town, explore);

static trp_status come_home(Town *self, const trp_ended *)
{
    trp_log(TRP_INFO, "dungeon %u has closed, and the town has %u gold", self->depth, self->gold);
    if (self->depth < DEEPEST)
        trp_go(self, explore);
    return TRP_OK;
}
TRP_ENDED(Town, come_home);

static trp_status recruit(Town *self)
{
    Hero *knight, *archer;
    TRP_TRY(trp_create(self, Hero, &knight));
    knight->weapon = DUNGEON__WEAPON__SWORD;
    TRP_TRY(trp_add(knight, Shield, nullptr));
    TRP_TRY(trp_create(self, Hero, &archer));
    archer->weapon = DUNGEON__WEAPON__BOW;
    trp_go(self, explore);
    return TRP_OK;
}
TRP_SCENE_START(Town, recruit);
