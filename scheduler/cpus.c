#include "scheduler/cpus.h"

#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "scheduler/base.h"

#define NO_QUOTA UINT32_MAX

/* Reads the numbers that start a control file. One that is missing, "max" or -1 stays below 1. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX], line[64];
    numbers[0] = numbers[1] = 0;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *rest = fgets(line, sizeof line, file);
    for (int i = 0; rest && i < 2; i++)
        numbers[i] = strtoll(rest, &rest, 10);
    fclose(file);
}

/* Rounds down, because a busy worker on a fraction of a processor is stopped for the rest of each
 * period, and all of its actors with it. */
static uint32_t whole_processors(long long quota, long long period)
{
    if (quota <= 0 || period <= 0)
        return NO_QUOTA;
    return (uint32_t)MIN(MAX(quota / period, 1), NO_QUOTA);
}

static uint32_t quota_v1(const char *folder)
{
    long long quota[2], period[2];
    read_numbers(folder, "cpu.cfs_quota_us", quota);
    read_numbers(folder, "cpu.cfs_period_us", period);
    return whole_processors(quota[0], period[0]);
}

static uint32_t quota_v2(const char *folder)
{
    long long quota_and_period[2];
    read_numbers(folder, "cpu.max", quota_and_period);
    return whole_processors(quota_and_period[0], quota_and_period[1]);
}

/* Every ancestor's quota binds too. The walk also serves a container that is told the host's path
 * for its group but has only that group mounted, at the top. */
static uint32_t least_quota(const char *root, const char *mount, const char *group,
                            uint32_t (*quota_of)(const char *folder))
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", root, mount, group);
    char *top = folder + strnlen(folder, strlen(root) + strlen(mount));
    uint32_t least = NO_QUOTA;
    for (char *end = strchr(top, '\0'); end; end = strrchr(top, '/')) {
        *end = '\0';
        uint32_t quota = quota_of(folder);
        least = MIN(least, quota);
    }
    return least;
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* `line` is "NUMBER:CONTROLLERS:GROUP". Version 2 names no controllers. */
static uint32_t hierarchy_quota(const char *root, char *line)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    if (!group)
        return NO_QUOTA;
    if (!*controllers)
        return least_quota(root, "/sys/fs/cgroup", group, quota_v2);
    if (lists_cpu(controllers))
        return least_quota(root, "/sys/fs/cgroup/cpu", group, quota_v1);
    return NO_QUOTA;
}

static uint32_t process_quota(const char *root)
{
    char path[PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    FILE *hierarchies = fopen(path, "re");
    if (!hierarchies)
        return NO_QUOTA;
    uint32_t least = NO_QUOTA;
    while (fgets(line, sizeof line, hierarchies)) {
        uint32_t quota = hierarchy_quota(root, line);
        least = MIN(least, quota);
    }
    fclose(hierarchies);
    return least;
}

/* hwloc honours a cgroup's CPU set by itself, but not the mask that `taskset` gives. */
static hwloc_topology_t load_allowed_topology(void)
{
    hwloc_topology_t topology;
    hwloc_bitmap_t binding = must(hwloc_bitmap_alloc());
    if (hwloc_topology_init(&topology) != 0 ||
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
        hwloc_topology_load(topology) != 0 ||
        hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) != 0 ||
        hwloc_topology_restrict(topology, binding, 0) != 0)
        trp__panic("cannot tell which processors this process may use");
    hwloc_bitmap_free(binding);
    return topology;
}

void trp__cpus_detect_under(const char *root, struct cpus *cpus)
{
    hwloc_topology_t topology = load_allowed_topology();
    uint32_t count = (uint32_t)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
    uint32_t quota = process_quota(root);
    *cpus =
        (struct cpus){.usable = MIN(count, quota), .ids = must(calloc(count, sizeof(uint32_t)))};

    int core_depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (unsigned rank = 0; rank < count && cpus->count < count; rank++) {
        hwloc_obj_t core = nullptr;
        while ((core = hwloc_get_next_obj_by_depth(topology, core_depth, core))) {
            hwloc_obj_t thread =
                hwloc_get_obj_inside_cpuset_by_type(topology, core->cpuset, HWLOC_OBJ_PU, rank);
            if (thread)
                cpus->ids[cpus->count++] = thread->os_index;
        }
    }
    hwloc_topology_destroy(topology);
}

void trp__cpus_detect(struct cpus *cpus)
{
    trp__cpus_detect_under("", cpus);
}

void trp__cpus_free(struct cpus *cpus)
{
    free(cpus->ids);
}
