#!/usr/bin/env bash
# troupe run --watch follows a module through broken builds and a build folder that is made anew.
source tests/cli/common.sh

cd "$scratch"
mkdir out
cp "$world/libworld.so" out
echo '{modules: [out/libworld.so], scenes: {map: {type: Map}}}' >world.yaml
start_node "$troupe" world.yaml --watch

# greets TEXT
greets() {
    expect 0 "$troupe" call --config "$world/world.yaml" "$node_address" Guest Look
    [[ $out == *"\"greeting\":\"$1\""* ]] || fail "wanted $1, got: $out"
}

cp "$build/tests/cli/next/libworld.so" next.so
mv next.so out/libworld.so
wait_for_log 'reload 1 of'
greets 'Welcome back'

echo broken >out/libworld.so
wait_for_log 'reload refused'
greets 'Welcome back'

rm -r out
mkdir out
cp "$world/libworld.so" out
wait_for_log 'reload 2 of'
greets 'Welcome to the world'

echo '# Edited.' >>world.yaml
wait_for_log 'reload 3 of'
stop_node TERM
! grep 'reload 4 of' node.log || fail "it reloaded with nothing changed"
