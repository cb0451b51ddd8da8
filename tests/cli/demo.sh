#!/usr/bin/env bash
# The same module serves the robots on any number of workers and shards, over either kind of I/O.
source tests/cli/common.sh

for shape in '1 auto 5' '3 auto 1' '2 epoll auto' '64 auto auto'; do
    read -r workers io shards <<<"$shape"
    start_node "$troupe" "$world/world.yaml" --set "workers=$workers" --set "io=$io" \
        --set "location.shards=$shards"
    "$world/robots" "$node_address" --robots 20 --seconds 1
    stop_node TERM
done
