#!/usr/bin/env bash
# `troupe ctl drain` without etcd: on a lone node, and on one of a fixed cluster.
source tests/cli/common.sh

# have_all FOLDER...: a player is three entities, with its body and its binding.
have_all() {
    local folder entities=0
    for folder; do
        entities=$((entities + $(on_maps "$folder" 'map(.entities - 2) | add')))
    done
    ((entities == 3 * 40))
}

start_node "$troupe" "$world/world.yaml" --set workers=2
start_robots 20
expect 1 "$troupe" ctl --data "$scratch/data" drain
[[ $err == *'no other node is in contact'* ]] || fail "$err"
stop_robots
stop_node TERM

# The shards of a fixed cluster cannot move, so b has none.
rm -r "$scratch/data"
start_cluster "$troupe" "$world/world-cluster.yaml" --set workers=2 \
    --set cluster.timeout_ms=60000 --set location.nodes=a
"$world/robots" "$node_address" --robots 40 --seconds 300 --stroll &
strollers=$!
wait_until have_all "$scratch/data" "$scratch/peer"
has_players "$scratch/peer" || fail "no player has entered on b"
expect 0 "$troupe" ctl --data "$scratch/peer" drain
! has_players "$scratch/peer" || fail "players are left on b"
expect 0 "$troupe" ctl --data "$scratch/peer" stop
wait "$peer_pid"
peer_pid=
wait_for_log 'lost contact with node b'
have_all "$scratch/data" || fail "players were lost with b"
kill "$strollers" || fail "a robot was disconnected"
stop_node TERM
