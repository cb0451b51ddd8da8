/* A connection's open calls, by the number that the server repeats in its answer.
 *
 * Numbers count up and a call sits in the slot that its low bits name, so finding one is a single
 * look. A number comes round again only after 2^32 others, so a late answer finds nothing. */
#pragma once

#include <troupe/client.h>

#include "scheduler/list.h"

struct call {
    struct link by_deadline;
    uint64_t deadline_ns;
    trp_connection *connection;
    const trp_message_type *reply_type; /* Null for a ping. */
    trp__function function;
    uint64_t tag;
    uint32_t number;
};

/* All zeroes is an empty table. */
struct call_table {
    struct call **slots;
    uint32_t capacity, count;
    uint32_t last_number;
};

/* A number that no open call has. It is never 0. */
uint32_t trp__calls_next_number(struct call_table *table);
/* Gives the call its number. */
void trp__calls_add(struct call_table *table, struct call *call);
/* Null if no open call has the number. */
struct call *trp__calls_find(const struct call_table *table, uint32_t number);
void trp__calls_remove(struct call_table *table, const struct call *call);
