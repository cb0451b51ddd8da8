#!/usr/bin/env bash
# A node does not start with an empty store where it has used another, and its error gives a step
# that works.
source tests/cli/counter_common.sh

# expect_refusal PATTERN [ARGUMENT]...
expect_refusal() {
    refused "$1" timeout 60 "${run_counter[@]}" "${@:2}"
}

check_run() {
    start_counter "${run_counter[@]}" "$@"
    stop_counter
}

# Runs the command that the last error quotes.
run_suggested_command() {
    bash -c "$(grep -oP 'run .\Kmv .*/(?=., or)' <<<"$err")"
}

check_run
rm data/store.sqlite*
expect_refusal '*does not exist*delete *data/store_backend to start with an empty store'
rm data/store_backend
start_count=0
check_run
rm -r data
start_count=0
check_run

# Adding `nodes`, renaming the node and removing `nodes` each move the data directory. The first
# release wrote no marker.
rm data/store_backend
for name in first second ''; do
    nodes=()
    [[ -z $name ]] || nodes=(--set "nodes.$name.listen=127.0.0.1:0" --set cluster.secret=0123456789abcdef)
    expect_refusal '*has no store, but * has one*mv *' "${nodes[@]}"
    run_suggested_command
    check_run "${nodes[@]}"
done

# store.node changes from a to b, each with a directory of its own.
mv data data_a
cluster+=(--set scenes.counting.node=a --set nodes.a.data=data_a --set nodes.b.data=data_b)
"${run_counter[@]}" "${cluster[@]}" --node b </dev/null 2>peer.log &
peer_pid=$!
start_counter "${run_counter[@]}" "${cluster[@]}" --node a
wait_until test -e data_b/store_backend
kill -TERM "$peer_pid"
wait "$peer_pid"
stop_counter
cluster+=(--set store.node=b)
expect_refusal '*store.node is b*move store.sqlite* to the data directory of b' "${cluster[@]}" --node a
expect_refusal '*does not exist*' "${cluster[@]}" --node b
mv data_a/store.sqlite* data_b
"${run_counter[@]}" "${cluster[@]}" --node b </dev/null 2>peer.log &
peer_pid=$!
check_run "${cluster[@]}" --node a
kill -TERM "$peer_pid"
wait "$peer_pid"
peer_pid=

# store.url is added, with a marker and without, then names an empty database, and is removed.
start_count=0
check_run
postgres=(--set "store.url=$(get_postgres_url postgres)")
expect_refusal '*store.url is set, but*store.sqlite*' "${postgres[@]}"
rm data/store_backend
expect_refusal '*has no tables*move store.sqlite* out of *data' "${postgres[@]}"
mkdir old
mv data/store.sqlite* old
start_count=0
check_run "${postgres[@]}"
expect_refusal '*has no tables*delete *store_backend*' --set "store.url=$(get_postgres_url template1)"
cp old/* data
expect_refusal '*store.url is not set, but*PostgreSQL*'
check_run "${postgres[@]}"
