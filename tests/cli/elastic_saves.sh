#!/usr/bin/env bash
# A node of an elastic cluster keeps its unsaved state through each kind of etcd failure.
source tests/cli/counter_common.sh
trap 'kill -KILL "${node_pid:-}" 2>/dev/null || true; stop_etcd; rm -rf "${scratch:?}"' EXIT

start_etcd etcd
run_counter+=(--set "cluster.etcd=$etcd_url" --set cluster.secret=0123456789abcdef
    --set cluster.lease_ms=1000 --set nodes.a.listen=127.0.0.1:0
    --set "store.url=$(get_postgres_url postgres)")

start_member() {
    spawn "${run_counter[@]}" "$@"
    expect_saved_state
    wait_for_log 'joined the cluster'
}

# A pause that outlasts the lease does not end the node.
start_member
kill -STOP "$etcd_pid"
wait_for_log 'lease is in doubt'
sleep 0.5 # etcd's deadline is later than the node's.
kill -CONT "$etcd_pid"
wait_for_log 'etcd is reachable again' || fail "$(<node.log)"
stop_counter

count_module_mappings() {
    grep -c counter "/proc/$node_pid/maps"
}

has_new_module() {
    (($(count_module_mappings) > mapping_count))
}

# A stop while the lease is in doubt, and the main thread's reload waits for the suspended workers.
start_member --watch
stop_etcd
wait_for_log 'lease is in doubt'
mapping_count=$(count_module_mappings)
cp libcounter.so libcounter.new
mv libcounter.new libcounter.so
wait_until has_new_module
kill -TERM "$node_pid"
expect_exit 1
cp -r etcd/data backup
start_etcd etcd

# A restore from a backup that has the previous run's records. The long lease never lapses, so only
# the final save has the count.
start_member --set cluster.lease_ms=60000
stop_etcd
rm -r etcd/data
mv backup etcd/data
start_etcd etcd
expect_exit 1
grep -q 'has lost its lease' node.log || fail "$(<node.log)"
start_member
stop_counter
