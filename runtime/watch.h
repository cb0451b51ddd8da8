/* A watch is a call with no deadline, whose reply the watched actor puts off for good. So it ends
 * as any call does whose target is gone, and needs no protocol of its own. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/entity.h"

/* As trp_watch, but the notice has this opcode. */
trp_watch_handle trp__watch_for(struct runtime *runtime, struct entity *watcher, trp__address to,
                                uint16_t notice);

/* As trp_watch_of, which finds none of those. */
trp_watch_handle trp__watch_find(const struct runtime *runtime, const struct entity *watcher,
                                 trp__address to, uint16_t notice);

/* If the call is a watch, its actor is now `to`. */
void trp__watch_redirect(struct runtime *runtime, uint64_t number, trp_instance to);

/* For a move of the watcher, which watches anew from its new place. `number` says which entity of
 * the tree it is. */
void trp__watches_stow(const struct entity *watcher, uint32_t number, Troupe__Commit *commit);
void trp__watch_unstow(struct runtime *runtime, struct entity *watcher,
                       const Troupe__MovedWatch *moved);
