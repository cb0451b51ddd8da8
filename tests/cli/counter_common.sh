# shellcheck shell=bash disable=SC2034 # The variables are for the scripts that source this.
# For the scripts that run counter.c. The working directory is $scratch, and the log is node.log.
source tests/cli/common.sh
source scripts/etcd.sh

cp "$build/tests/cli/"lib{counter,id_logger,troubled}.so "$scratch"
cd "$scratch" || exit
cat >counter.yaml <<'END'
workers: 1
modules: [libcounter.so]
scenes: { counting: { type: Counting }, pausing: { type: Pausing } }
END
run_counter=("$troupe" run counter.yaml)
start_count=0

# spawn COMMAND...: runs a node's command in the background, and sets $node_pid.
spawn() {
    : >node.log
    "$@" </dev/null 2>>node.log &
    node_pid=$!
}

# expect_saved_state: the node that is starting finds the count that the previous one saved.
expect_saved_state() {
    wait_for_log 'start_count=' || fail "$(<node.log)"
    grep -q "start_count=$((++start_count));" node.log || fail "expected start $start_count: $(<node.log)"
}

# start_counter COMMAND...: returns once the node runs, with the saved state.
start_counter() {
    spawn "$@"
    expect_saved_state
    wait_for_log 'info: started '
}

# expect_exit STATUS: waits for the node to exit.
expect_exit() {
    local status=0
    wait "$node_pid" || status=$?
    node_pid=
    ((status == $1)) || fail "line ${BASH_LINENO[0]}: exit status $status, not $1: $(<node.log)"
}

stop_counter() {
    kill -TERM "$node_pid"
    expect_exit 0
}

# get_postgres_url DATABASE: of the server from with_postgres.sh.
get_postgres_url() {
    echo "postgresql:///$1?user=troupe&host=${TROUPE_TEST_POSTGRES:?}"
}

# Options for a fixed cluster of the nodes a and b.
cluster=(--set "nodes.a.listen=127.0.0.1:$(unused_port)" --set nodes.b.listen=127.0.0.1:0
    --set cluster.secret=0123456789abcdef)
