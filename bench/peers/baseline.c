#include "peers/baseline.h"

int main(int argc, char **argv)
{
    static const struct contestant baseline = {
        .runtime = "baseline",
        .workloads =
            {
                [WORKLOAD_UPDATE] = baseline_loop,
                [WORKLOAD_EVENTS] = baseline_calls,
                [WORKLOAD_TCP1] = baseline_echo,
                [WORKLOAD_TCP32] = baseline_echo,
                [WORKLOAD_SAVES] = baseline_rows,
                [WORKLOAD_CACHELINE] = baseline_cacheline,
            },
    };
    return bench_contest(&baseline, argc, argv);
}
