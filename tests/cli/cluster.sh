#!/usr/bin/env bash
# The demo's module, unchanged, on two nodes: robots whisper and change maps across them.
source tests/cli/common.sh

expect 0 "$troupe" check "$world/world-cluster.yaml" --set cluster.secret=0123456789abcdef
grep -qE '^b +1 +127.0.0.1:7101$' <<<"$out" || fail "no line for node b: $out"
grep -qE '^map.3 +Map +b ' <<<"$out" || fail "map.3 is not on b: $out"
refused '*nodes: say which of them this one is*' "$troupe" run "$world/world-cluster.yaml"
refused '*nodes need a shared secret*' "$troupe" run "$world/world-cluster.yaml" --node a

for encrypt in never always; do
    start_cluster "$troupe" "$world/world-cluster.yaml" --set workers=2 \
        --set "cluster.encrypt=$encrypt" --set cluster.timeout_ms=60000
    "$world/robots" "$node_address" --robots 20 --seconds 1
    stop_cluster
done
