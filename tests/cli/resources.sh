#!/usr/bin/env bash
# A node and its robots make use of the processors and descriptors that they are given.
source tests/cli/common.sh

# cpus_of STATUS_FILE...: the processors that each may run on, a list a line.
cpus_of() {
    grep -hoP '^Cpus_allowed_list:\s*\K.*' "$@"
}

worker_cpus() {
    local workers
    mapfile -t workers < <(grep -lP '^Name:\ttroupe-\d+$' "/proc/$node_pid"/task/*/status)
    cpus_of "${workers[@]}"
}

# Each side needs more descriptors than the soft limit gives.
ulimit -Sn 64
start_node "$troupe" "$world/world.yaml"
"$world/robots" "$node_address" --robots 100 --seconds 0.1

# There are fewer workers than processors only under a CPU quota, and then none is pinned.
all=$(cpus_of /proc/$$/status)
cpus=$(worker_cpus)
if (($(wc -l <<<"$cpus") == $(nproc))); then
    (($(sort -u <<<"$cpus" | grep -cxP '\d+') == $(nproc))) || fail "workers share cores: $cpus"
else
    [[ $(sort -u <<<"$cpus") == "$all" ]] || fail "workers are pinned under a quota: $cpus"
fi
stop_node TERM

last=${all##*[-,]}
taskset --cpu-list --pid "$last" $$
start_node "$troupe" "$world/world.yaml"
[[ $(worker_cpus) == "$last" ]] || fail "wanted one worker, on processor $last: $(worker_cpus)"
stop_node TERM
