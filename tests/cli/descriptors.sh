#!/usr/bin/env bash
# A node that runs out of descriptors neither spins nor fills its log, and accepts again afterwards.
source tests/cli/common.sh

cramped_troupe() {
    ulimit -n 64
    exec "$troupe" "$@"
}

# connect: opens a connection, and sets $fd.
connect() { exec {fd}<>"/dev/tcp/${node_address/://}"; }

# is_served FD: whether a ping gets its answer.
is_served() {
    printf '\x08\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00' >&"$1" &&
        [[ $(head -c 12 <&"$1" | od -An -tx1 -j4 -N1) == *02 ]]
}

cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$node_pid/stat"; }

trap '' PIPE
# By default the limit on connections comes first. Without it, accepting itself fails.
for shape in 'auto auto max_connections' 'auto 1000 cannot accept' 'epoll 1000 cannot accept'; do
    read -r io limit warning <<<"$shape"
    start_node cramped_troupe "$world/world.yaml" --set workers=2 --set "io=$io" \
        --set "gate.max_connections=$limit" --set gate.login_timeout_ms=0
    began=$SECONDS
    connect
    present=$fd
    is_served "$present" || fail "$shape: the first client is not served"

    crowd=()
    for _ in {1..200}; do
        connect
        crowd+=("$fd")
    done
    wait_for_log "$warning"
    ticks=$(cpu_ticks)
    sleep 0.4
    (($(cpu_ticks) - ticks < $(getconf CLK_TCK) / 5)) || fail "$shape: the node spins"
    is_served "$present" || fail "$shape: the present client is not served"

    for fd in "${crowd[@]}" "$present"; do
        exec {fd}>&-
    done
    until connect && is_served "$fd"; do
        exec {fd}>&-
    done
    exec {fd}>&-
    stop_node TERM
    (($(grep -c warning: "$scratch/node.log") <= 2 * (SECONDS - began + 1))) ||
        fail "$shape: the log is flooded"
done
