#!/usr/bin/env bash
# Alternates two builds of the demo while the robots play. They check messages and connections, and
# one more player checks its state and the greeting. Prints the pauses.
#
# Usage: reload_under_load.sh BUILD [RELOADS [ROBOTS [SECONDS]]]
source tests/cli/common.sh

reloads=${2:-10} robots=${3:-60} seconds=${4:-2}
files=("$world/libworld.so" "$build/tests/cli/next/libworld.so")
greetings=('Welcome to the world' 'Welcome back')

start_node "$troupe" "$world/world.yaml"
coproc "$build/tests/cli/onlooker" "$node_address"

# Sets $place, $population and $greeting.
look() {
    echo >&"${COPROC[1]}"
    read -r place population greeting <&"${COPROC[0]}" || fail "the onlooker is gone"
}

reload_and_look() {
    local next=$((++reloaded % 2))
    expect 0 "$troupe" ctl --data "$scratch/data" reload "${files[next]}" --json
    grep -oP '"pause_ns":\K\d+' <<<"$out" >>"$scratch/pauses"
    look
    [[ $greeting == "${greetings[next]}" ]] || fail "after reload $reloaded: $greeting"
    [[ $place == "$first_place" ]] || fail "the onlooker moved from $first_place to $place"
}

look
first_place=$place
reloaded=0
# Only reloads among robots count, so on a slow machine they play again.
while ((reloaded < reloads)); do
    "$world/robots" "$node_address" --robots "$robots" --seconds "$seconds" &
    robots_pid=$!
    while ((reloaded < reloads)) && kill -0 "$robots_pid" 2>/dev/null; do
        look
        # The onlooker's map is one of four, and this is half of its share of the robots.
        ((population <= robots / 8)) || reload_and_look
        sleep 0.01
    done
    wait "$robots_pid"
done
onlooker_input=${COPROC[1]}
exec {onlooker_input}>&-
stop_node TERM

sort -n "$scratch/pauses" | awk '{ ms[NR] = $1 / 1e6 } END {
    printf "%d reloads; the longest pause of each: median %.3f ms, maximum %.3f ms\n",
           NR, ms[int((NR + 1) / 2)], ms[NR] }'
