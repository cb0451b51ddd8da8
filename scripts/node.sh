# shellcheck shell=bash
# Runs a node in the background, for ./dev demo and the tests. Source it.
#
# It makes the folder $scratch, which goes away with the script, as does a node left running.

scratch=$(mktemp -d)
node_pid=
peer_pid=
trap '[[ -z $node_pid$peer_pid ]] || kill -KILL $node_pid $peer_pid 2>/dev/null || true; rm -rf "$scratch"' EXIT

# wait_for_log TEXT [LOG PID]: waits until the node, or that process, has written TEXT. Fails if it
# ends first, or after a minute.
wait_for_log() {
    local log=${2:-$scratch/node.log} deadline=$((SECONDS + 60))
    until grep -qF -- "$1" "$log"; do
        if ! kill -0 "${3:-$node_pid}" 2>/dev/null || ((SECONDS > deadline)); then
            grep -qF -- "$1" "$log" && return
            echo "The node has not logged: $1" >&2
            return 1
        fi
        sleep 0.05
    done
}

# launch_node TROUPE FILE [ARGUMENT]...: starts a node on a free port, and sets $node_pid. Its
# console reads the file $node_input, if that is set.
launch_node() {
    : >"$scratch/node.log"
    "$1" run "${@:2}" --set gate.listen=127.0.0.1:0 --set gate.websocket=127.0.0.1:0 \
        --set admin.listen=0 --set "data=$scratch/data" \
        <"${node_input:-/dev/null}" 2> >(tee --ignore-interrupts "$scratch/node.log" >&2) &
    node_pid=$!
}

# start_node TROUPE FILE [ARGUMENT]...: launches a node, and sets $node_address once it listens.
start_node() {
    launch_node "$@"
    await_gate
}

await_gate() {
    wait_for_log 'gate listening on ' || return 1
    # shellcheck disable=SC2034 # For the caller.
    node_address=$(grep -oPm1 'gate listening on \K\S+:\d+' "$scratch/node.log")
}

# stop_node [SIGNAL]: returns the node's exit status.
stop_node() {
    local pid=$node_pid
    node_pid=
    kill "-${1:-TERM}" "$pid"
    wait "$pid"
}

# start_cluster TROUPE FILE [ARGUMENT]...: starts the nodes a and b on free ports, with a new secret.
# The variables and the log are a's, and $peer_pid is b.
start_cluster() {
    (umask 077 && head -c 32 /dev/urandom | base64 >"$scratch/secret")
    local common=("$@" --set "cluster.secret_file=$scratch/secret" --set nodes.b.listen=127.0.0.1:0)
    launch_node "${common[@]}" --node a --set nodes.a.listen=127.0.0.1:0
    wait_for_log 'links on ' || return 1
    "$1" run "${common[@]:1}" --node b --set "data=$scratch/peer" \
        --set "nodes.a.listen=$(grep -oPm1 'links on \K\S+:\d+' "$scratch/node.log")" </dev/null &
    peer_pid=$!
    wait_for_log 'in contact with node b' && await_gate
}

# stop_cluster: stops b before a, which has the store.
stop_cluster() {
    local pid=$peer_pid
    peer_pid=
    kill -TERM "$pid"
    wait "$pid" && stop_node TERM
}
