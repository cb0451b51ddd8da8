#!/usr/bin/env bash
# A node waits for PostgreSQL, etcd and disk space, and its probes tell live from ready.
source tests/cli/counter_common.sh

run_counter+=(--set admin.listen=0)

# probe_shows PATH PATTERN: whether the body and the HTTP status match the glob.
probe_shows() {
    local address
    address=$(grep -oPm1 'dashboard is at \K\S+(?=/)' node.log)
    # shellcheck disable=SC2053 # It is meant as a pattern.
    [[ $(curl --silent --noproxy '*' --write-out '%{http_code}' "$address$1") == $2 ]]
}

# expect_unready PATTERN: the node comes to be live, but not ready for this reason.
expect_unready() {
    wait_until probe_shows /readyz "*$1*503"
    wait_until probe_shows /healthz $'ok\n200'
}

expect_ready() { wait_until probe_shows /readyz $'ok\n200'; }

# expect_retries PATTERN COMMAND...: starts a node, which must wait for this reason.
expect_retries() {
    spawn "${@:2}"
    wait_for_log 'will retry' || fail "$(<node.log)"
    expect_unready "starting: $1"
}

expect_recovery() {
    expect_saved_state
    expect_ready
    (($(grep -c 'will retry' node.log) == 1)) || fail "not one line for the wait: $(<node.log)"
}

# The disk is full, as far as the id counter can tell.
mkdir data
ln -s /dev/full data/ids.new
expect_retries '*No space left*' "${run_counter[@]}"
stop_counter
expect_retries '*No space left*' "${run_counter[@]}"
rm data/ids.new
expect_recovery

touch pause_stop
kill -TERM "$node_pid"
wait_until probe_shows /readyz '*the node is stopping*503'
rm pause_stop
expect_exit 0

# PostgreSQL is down until its socket's directory appears.
rm -r data
start_count=0
run_counter+=(--set "store.url=postgresql:///postgres?user=troupe&host=$scratch/postgres")
expect_retries '*cannot open the store*' "${run_counter[@]}"
expect 0 "$troupe" ctl status
[[ $out == *starting*'retrying '*'cannot open the store'* ]] || fail "status: $out"
expect 1 "$troupe" ctl top
probe_shows /metrics '*503' || fail "metrics with no workers"
expect 0 "$troupe" ctl stop
expect_exit 0
[[ ! -e data/ids ]] || fail "a start that failed has used up a block of ids"
expect_retries '*cannot open the store*' "${run_counter[@]}"
ln -s "$TROUPE_TEST_POSTGRES" postgres
expect_recovery

# It goes down again while the node runs.
rm postgres
expect 0 psql "$(get_postgres_url postgres)" --command "SELECT pg_terminate_backend(pid)
    FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
expect_unready 'the store is unavailable'
ln -s "$TROUPE_TEST_POSTGRES" postgres
expect_ready
stop_counter

# etcd is down, and later stands still.
start_etcd "$scratch/etcd"
stop_etcd
run_counter+=("${cluster[@]}" --set "cluster.etcd=$etcd_url" --set cluster.lease_ms=1000
    --set scenes.counting.node=a)
expect_retries '*etcd*' "${run_counter[@]}" --node a
stop_counter
expect_retries '*etcd*' "${run_counter[@]}" --node a
start_etcd "$scratch/etcd"
expect_recovery
kill -STOP "$etcd_pid"
expect_unready 'no valid etcd lease'
stop_node KILL || true
stop_etcd

# A node that has been drained.
run_counter=("$troupe" run counter.yaml --set admin.listen=0 "${cluster[@]}" --set data=fixed_a)
"${run_counter[@]}" --node a </dev/null 2>peer.log &
peer_pid=$!
spawn "${run_counter[@]}" --node b --set data=fixed_b
wait_for_log 'in contact with node a'
expect_ready
expect 0 "$troupe" ctl --data fixed_b drain
expect_unready 'draining'
stop_counter
kill -TERM "$peer_pid"
wait "$peer_pid"
peer_pid=
