# shellcheck shell=bash
# Clients of the chat example. Set $config first.
source tests/cli/common.sh

# as NAME [ARGUMENT]...: logs in, and goes on as troupe call does.
as() {
    "$troupe" call --config "${config:?}" "$node_address" Login "{\"name\": \"$1\"}" "${@:2}"
}

# stay NAME ROOM [ARGUMENT]...: enters and listens until the node stops, into the file $scratch/NAME.
stay() {
    as "$1" Enter "{\"room\": \"$2\"}" "${@:3}" --wait 300 >"$scratch/$1" 2>&1 &
    wait_until grep -qs Entered "$scratch/$1"
}

# wait_until COMMAND...: repeats it until it succeeds.
wait_until() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || fail "this never succeeded: $*"
        sleep 0.05
    done
}

ctl() {
    "$troupe" ctl --data "$scratch/data" "$@"
}
