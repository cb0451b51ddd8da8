#!/usr/bin/env bash
# However the local id counter is lost, no two runs on one store share a block of ids.
source tests/cli/counter_common.sh

cat >ids.yaml <<'END'
workers: 2
modules: [libid_logger.so, libstored.so]
scenes: { ids: { type: IdLogger, worker: 1 } }
END
cp libcounter.so libstored.so
run_ids=("$troupe" run ids.yaml)
# The quarters of the counter. The first release used the first and the third.
local_region=0 store_region=1 random_region=3
declare -A used_blocks=()

get_last_id() { grep -oP 'new_id=\K\d+(?=;)' "${1:-node.log}" | tail -n 1; }
# is_in_region REGION [LOG]: whether the latest id is.
is_in_region() {
    local id
    id=$(get_last_id "${2:-}") && (((id >> 50 & 3) == $1))
}

# expect_new_block [LOG]: the latest id is from a block of the store that no earlier run has had.
expect_new_block() {
    local where="line ${BASH_LINENO[-2]}" log=${1:-node.log} block
    is_in_region $store_region "$log" || fail "$where: not reserved in the store: $(<"$log")"
    block=$(($(get_last_id "$log") >> 32))
    [[ ! -v used_blocks[$block] ]] || fail "$where: block $block was issued again"
    used_blocks[$block]=1
}

# check_run [ARGUMENT]...: one run of a node, whose every id must be new.
check_run() {
    spawn "${run_ids[@]}" "$@"
    wait_for_log 'new_id=' || fail "$(<node.log)"
    stop_counter
    expect_new_block
    (($(grep -oP 'new_id=\K\d+' node.log | head -n 1) >> 32 == $(get_last_id) >> 32)) ||
        fail "ids were generated before the reservation: $(<node.log)"
}

# SQLite: a rolled-back counter, a new data directory, and then an old backup of the store.
check_run
cp -r data backup
check_run
cp backup/ids data
check_run
mkdir new_data
mv data/store.sqlite* new_data
rm -r data
mv new_data data
check_run
rm data/store.sqlite*
cp backup/store.sqlite* data
check_run

# A node with no stored type uses a store that exists, since a reload may bring such a type.
cp libid_logger.so libstored.so
rm data/ids data/store_backend
check_run --set 'modules=[libstored.so]'

# With no store yet, that reload creates it.
rm -r data
used_blocks=()
cp libtroubled.so libstored.so
spawn "${run_ids[@]}"
wait_until is_in_region $local_region
[[ ! -e data/store.sqlite ]] || fail "a node that stores nothing has made a store"
cp libcounter.so libstored.so
expect 0 "$troupe" ctl reload
wait_until is_in_region $store_region
expect_new_block
stop_counter
rm data/ids
check_run

# Node b starts before the store's node, and then again with a new data directory.
rm -r data
used_blocks=()
cluster+=(--set scenes.ids.node=b)
spawn "${run_ids[@]}" "${cluster[@]}" --node b
wait_until is_in_region $random_region
"${run_ids[@]}" "${cluster[@]}" --node a </dev/null 2>peer.log &
peer_pid=$!
wait_until is_in_region $store_region
expect_new_block
stop_counter
rm -r data/b
spawn "${run_ids[@]}" "${cluster[@]}" --node b
wait_until is_in_region $store_region
expect_new_block
stop_counter
kill -TERM "$peer_pid"
wait "$peer_pid"

# PostgreSQL: two unclustered nodes at once, a new data directory, and then etcd under two names.
rm -r data
used_blocks=()
run_ids+=(--set "store.url=$(get_postgres_url postgres)")
"${run_ids[@]}" --set data=peer </dev/null 2>peer.log &
peer_pid=$!
check_run
wait_for_log 'new_id=' peer.log "$peer_pid"
expect_new_block peer.log
kill -TERM "$peer_pid"
wait "$peer_pid"
peer_pid=
rm -r data
check_run

start_etcd "$scratch/etcd"
for name in first second; do
    check_run --set nodes.a.listen=127.0.0.1:0 --set cluster.secret=0123456789abcdef \
        --set "cluster.etcd=$etcd_url" --set cluster.name=$name
done
stop_etcd
