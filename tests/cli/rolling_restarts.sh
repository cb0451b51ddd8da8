#!/usr/bin/env bash
# Three nodes are drained and restarted in turn, behind a gate on a fourth. The robots check that
# nobody is disconnected, and that no whisper is lost, repeated or reordered. TROUPE_ROUNDS is the
# number of restarts, and TROUPE_ROBOTS that of robots.
source tests/cli/common.sh
source scripts/elastic.sh

prepare_members "$troupe" "$world/world-etcd.yaml" \
    --set 'nodes.d.listen=127.0.0.1:0' --set 'scenes.map.node=[b, c, d]' --set scenes.map.count=6 \
    --set cluster.lease_ms=60000 --set cluster.timeout_ms=60000
start_members a b c d
start_robots "${TROUPE_ROBOTS:-200}"
names=(b c d)
for ((round = 0; round < ${TROUPE_ROUNDS:-3}; round++)); do
    name=${names[round % 3]}
    wait_until has_players "$scratch/$name"
    expect 0 "$troupe" ctl --data "$scratch/$name" drain
    expect 0 "$troupe" ctl --data "$scratch/$name" stop
    reap_member "$name"
    kill -0 "$robots_pid" || fail "restart $((round + 1)): $(<"$scratch/robots.log")"
    launch_member "$name"
    wait_for_member "$name" 'joined the cluster'
done
stop_robots
echo "$round restarts: $(<"$scratch/robots.log")"
stop_members a b c d
