/* A scene's ticks: Start, Update and LateUpdate over its queues. */
#pragma once

#include "runtime/system.h"

void trp__tick_init(struct scene *scene);
/* Lets the scene tick. It does so only while it has entities to run systems on. */
void trp__tick_begin(struct runtime *runtime, struct scene *scene);

/* Has the job run after the next tick. */
void trp__tick_await(struct runtime *runtime, struct scene *scene, struct job *job);

void trp__tick_add_store(struct store *store);
/* After a reload, which may have changed its systems. */
void trp__tick_review_store(struct runtime *runtime, struct store *store);
void trp__tick_enqueue(struct runtime *runtime, struct entity *entity);
void trp__tick_dequeue(struct entity *entity);
