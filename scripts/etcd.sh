# shellcheck shell=bash
# Runs an etcd of one member on loopback, for the demo and the tests. Source it, and call
# start_etcd in the script's own shell: etcd ends with the shell that started it.

etcd_pid=

# A port on which nothing listens, below those that the kernel hands out.
unused_port() {
    local port
    while port=$((20000 + SRANDOM % 12000)); (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do :; done
    echo "$port"
}

# launch_etcd FOLDER [OPTION]...: fails if etcd ends before it serves clients.
launch_etcd() {
    local peer
    peer=http://127.0.0.1:$(unused_port)
    : >"$1/log"
    # It must not outlive this script. Alone, it need not wait long for an election.
    setpriv --pdeathsig KILL etcd --data-dir "$1/data" --logger zap \
        --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" \
        --initial-cluster "default=$peer" --heartbeat-interval 20 --election-timeout 100 \
        "${@:2}" </dev/null &>>"$1/log" &
    etcd_pid=$!
    until grep -q 'serving client traffic' "$1/log"; do
        kill -0 "$etcd_pid" 2>/dev/null || {
            etcd_pid=
            return 1
        }
        sleep 0.02
    done
}

# start_etcd FOLDER [OPTION]...: sets $etcd_url and $etcd_pid once etcd serves clients. FOLDER gets
# its data and its log. With --cert-file the URL is https. Started again in the same FOLDER, it has
# the same data and URL. A test in a network namespace of its own may set $etcd_host.
start_etcd() {
    local scheme=http port _
    [[ " ${*:2}" != *' --cert-file'* ]] || scheme=https
    mkdir -p "$1"
    # Another process may take a port first.
    for _ in 1 2 3; do
        port=$(cat "$1/port" 2>/dev/null || unused_port)
        etcd_url=$scheme://${etcd_host:-127.0.0.1}:$port
        if launch_etcd "$@"; then
            echo "$port" >"$1/port"
            return
        fi
    done
    cat "$1/log" >&2
    return 1
}

# stop_etcd: does nothing if none runs. etcd has synced all that it acknowledged, and a gentler
# signal would have it wait for its clients.
stop_etcd() {
    [[ -n $etcd_pid ]] || return 0
    kill -KILL "$etcd_pid" 2>/dev/null || : # Ctrl-C may have ended it.
    wait "$etcd_pid" 2>/dev/null || :
    etcd_pid=
}
