#!/usr/bin/env bash
# The admin port and troupe ctl find a planted slow handler and a planted stuck actor.
source tests/cli/common.sh

ctl() { "$troupe" ctl --data "$scratch/data" "$@"; }
get() { curl --silent --noproxy '*' --max-time 60 --write-out '%{http_code}' "${@:2}" "$admin$1"; }

# shows PATTERN COMMAND...: its output matches the glob, and holds nothing that a terminal obeys.
shows() {
    expect 0 "${@:2}"
    # shellcheck disable=SC2053 # It is meant as a pattern.
    [[ $out == $1 && $out$err != *[$'\033\xc2']* ]] || fail "${*:2}: wanted $1, got: $out $err"
}

# holds FILTER COMMAND...: the list of the JSON values that it prints passes jq's filter.
holds() {
    expect 0 "${@:2}"
    jq --exit-status --slurp "$1" <<<"$out" >/dev/null || fail "${*:2}: wanted $1, got: $out"
}

# wait_until COMMAND...: for what depends on a sample, or on a worker's answering in time.
wait_until() {
    local end=$((SECONDS + 60))
    until ("$@" 2>/dev/null); do
        ((SECONDS < end)) || "$@"
    done
}

promtool=$(command -v promtool) || true
check_metrics() {
    shows '*# TYPE *200' get /metrics
    local name metrics=${out%200}
    while read -r name; do
        grep -qF "\`$name\`" docs/monitoring.md || fail "$name is not in the manual"
    done < <(grep -oP '^# TYPE \K\S+' <<<"$metrics")
    [[ -z $promtool ]] || printf %s "$metrics" | "$promtool" check metrics ||
        fail "promtool finds fault"
}

refused '*inspect needs an actor*' ctl inspect
refused '*--for goes with top and trace*' ctl waits --for 1
refused '*--for takes seconds*' ctl top --for ever

cp "$build"/tests/{services/admin/libclinic.so,cli/libtroubled.so} "$scratch"
cat >"$scratch/clinic.yaml" <<END
{ workers: 2, modules: [libclinic.so, libtroubled.so], scenes: { clinic: { type: Clinic } },
  limits: { shutdown_ms: 0 } }
END
start_node "$troupe" "$scratch/clinic.yaml" --set log.format=json
wait_for_log '"started 1 scene on 2 workers"'
admin=$(ctl status --json | jq --raw-output .admin)
[[ $admin == 127.0.0.1:* ]] || fail "a bare port is not on loopback: $admin"

ward='<img src=x id=planted>\\x1b\[2J'
wait_until shows "*EACH"$'\n'"fidget *Patient *ward.Fidget*Patient 1 in $ward* consult*" \
    ctl top --for 0.2
wait_until shows "SCENE*$ward  Ward *" ctl scenes
wait_until shows "*consult *Patient 1 in *the reply to ward.Ask from Patient 2 in $ward*" ctl waits
wait_until shows '*Chart, * {"diagnosis": "confidential"}*1 message,*send ward.Note from Clinic*' \
    ctl inspect 1
wait_until shows '*Z send ward.Note from Clinic clinic {"text": "\\u001B\[2J\\xc2\\x9b", *' \
    ctl trace 3 --for 0.2
wait_until holds '[.[] | select(.to.ref == "3") | .fields.number | values] |
    length > 1 and . == [range(.[0]; .[-1] + 1)]' ctl trace 3 --for 0.2 --json
wait_until shows '*"text":"\\u001B\[2J\\u009B"*' ctl trace 3 --for 0.2 --json
holds 'length == 2 and .[1].uptime_ms > .[0].uptime_ms' ctl top --for 0.01 --json
wait_until holds '.[0].found | map(.handler) | contains(["consult", "doze"])' ctl waits --json
wait_until holds '.[0].found | map(.scene) == ["clinic"]' ctl scenes cli --json
wait_until holds '.[0].found[0].backlog.messages == 1' ctl inspect 1 --json
wait_until expect 1 ctl trace 4 --for 0.001

holds '.[0].nodes | map([.name, .state, .workers]) == [["local", "self", 2]]' ctl status --json

shows info ctl log-level
expect 1 ctl log-level loud
if grep -q '"debug"' "$scratch/node.log"; then fail "a debug line at the level info"; fi
holds '.[0].level == "debug"' ctl log-level debug --json
wait_for_log '"level":"debug"'
shows error ctl log-level error

shows $'ok\n200' get /healthz
shows '*read-only*405' get /metrics --data x
shows '*404' get /control.sock
shows '*403' get /overview.json --header 'Host: elsewhere.example'
for path in /overview.json /metrics; do
    wait_until shows '*consult*200' get $path
    expect 0 get $path
    [[ $out != *confidential* ]] || fail "$path shows a component's or a message's data"
done
shows '*troupe_location_messages_total{worker="?"} [1-9]*' get /metrics
shows '*troupe_handler_runs_total{type="Patient",handler="doze",message="ward.Doze"} 1*' get /metrics
check_metrics

stop_node
holds 'all(keys == ["level", "message", "time"]) and any(.message | test("^round \"[0-9]+\"\\\\x0a$"))' \
    cat "$scratch/node.log"

# A worker that is stuck makes the node unhealthy, and holds up no page for long.
launch_node "$troupe" "$scratch/clinic.yaml" --set 'scenes.jam={type: Stuck, worker: 1}' \
    --set limits.slow_handler_ms=50 --set log.format=json
wait_for_log 'stuck for good'
admin=$(ctl status --json | jq --raw-output .admin)
wait_until shows '*worker 1 has been stuck for * in block_the_worker*503' get /healthz
shows '*troupe_worker_answered{worker="1"} 0*200' get /metrics
expect 0 ctl waits
[[ $err == *'worker 1 did not answer'*block_the_worker* ]] || fail "waits: $err"
wait_for_log block_the_worker
stop_node KILL || true
holds 'any(.level == "error" and (.message | test("block_the_worker")))' \
    grep -vx 'stuck for good' "$scratch/node.log" # The module prints that line by itself.

# The other nodes. One that is lost does not make this one unhealthy.
rm -r "$scratch/data"
start_cluster "$troupe" "$world/world-cluster.yaml" --set workers=1 --set cluster.timeout_ms=60000
admin=$(ctl status --json | jq --raw-output .admin)
shows $'node     a\n*\na  *127.0.0.1:[1-9]* self *\nb  * in contact *' ctl status
shows '*troupe_peer_in_contact{peer="b"} 1*troupe_peer_contacts_total{peer="b"} 1*' get /metrics
[[ $out != *'peer="a"'* ]] || fail "a node is its own peer: $out"
shows '*troupe_sessions 0*troupe_store_commit_seconds_count [12]*' get /metrics
expect 0 "$troupe" call --config "$world/world.yaml" "$node_address" \
    Register '{"name": "someone", "password": "confidential"}'
wait_until shows '*commit_seconds_count [2-9]*client_calls_total{worker="0",outcome="ok"} [1-9]*' \
    get /metrics
"$world/robots" "$node_address" --robots 3 --seconds 300 --stroll &>/dev/null &
robots=$!
wait_until shows $'*\ntroupe_sessions 3\n*' get /metrics
kill "$robots"
check_metrics
expect 0 "$troupe" ctl --data "$scratch/peer" stop
wait "$peer_pid"
peer_pid=
wait_for_log 'lost contact with node b'
holds '.[0].nodes[1] | .state == "unreachable" and .workers == 0 and .trouble != ""' \
    ctl status --json
shows '*troupe_peer_in_contact{peer="b"} 0*' get /metrics
wait_until shows $'ok\n200' get /healthz
stop_node

if [[ -z $promtool ]]; then
    echo "Skipped in part: there is no promtool on the PATH"
    exit 77
fi
