#!/usr/bin/env bash
# Nodes that an elastic cluster must not admit, and which leave it as it was.
source tests/cli/common.sh
source scripts/elastic.sh

prepare_members "$troupe" "$world/world-etcd.yaml" --set workers=2 \
    --set cluster.lease_ms=60000 --set cluster.timeout_ms=60000
# A duplicate is rejected only after the TTL of the member that has its name.
launch_member a
launch_member b --set cluster.lease_ms=3000
launch_member c
await_members a b c

# turned_away TEXT NAME [ARGUMENT]...
turned_away() {
    expect 2 "${member_command[@]}" --node "$2" --set "nodes.$2.listen=127.0.0.1:0" \
        --set "data=$scratch/stranger" "${@:3}" </dev/null
    [[ $err == *"$1"* ]] || fail "wanted $1, got: $err"
}

turned_away 'SQLite cannot be that' d --set 'store={}'
turned_away 'location.shards is 7 here, but 32 on node' d --set location.shards=7
turned_away 'a node named b is running already' b

expect 0 "$world/robots" "$node_address" --robots 20 --seconds 0.1
! grep -E 'lost contact|has left' "$scratch"/[abc].log || fail "the members were disturbed"
stop_members a b c
