/* The `troupe bench` command. docs/benchmarks.md describes the workloads. */
#pragma once

/* `argv[0]` is "bench". Returns the exit status: 1 if a run failed its check, 2 for bad usage.
 * It may fork, so call it before starting any thread. */
int bench_main(int argc, char **argv);
