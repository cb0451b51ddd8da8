#!/usr/bin/env bash
# Nodes of an elastic cluster are drained and restarted, and a fourth joins. The robots check that
# nobody is disconnected, and that no whisper is lost, repeated or reordered.
source tests/cli/common.sh
source scripts/elastic.sh

prepare_members "$troupe" "$world/world-etcd.yaml" --set workers=2 \
    --set cluster.lease_ms=60000 --set cluster.timeout_ms=60000
start_members a b c
start_robots 20
for name in b c; do
    wait_until has_players "$scratch/$name"
    expect 0 "$troupe" ctl --data "$scratch/$name" drain
    ! has_map "$scratch/$name" || fail "$name has a map after its drain"
    expect 0 "$troupe" ctl --data "$scratch/$name" stop
    reap_member "$name"
    launch_member "$name"
    wait_for_member "$name" 'joined the cluster'
    wait_until has_players "$scratch/$name"
done
stop_robots

launch_member d
wait_for_member d 'joined the cluster'
wait_until has_map "$scratch/d"
wait_until eval "! has_players '$scratch/d'"
# These never change maps, so they are where they entered.
"$world/robots" "$node_address" --robots 40 --seconds 300 --stroll &
strollers=$!
wait_until has_players "$scratch/d"
kill "$strollers"
stop_members a b c d
