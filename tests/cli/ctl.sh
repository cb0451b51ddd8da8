#!/usr/bin/env bash
# troupe ctl and the console, on the example that shows reloading.
source tests/cli/common.sh

mkdir "$scratch/site" "$scratch/site/next"
cp "$build"/examples/reload/{libmarket.so,market.yaml,prices.txt} "$scratch/site"
cd "$scratch"
ctl() { "$troupe" ctl --data data "$@"; }

# failed PATTERN COMMAND...: expects status 1, and an error that matches the glob.
failed() {
    expect 1 "${@:2}"
    # shellcheck disable=SC2053 # It is meant as a pattern.
    [[ $err == $1 ]] || fail "${*:2}: wanted $1, got: $err"
}

refused '*needs --data DIR*' "$troupe" ctl status
refused '*needs a command*' ctl
refused '*unknown command "dance"*' ctl dance
refused '*too many arguments for status*' ctl status now
refused '*--timeout takes seconds*' ctl status --timeout soon
refused '*--data needs a value*' "$troupe" ctl status --data
failed 'troupe: no node is running in data' ctl status

# A killed node leaves its socket behind, and the next one replaces it.
start_node "$troupe" site/market.yaml
stop_node KILL || true
[[ -S data/control.sock ]] || fail "no stale socket to test with"
failed 'troupe: no node is running in data' ctl status --json
[[ $out == '{"ok":false,"status":4,'* ]] || fail "no JSON for a failure: $out"

mkfifo console
exec 3<>console
node_input=console start_node "$troupe" site/market.yaml --set settings.currency=groats 3>&-
wait_for_log 'harbour, cry 1: apples for 2 groats'
wait_for_log 'palace, cry 1: apples for 3 groats'
expect 0 ctl status
[[ $out == *"pid      $node_pid"*"$node_address"*libmarket.so*WORKER* ]] || fail "status: $out"

printf '\nfigs 10\r\n \n' >site/prices.txt
expect 0 ctl reload
[[ $out == 'reload 1 done; the longest pause of a worker was '*' ms' ]] || fail "reload: $out"
wait_for_log 'figs for 15 groats'

echo 'figs ten' >site/prices.txt
failed 'troupe: reload refused: prices.txt:1: expected a name and a price *' ctl reload
refused 'prices.txt:1: expected a name and a price *' "$troupe" check site/market.yaml
echo 'dates 20' >site/prices.txt

# A file is found from ctl's own folder, and a bare name that is not there from the configuration.
failed "*cannot read $PWD/site/next/libmarket.so*" ctl reload site/next/libmarket.so
expect 0 ctl reload libmarket.so --json
[[ $out =~ ^\{\"ok\":true,\"number\":2,\"pause_ns\":[0-9]+\}$ ]] || fail "reload: $out"

printf 'dance\n\n  reload \r\nreload  libmarket.so' >&3
wait_for_log 'unknown command "dance"'
wait_for_log 'reload 3 of all modules'
exec 3>&-
wait_for_log 'reload 4 of libmarket.so'

# At the end of its input the node runs on, and does not keep reading.
reads() { grep -oP 'syscr: \K\d+' "/proc/$node_pid/io"; }
before=$(reads)
sleep 0.2
(($(reads) - before < 1000)) || fail "the console spins"
expect 0 ctl status --json
[[ $out == '{"ok":true,"state":"running",'*'"reloads":4,'* ]] || fail "status: $out"

expect 0 ctl stop
flock --nonblock data true || fail "stop returned while the node held its folder"
wait "$node_pid" || fail "exit status $? after ctl stop"
node_pid=

# A handler that never returns holds up neither status nor the other worker.
cp "$build/tests/cli/libtroubled.so" site
launch_node "$troupe" site/market.yaml --set 'modules=[site/libmarket.so, site/libtroubled.so]' \
    --set 'scenes.jam={type: Stuck, worker: 1}' --set scenes.harbour.settings.cry_every_ms=10
wait_for_log 'stuck for good'
until [[ $out == *$'\n1 '*'stuck for '* ]]; do
    expect 0 ctl status
done
cries=$(grep -c 'harbour, cry' "$scratch/node.log" || true)
wait_for_log "harbour, cry $((cries + 2)):"
stop_node KILL || true

# With job control, a background job that reads its terminal is stopped unless it takes care.
cat >job.sh <<END
set -me
"$troupe" run site/market.yaml --set data=data 2>job.log &
trap 'kill -KILL %1' ERR
until grep -q 'cry 2' job.log; do [[ -n \$(jobs -r) ]]; sleep 0.05; done
"$troupe" ctl --data data stop --timeout 60
wait %1
END
expect 0 script --quiet --return --command 'bash job.sh' /dev/null
