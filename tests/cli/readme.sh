#!/usr/bin/env bash
# The README's module and commands work as they are written there.
source tests/cli/common.sh

page=$PWD/README.md
export HOME=$scratch/home
cmake --install "$build" --prefix ~/.local
mkdir ~/counter
cd ~/counter

for file in counter.c counter.proto counter.yaml CMakeLists.txt; do
    block_after "**$file**" >"$file"
done
lines=$(cat ./* | wc -l)
((lines <= 30)) || fail "the module has grown to $lines lines"

commands=$(block_after 'build them there')
bash -ec "$commands"

# The test's node takes a free port in place of the one that the README gives to both sides.
commands=$(block_after 'Start the node')
port=$(grep -oP '127\.0\.0\.1:\K\d+' counter.yaml)
[[ $commands == *" 127.0.0.1:$port "* ]] || fail "the client does not use port $port"
start_node ~/.local/bin/troupe counter.yaml --set workers=2
for total in 5 10; do
    expect 0 bash -ec "${commands/127.0.0.1:$port/$node_address}"
    [[ $out == "{\"Total\":{\"value\":\"$total\"}}" ]] || fail "wanted a total of $total, got: $out $err"
done
stop_node TERM
