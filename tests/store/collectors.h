/* Registered players of the fleet's demo, who collect coins and change maps without pause. When
 * their sessions fail they log in again, at any gate. The test fails as soon as one of them is
 * shown fewer coins than it has had confirmed, or is told that its account does not exist. */
#pragma once

#include <stdint.h>

#include "routes.h"
#include "support/node.h"

void collectors_open(void);
void collectors_close(void);

/* They act only during these. */
void collectors_poll(void);
void collectors_run_for(unsigned duration_ms);
#define COLLECT_UNTIL(condition) AWAIT_WITH(collectors_poll(), condition, #condition)

/* Until each has had a coin confirmed that it asked for after this began. */
void collectors_await_progress(void);

/* Until one of them is on a map of this node. It stays there until collectors_avoid(NOBODY). */
void collectors_settle_on(int node);

/* They keep their sessions at this node's gate, but log in elsewhere as if they had none, and only
 * coins confirmed elsewhere count as progress. NOBODY ends that. */
void collectors_avoid(int node);

/* Each tries once to log in at this node's gate, besides the session that it may have. Returns how
 * many got in, when all have their answers. */
unsigned collectors_barge_in(int node);

int64_t collectors_coins(void);

uint64_t collectors_now_ms(void);
