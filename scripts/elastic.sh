# shellcheck shell=bash disable=SC2154 # $scratch is from node.sh.
# Runs the nodes of an elastic cluster on loopback, for ./dev elastic and the tests. Source it after
# node.sh, under with_postgres.sh. etcd and the nodes end with the script.
source scripts/etcd.sh

declare -A member_pids=()
member_command=()
trap 'kill -KILL "${member_pids[@]}" 2>/dev/null || true; stop_etcd; rm -rf "${scratch:?}"' EXIT

# prepare_members TROUPE FILE [ARGUMENT]...: starts etcd, and sets $member_command, which lacks only
# what tells one node from another.
prepare_members() {
    start_etcd "$scratch/etcd"
    (umask 077 && head -c 32 /dev/urandom | base64 >"$scratch/secret")
    member_command=("$1" run "$2" --set "cluster.etcd=$etcd_url"
        --set "cluster.secret_file=$scratch/secret"
        --set "store.url=postgresql:///postgres?user=troupe&host=${TROUPE_TEST_POSTGRES:?}"
        --set gate.listen=127.0.0.1:0 --set gate.websocket=127.0.0.1:0 "${@:3}")
}

# launch_member NAME [ARGUMENT]...: its data is in $scratch/NAME, and the log of this run in
# $scratch/NAME.log.
launch_member() {
    : >"$scratch/$1.log"
    "${member_command[@]}" --node "$1" --set "nodes.$1.listen=127.0.0.1:0" --set "data=$scratch/$1" \
        "${@:2}" </dev/null 2> >(tee --ignore-interrupts "$scratch/$1.log" | prefix_lines "$1" >&2) &
    member_pids[$1]=$!
}

prefix_lines() {
    trap '' INT
    sed --unbuffered "s/^/$1: /"
}

# wait_for_member NAME TEXT: as wait_for_log.
wait_for_member() {
    wait_for_log "$2" "$scratch/$1.log" "${member_pids[$1]}"
}

# start_members NAME...: starts them together. Sets $node_address to the gate of the first.
start_members() {
    local name
    for name; do launch_member "$name"; done
    await_members "$@"
}

# await_members NAME...: waits until all have joined. Sets $node_address to the gate of the first.
await_members() {
    local name
    for name; do wait_for_member "$name" 'joined the cluster'; done
    wait_for_member "$1" 'gate listening on '
    # shellcheck disable=SC2034 # For the caller.
    node_address=$(grep -oPm1 'gate listening on \K\S+:\d+' "$scratch/$1.log")
}

# reap_member NAME: waits until it ends, and returns its exit status.
reap_member() {
    local status=0
    wait "${member_pids[$1]}" || status=$?
    unset "member_pids[$1]"
    return "$status"
}

# stop_members NAME...: one after another. Fails unless each exits with 0.
stop_members() {
    local name
    for name; do
        kill -TERM "${member_pids[$name]}"
        reap_member "$name" || return
    done
}
