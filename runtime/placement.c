#include "runtime/placement.h"

constexpr uint64_t SAMPLE_NS = 100 * NS_PER_MS;

/* Coarse, so that a burst of new scenes is spread and does not all go to one worker. */
enum {
    BUSY_GRADES = 4
};

struct worker_load {
    uint64_t idle_ns;
    uint64_t busy_grade;
    int64_t scenes;
};

static void sample(struct placement *placement, const struct host *host)
{
    uint64_t now_ns = trp_now_ns(), elapsed_ns = now_ns - placement->sampled_ns;
    bool is_first = !placement->loads;
    if (is_first)
        placement->loads = must(calloc(host->options.workers, sizeof *placement->loads));
    else if (elapsed_ns < SAMPLE_NS)
        return;
    for (uint32_t i = 0; i < host->options.workers; i++) {
        struct worker_load *load = &placement->loads[i];
        uint64_t idle_ns =
            MAX(trp__worker_idle_ns(&host->runtimes[i]->worker, now_ns), load->idle_ns);
        uint64_t busy_ns = elapsed_ns - MIN(idle_ns - load->idle_ns, elapsed_ns);
        load->busy_grade = is_first ? 0 : busy_ns * BUSY_GRADES / (elapsed_ns + 1);
        load->idle_ns = idle_ns;
    }
    placement->sampled_ns = now_ns;
}

uint32_t trp__placement_choose(struct placement *placement, const struct host *host)
{
    sample(placement, host);
    const struct worker_load *best = placement->loads;
    for (const struct worker_load *load = best; load < placement->loads + host->options.workers;
         load++)
        if (load->busy_grade != best->busy_grade ? load->busy_grade < best->busy_grade
                                                 : load->scenes < best->scenes)
            best = load;
    return (uint32_t)(best - placement->loads);
}

void trp__placement_count(struct placement *placement, const struct host *host, uint32_t worker,
                          int scenes)
{
    sample(placement, host);
    placement->loads[worker].scenes += scenes;
}
