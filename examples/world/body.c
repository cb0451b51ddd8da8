/* Walking, and who gets to see it. */
#include <math.h>

#include "world.h"

constexpr float UNITS_PER_SECOND = 64;

static Body **cell_under(const Body *body)
{
    return &trp_scene_of(body, Map)
                ->cells[(int)body->place.y / CELL_SIZE][(int)body->place.x / CELL_SIZE];
}

static void enter_cell(Body *body)
{
    body->cell = cell_under(body);
    body->previous = nullptr;
    body->next = *body->cell;
    if (body->next)
        body->next->previous = body;
    *body->cell = body;
}

static void leave_cell(Body *body)
{
    *(body->previous ? &body->previous->next : body->cell) = body->next;
    if (body->next)
        body->next->previous = body->previous;
}

static trp_status join_map(Body *self)
{
    enter_cell(self);
    trp_scene_of(self, Map)->population++;
    return TRP_OK;
}
TRP_DESERIALIZE(Body, join_map);

static trp_status appear(Body *self)
{
    self->place.x = self->place.goal_x = (float)(trp_random() % MAP_SIZE);
    self->place.y = self->place.goal_y = (float)(trp_random() % MAP_SIZE);
    return join_map(self);
}
TRP_AWAKE(Body, appear);

static bool on_map(float coordinate)
{
    return coordinate >= 0 && coordinate <= MAP_SIZE; /* False for NaN too. */
}

static trp_status set_goal(Body *self, const World__Move *move)
{
    if (!on_map(move->x) || !on_map(move->y))
        return TRP_INVALID_ARGUMENT;
    self->place.goal_x = move->x;
    self->place.goal_y = move->y;
    return TRP_OK;
}
TRP_HANDLER(Body, World__Move, set_goal);

static trp_status walk(Body *self)
{
    float dx = self->place.goal_x - self->place.x, dy = self->place.goal_y - self->place.y;
    self->walked = dx != 0 || dy != 0;
    if (!self->walked)
        return TRP_OK;

    float share = UNITS_PER_SECOND * (float)trp_tick_seconds() / hypotf(dx, dy);
    self->place.x = share < 1 ? self->place.x + dx * share : self->place.goal_x;
    self->place.y = share < 1 ? self->place.y + dy * share : self->place.goal_y;
    if (cell_under(self) != self->cell) {
        leave_cell(self);
        enter_cell(self);
    }
    return TRP_OK;
}
TRP_UPDATE(Body, walk);

static trp_status show_walk(Body *self)
{
    if (!self->walked)
        return TRP_OK;
    World__Moved moved = {
        .player = trp_id_of(trp_parent(self, Player)), .x = self->place.x, .y = self->place.y};
    trp_status failure = TRP_OK;
    for (const Body *viewer = *self->cell; viewer; viewer = viewer->next) {
        trp_status pushed = trp_push(viewer, &moved);
        /* A player that is just entering has no session yet. */
        if (pushed != TRP_OK && pushed != TRP_NOT_FOUND)
            failure = pushed;
    }
    return failure;
}
TRP_LATE_UPDATE(Body, show_walk);

static trp_status vanish(Body *self)
{
    leave_cell(self);
    trp_scene_of(self, Map)->population--;
    return TRP_OK;
}
TRP_DESTROY(Body, vanish);
