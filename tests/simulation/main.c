/* simulate COUNT [FIRST_SEED [NODES [elastic]]]: runs that many seeds, from a random one unless it
 * is given.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cluster.h"
#include "ledger.h"
#include "world.h"

static char advice[128];
static int advice_length;

static void name_the_seed(int number)
{
    (void)!write(STDERR_FILENO, advice, advice_length);
    signal(number, SIG_DFL);
    raise(number);
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], nullptr, 10) : 0;
    uint64_t first = argc > 2 ? strtoull(argv[2], nullptr, 10) : arc4random();
    unsigned nodes = argc > 3 ? strtoul(argv[3], nullptr, 10) : 1;
    bool is_elastic = nodes > 1 && argc > 4 && strcmp(argv[4], "elastic") == 0;
    if (!count || argc > 4 + is_elastic || nodes < 1 || nodes > MOST_NODES) {
        fputs("usage: simulate COUNT [FIRST_SEED [NODES [elastic]]]\n", stderr);
        return 2;
    }
    signal(SIGABRT, name_the_seed);
    signal(SIGSEGV, name_the_seed);
    fprintf(stderr, "from seed %" PRIu64 "\n", first);

    uint64_t messages = 0, moves = 0, renewals = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        advice_length =
            snprintf(advice, sizeof advice, "To replay: ./dev simulate 1 %" PRIu64 " %u%s\n", seed,
                     nodes, is_elastic ? " elastic" : "");
        world_run(seed, nodes, is_elastic);
        messages += ledger.messages;
        moves += ledger.arrivals;
        renewals += ledger.renewals;
        if (seed % 16 == 0) {
            uint64_t trace = ledger.trace;
            world_run(seed, nodes, is_elastic);
            CHECK_EQ(ledger.trace, trace);
        }
    }
    printf("%" PRIu64 " seeds passed, with %" PRIu64 " messages and %" PRIu64 " moves\n", count,
           messages, moves);
    CHECK(count < 16 || moves > count);
    CHECK(count < 16 || !is_elastic || renewals > 0);
    return 0;
}
