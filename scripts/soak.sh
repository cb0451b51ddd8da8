#!/usr/bin/env bash
# soak.sh BUILD MINUTES: keeps the demo under logins, moves, reloads and dropped clients. It fails if
# a robot meets a fault, or if the node's memory grows. Run it from the top of the checkout.
set -euo pipefail
source scripts/node.sh

fail() {
    echo "soak: $*" >&2
    exit 1
}

troupe=$1/bin/troupe world=$1/examples/world
[[ $2 =~ ^[1-9][0-9]{0,3}$ ]] || fail "the minutes must be a whole number from 1 to 9999"
seconds=$(($2 * 60))
crowd=200
account='{"name": "soak", "password": "soak"}'

ctl() {
    "$troupe" ctl --data "$scratch/data" "$@"
}

call() {
    "$troupe" call --config "$world/world.yaml" "$node_address" "$@" >/dev/null
}

# launch_robots NAME OPTION...: sets $robots_pid once they play. They end when the node does.
launch_robots() {
    local log=$scratch/$1.log
    : >"$log"
    "$world/robots" "$node_address" --robots "$crowd" "${@:2}" &>"$log" &
    robots_pid=$!
    wait_for_log 'are playing' "$log" "$robots_pid" || fail "$(<"$log")"
}

# One crowd plays, now and then through a reload, and leaves. The next is killed in mid-play.
play_round() {
    launch_robots visitors --seconds 0.2
    ((round % 5)) || ctl reload >/dev/null
    wait "$robots_pid" || fail "$(<"$scratch/visitors.log")"

    launch_robots victims --seconds 60
    kill -KILL "$robots_pid" || fail "$(<"$scratch/victims.log")"
    wait "$robots_pid" 2>/dev/null || true

    call Login "$account" Collect '{"coins": 1}'
}

sample() {
    ctl top --json | jq --compact-output --argjson seconds "$SECONDS" '{$seconds, reloads,
        allocated_kib: (.allocated_bytes / 1024 | floor),
        resident_kib: (.resident_bytes / 1024 | floor)}' | tee --append "$scratch/samples"
}

# median FIELD QUARTER: of the samples in that quarter of the run, from 1 to 4.
median() {
    jq --slurp ".[length * ($2 - 1) / 4 | floor : length * $2 / 4 | floor] |
        map(.$1) | sort | .[length / 2 | floor]" "$scratch/samples"
}

# check_flat FIELD KIB_PER_RELOAD: the first quarter warms up, and the last may exceed the second by
# a tenth.
check_flat() {
    local early late limit
    early=$(median "$1" 2) late=$(median "$1" 4)
    limit=$((early * 11 / 10 + $2 * ($(median reloads 4) - $(median reloads 2))))
    echo "$1: $early in the second quarter and $late in the last; the limit is $limit"
    ((late <= limit)) || fail "the node's memory grows"
}

start_node "$troupe" "$world/world.yaml"
ctl log-level error >/dev/null # Mail for the dropped is lost, as it should be.
call Register "$account"
launch_robots residents --seconds "$seconds" --rate 100
residents_pid=$robots_pid
SECONDS=0
for ((round = 0; SECONDS < seconds; round++)); do
    play_round
    sleep 1 # So that a sample holds nothing of those who have left.
    ((round % 5)) || sample
done
wait "$residents_pid" || fail "$(<"$scratch/residents.log")"
stop_node TERM

echo "$((round * crowd)) robots came and left, and as many were dropped. None met a fault."
# Old code stays mapped, and the loader keeps its notes on it.
check_flat allocated_kib 4
check_flat resident_kib $(($(stat --format=%s "$world/libworld.so") / 1024))
