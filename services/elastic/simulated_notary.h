/* The notary of a simulation, in place of etcd. Its calls take effect at once, and its snapshots
 * reach each node after a delay of their own. */
#pragma once

#include "runtime/simulation.h"
#include "services/elastic/notary.h"

/* It shares the records of `beside`, unless that is null. The caller ends it with its `close`. */
struct notary *trp__simulated_notary_open(struct simulation *simulation, struct notary *beside,
                                          uint32_t lease_ms);

/* While it is cut off, its calls fail and it hears nothing. After `lease_ms` of that its lease
 * lapses. A fifth later, or as soon afterwards as some other notary is not cut off, it is lost,
 * even if the notary has been closed meanwhile. */
void trp__simulated_notary_set_cut(struct notary *notary, bool cut);
