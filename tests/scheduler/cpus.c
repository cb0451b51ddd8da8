#include "scheduler/cpus.h"

#include <glob.h>
#include <sched.h>

#include "scheduler/base.h"
#include "support/scratch.h"

TestSuite(cpus, .init = scratch_enter, .fini = scratch_remove, .timeout = 120);

/* Four cores, whose two threads have neighbouring numbers. */
static struct cpus detect_on_eight_threads(void)
{
    struct cpus cpus;
    setenv("HWLOC_SYNTHETIC", "core:4 pu:2", 1);
    trp__cpus_detect_under(".", &cpus);
    cr_assert_eq(cpus.count, 8);
    return cpus;
}

static uint32_t usable_of_eight(void)
{
    struct cpus cpus = detect_on_eight_threads();
    trp__cpus_free(&cpus);
    return cpus.usable;
}

Test(cpus, one_thread_of_each_core_comes_first)
{
    struct cpus cpus = detect_on_eight_threads();
    const uint32_t expected[] = {0, 2, 4, 6, 1, 3, 5, 7};
    cr_assert_arr_eq(cpus.ids, expected, sizeof expected);
    cr_assert_eq(cpus.usable, 8);
    trp__cpus_free(&cpus);
}

Test(cpus, only_the_binding_of_the_process_is_used)
{
    int here = sched_getcpu();
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(here, &set);
    /* The test framework and the sanitizers have threads too. */
    glob_t threads;
    cr_assert_eq(glob("/proc/self/task/*", 0, nullptr, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        sched_setaffinity((pid_t)strtol(basename(threads.gl_pathv[i]), nullptr, 10), sizeof set,
                          &set);
    globfree(&threads);

    struct cpus cpus;
    trp__cpus_detect(&cpus);
    cr_assert_eq(cpus.count, 1);
    cr_assert_eq(cpus.usable, 1);
    cr_assert_eq(cpus.ids[0], (uint32_t)here);
    trp__cpus_free(&cpus);
}

Test(cpus, a_quota_limits_the_usable_processors)
{
    const struct {
        const char *cpu_max;
        uint32_t usable;
    } cases[] = {
        {"50000 100000\n", 1},   {"200000 100000\n", 2}, {"250000 100000\n", 2},
        {"6400000 100000\n", 8}, {"max 100000\n", 8},    {"", 8},
    };
    scratch_write("proc/self/cgroup", "0::/\n");
    for (size_t i = 0; i < count_of(cases); i++) {
        scratch_write("sys/fs/cgroup/cpu.max", cases[i].cpu_max);
        cr_assert_eq(usable_of_eight(), cases[i].usable, "%s", cases[i].cpu_max);
    }
}

Test(cpus, the_least_quota_among_the_ancestors_binds)
{
    scratch_write("proc/self/cgroup", "0::/games.slice/eu.slice/world.service\n");
    scratch_write("sys/fs/cgroup/other.slice/cpu.max", "100000 100000\n");
    scratch_write("sys/fs/cgroup/games.slice/cpu.max", "300000 100000\n");
    scratch_write("sys/fs/cgroup/games.slice/eu.slice/cpu.max", "max 100000\n");
    scratch_write("sys/fs/cgroup/games.slice/eu.slice/world.service/cpu.max", "500000 100000\n");
    cr_assert_eq(usable_of_eight(), 3);
    scratch_write("sys/fs/cgroup/games.slice/eu.slice/world.service/cpu.max", "200000 100000\n");
    cr_assert_eq(usable_of_eight(), 2);
}

Test(cpus, a_version_1_container_finds_its_quota_at_the_top)
{
    scratch_write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/1f3a\n0::/\n");
    scratch_write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    scratch_write("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    scratch_write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    scratch_write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    cr_assert_eq(usable_of_eight(), 2);
    scratch_write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    cr_assert_eq(usable_of_eight(), 8);
}
