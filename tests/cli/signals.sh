#!/usr/bin/env bash
# Each ordinary way to stop a node saves its state. Each start checks the previous stop.
source tests/cli/counter_common.sh

get_node_pid() { "$troupe" ctl --json status | jq .pid; }
has_no_pending_signal() { grep -qE '^ShdPnd:\s*0+$' "/proc/$1/status"; }

# send_signals PID SIGNAL...: each is delivered before the next is sent, so that none are merged.
send_signals() {
    for signal in "${@:2}"; do
        kill "-$signal" "$1"
        wait_until has_no_pending_signal "$1"
    done
}

# The tests themselves may run under nohup.
run_counter=(env --default-signal=HUP "${run_counter[@]}")

for signal in TERM INT HUP QUIT PWR XCPU ALRM RTMIN+3; do
    start_counter "${run_counter[@]}"
    kill "-$signal" "$node_pid"
    expect_exit 0
done

start_counter env --block-signal=TERM "${run_counter[@]}"
stop_counter

# These do not stop it.
start_counter nohup "$troupe" run counter.yaml
send_signals "$node_pid" HUP USR1 USR2 PIPE XFSZ CONT
expect 0 "$troupe" ctl reload
stop_counter

# A signal during the start, then its duplicate, and what systemd sends after it.
touch pause_start
spawn "${run_counter[@]}"
expect_saved_state
wait_for_log 'removal of pause_start'
kill -TERM "$node_pid"
for _ in {1..20}; do kill -TERM "$node_pid"; done
kill -INT "$node_pid"
send_signals "$node_pid" CONT HUP HUP XCPU XCPU
rm pause_start
expect_exit 0

# The reader of the log has exited, or has stalled. Or there is no standard error.
is_running() { "$troupe" ctl --json status 2>/dev/null | grep -q '"running"'; }
mkfifo log_pipe
for redirection in '2> >(:)' '2<>log_pipe' '>&- 2>&-'; do
    spawn bash -c "exec \"\$@\" $redirection" - "${run_counter[@]}" --set scenes.logging.type=Logging
    wait_until is_running
    [[ $(readlink "/proc/$node_pid/fd/2") =~ pipe|/dev/null ]] || fail "descriptor 2 was reused"
    stop_counter
    ((++start_count))
done

# In a terminal, Ctrl-C saves. A second one ends the process, however soon it comes.
mkfifo keyboard
exec 3<>keyboard
start_in_terminal() {
    : >node.log
    SHELL=bash script --quiet --return --command "exec ${run_counter[*]@Q} 2>>node.log" /dev/null <&3 &
    node_pid=$!
    expect_saved_state
}
start_in_terminal
printf '\3' >&3
expect_exit 0

# The terminal closes.
start_in_terminal
kill -KILL "$node_pid"
expect_exit 137
wait_until flock --nonblock data true

# A save that was lost long before the stop gives status 1.
start_counter "${run_counter[@]}" --set scenes.oversized.type=Oversized
wait_for_log 'could not be saved'
kill -TERM "$node_pid"
expect_exit 1

# From here on, nodes are ended without their saves.
touch pause_stop
start_in_terminal
printf '\3' >&3
wait_for_log 'removal of pause_stop'
printf '\3' >&3
expect_exit 130

# end_by_second_signal PID: repeats SIGTERM until one comes late enough to be no duplicate.
end_by_second_signal() {
    kill -TERM "$1"
    wait_for_log 'removal of pause_stop'
    wait_until bash -c "! kill -TERM $1 2>/dev/null"
    expect_exit 143
}
spawn "${run_counter[@]}"
wait_until is_running
end_by_second_signal "$node_pid"

as_init=(unshare --user --map-root-user --pid --mount-proc --kill-child)
if "${as_init[@]}" true; then
    spawn "${as_init[@]}" "${run_counter[@]}"
    wait_until is_running
    (($(get_node_pid) == 1)) || fail "the node is not PID 1"
    end_by_second_signal "$(grep -lsP "^PPid:\t$node_pid$" /proc/[0-9]*/status | cut -d/ -f3)"
else
    echo "SKIPPED: the node as PID 1, which needs user namespaces"
fi

# A scene that fails to start, and one that never finishes starting.
echo '{ modules: [libtroubled.so], scenes: { only: { type: Failing } } }' >troubled.yaml
expect 1 "$troupe" run troubled.yaml --set data=troubled_data
rm -r data
launch_node "$troupe" troubled.yaml --set scenes.only.type=Stuck
wait_for_log 'stuck for good'
grep -q 'gate listening' node.log && fail "the gate opened before a scene had started"
wait_until bash -c "! kill -TERM $node_pid 2>/dev/null"
expect_exit 143
