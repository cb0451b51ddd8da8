#!/usr/bin/env bash
# The tutorial's code and commands work as they are written there, from an installation.
source tests/cli/common.sh

page=$PWD/docs/tutorial.md
cmake --install "$build" --prefix "$scratch/it's installed"
PATH="$scratch/it's installed/bin:$PATH"
cd "$scratch"

# The node takes free ports in place of the tutorial's.
start() {
    : >"$scratch/node.log"
    ./run --set={gate,admin}.listen=127.0.0.1:0 </dev/null 2>"$scratch/node.log" &
    node_pid=$!
    wait_for_log 'gate listening on ' || fail "$(<"$scratch/node.log")"
    node_address=$(grep -oPm1 'gate listening on \K\S+' "$scratch/node.log")
}

# replay TEXT: runs the lines that start with $ in that block, which must print the others.
replay() {
    local block commands wanted
    block=$(block_after "$1")
    commands=$(sed -n 's/^\$ //p' <<<"$block")
    wanted=$(grep -v '^\$ ' <<<"$block")
    out=$(bash -c "${commands//127.0.0.1:7000/$node_address}" 2>&1) || true
    [[ $out == "$wanted" ]] || fail "after \"$1\", wanted: $wanted"$'\n'"got: $out"
}

eval "$(block_after '## Start a project' | grep -v '^\./run')"
start
replay 'From a second terminal'
bash -ec "$(block_after '## Change it while it runs')"
wait_for_log 'reload 1 of'
replay 'The count has survived'
stop_node TERM

for file in app.proto app.c app.yaml; do
    block_after "end of **$file**" >>"$file"
done
start
replay 'Dig twice'
stop_node KILL || true
start
replay 'The gold is still there'
expect 0 bash -ec "$(block_after '## Look inside')"
[[ $out == *mine.3* && $out == *'sessions '* ]] || fail "looking inside showed: $out"
stop_node TERM
bash -ec "$(block_after '## Test it')"
