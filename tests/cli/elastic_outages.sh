#!/usr/bin/env bash
# An elastic cluster without its etcd, for less than the lease and for more.
source tests/cli/common.sh
source scripts/elastic.sh

all_log() {
    local name
    for name in a b c; do wait_for_member "$name" "$1"; done
}

prepare_members "$troupe" "$world/world-etcd.yaml" --set workers=2 --set cluster.timeout_ms=60000 \
    --set cluster.lease_ms=60000
start_members a b c
start_robots 20
kill -STOP "$etcd_pid"
all_log 'etcd is unreachable'
expect 0 "$world/robots" "$node_address" --robots 5 --seconds 0.1
kill -CONT "$etcd_pid"
all_log 'etcd is reachable again'
stop_robots
! grep -E 'in doubt|lost contact|has left' "$scratch"/[abc].log || fail "a short outage was felt"
stop_members a b c

# With the default timeout, which the outage outlasts: a node that stands still keeps its links.
member_command+=(--set cluster.lease_ms=3000 --set cluster.timeout_ms=3000)
start_members a b c
start_robots 20
stop_etcd
all_log 'lease is in doubt'
expect 124 timeout 4 "$world/robots" "$node_address" --robots 3 --seconds 0.01
[[ $err != *'are playing'* ]] || fail "robots were let in while the lease was in doubt"
start_etcd "$scratch/etcd"
all_log 'etcd is reachable again'
expect 0 "$world/robots" "$node_address" --robots 5 --seconds 0.1
stop_robots

in_doubt_again() {
    (($(grep -c 'lease is in doubt, so it serves' "$scratch/$1.log") > 1))
}

stop_etcd
for name in a b c; do
    wait_until in_doubt_again "$name"
    status=0
    stop_members "$name" || status=$?
    ((status == 1)) || fail "$name stopped in doubt with status $status"
    wait_until grep -q 'is to stop while its lease is in doubt' "$scratch/$name.log"
done
