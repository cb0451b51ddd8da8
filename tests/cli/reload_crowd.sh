#!/usr/bin/env bash
# Reloads one worker whose scenes hold 10,000 actors each, counts their Loads and prints the pauses.
#
# Usage: reload_crowd.sh BUILD [SCENES]
source tests/cli/common.sh

echo "{ workers: 1, scenes: { square: { type: Square, count: ${2:-2} } } }" >"$scratch/crowd.yaml"
quiet=$build/tests/cli/libcrowd.so loading=$build/tests/cli/next/libcrowd.so
start_node "$troupe" "$scratch/crowd.yaml" --set "modules=[$quiet]"

reload() {
    expect 0 "$troupe" ctl --data "$scratch/data" reload "$1"
    echo "$2: ${out##* was }"
}
reload "$quiet" 'only the scenes have a Load'
reload "$loading" 'the actors gain one'
reload "$loading" 'the actors have one'
reload "$quiet" 'the actors lose it'
reload "$quiet" 'only the scenes have one again'

wait_for_log 'before load 5:'
grep -q 'before load 5: 20000 loads' "$scratch/node.log" || fail "Load ran too seldom or too often"
stop_node TERM
