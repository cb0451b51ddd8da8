/* A sweep times one thing at sizes far apart, to show where its cost stops being proportional. */
#pragma once

#include "workloads/stage.h"

/* Each is a script for the director. A quick one is run again and again, so it ends what it makes.
 */
typedef trp_status sweep_script(Director *director, uint32_t size);

sweep_script sweep_actors, sweep_ids, sweep_skewed, sweep_scenes, sweep_bytes, sweep_text,
    sweep_items;
sweep_script sweep_children, sweep_timers, sweep_groups, sweep_locks, sweep_watches, sweep_trees;
sweep_script sweep_rooms, sweep_calls, sweep_callers, sweep_members;
sweep_script sweep_latency, sweep_idle;

/* About how long a row is meant to take. */
double sweep_seconds(void);

/* Starts the stopwatch. */
void sweep_begin(void);
/* Reports the nanoseconds for each of `count` pieces of work, and starts the stopwatch again. */
void sweep_lap(const char *name, uint64_t count);
/* Reports any other figure. */
void sweep_note(const char *name, double value);

/* The stage for the actor of this index. They are dealt out in turn. */
static inline trp_instance sweep_stage(uint32_t index)
{
    return trp_scene_for(Stage, index);
}
