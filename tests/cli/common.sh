# shellcheck shell=bash disable=SC2034 # The variables are for the scripts that source this.
# Each script runs from the top of the checkout, with the build folder as its argument.
set -euo pipefail
source scripts/node.sh

build=$1
troupe=$build/bin/troupe
world=$build/examples/world
generator=$(grep -oP '^CMAKE_GENERATOR:INTERNAL=\K.*' "$build/CMakeCache.txt")

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# expect STATUS COMMAND...: runs the command, and keeps what it wrote in $out and $err.
expect() {
    local status=0
    out=$("${@:2}" 2>"$scratch/err") || status=$?
    err=$(<"$scratch/err")
    ((status == $1)) || fail "${*:2}: exit status $status, not $1: $out $err"
}

# refused PATTERN COMMAND...: expects status 2, and no output but one error that matches the glob.
refused() {
    expect 2 "${@:2}"
    # shellcheck disable=SC2053 # It is meant as a pattern.
    [[ -z $out && $err == $1 && $err != *$'\n'* ]] || fail "${*:2}: wanted $1, got: $out $err"
}

# start_robots COUNT: they play at $node_address until stop_robots, which fails after any fault.
start_robots() {
    : >"$scratch/robots.log"
    "$world/robots" "$node_address" --robots "$1" --seconds 3000 --patience 60 \
        &>"$scratch/robots.log" &
    robots_pid=$!
    wait_for_log 'are playing' "$scratch/robots.log" "$robots_pid" || fail "$(<"$scratch/robots.log")"
}

stop_robots() {
    { kill -INT "$robots_pid" && wait "$robots_pid"; } || fail "$(<"$scratch/robots.log")"
}

# wait_until COMMAND...: repeats it until it succeeds, for up to a minute.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*"
        sleep 0.05
    done
}

# on_maps FOLDER FILTER: applies a filter of jq to the list of the maps of the node with that data.
on_maps() {
    "$troupe" ctl --data "$1" --json scenes map | jq --exit-status ".found | $2"
}

has_map() {
    on_maps "$1" 'length > 0' >/dev/null
}

# An empty map has two entities: its root, and the doorman.
has_players() {
    on_maps "$1" 'any(.entities > 2)' >/dev/null
}

# block_after TEXT: the first block of code after the first line of $page that holds TEXT.
block_after() {
    awk -v text="$1" '
        !seen { seen = index($0, text); next }
        /^```/ { if (inside) exit; inside = 1; next }
        inside
        END { exit !inside }' "${page:?}" || fail "$page has no code after \"$1\""
}
