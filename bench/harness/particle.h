/* The state and the function of the `update` workload, the same for Troupe and the plain loop. */
#pragma once

#include <stdint.h>

/* Whole numbers, so that the position tells exactly how often it was updated. */
struct particle {
    uint32_t x, y;
    uint32_t speed_x, speed_y;
};

static inline struct particle particle_make(uint32_t ordinal)
{
    return (struct particle){.speed_x = 1 + ordinal % 7, .speed_y = 1 + ordinal % 5};
}

static inline void particle_step(struct particle *particle)
{
    particle->x += particle->speed_x;
    particle->y += particle->speed_y;
}

static inline bool particle_took(const struct particle *particle, uint64_t steps)
{
    return particle->x == (uint32_t)(steps * particle->speed_x) &&
           particle->y == (uint32_t)(steps * particle->speed_y);
}
