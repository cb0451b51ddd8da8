#!/usr/bin/env bash
# The chat example: rooms keep apart, remember their last lines, and end when they are empty.
source tests/cli/chat_common.sh

config=$build/examples/chat/chat.yaml
start_node "$troupe" "$config" --set workers=2

stay Ada tea
stay Bo coffee
lines=()
for number in {1..25}; do
    lines+=(Say "{\"text\": \"line $number\"}")
done
expect 0 as Cy Enter '{"room": "tea"}' "${lines[@]}" Enter '{"room": "coffee"}' Say '{"text": "é"}'
[[ $out == *'"members":2'* ]] || fail "Cy did not find company: $out"
wait_until grep -q 'line 25' "$scratch/Ada"
wait_until grep -q '"author":"Cy","text":"é"' "$scratch/Bo"
[[ $(grep -oP '"text":"line \K\d+' "$scratch/Ada") == "$(seq 25)" ]] || fail "$(<"$scratch/Ada")"
! grep '"line ' "$scratch/Bo" || fail "a line went to another room"

expect 0 as Di Enter '{"room": "tea"}'
[[ $(grep -oP '"text":"line \K\d+' <<<"$out") == "$(seq 6 25)" ]] || fail "the history: $out"

# With the prefix "room ", trp_id_named gives these two names the same id.
expect 0 as Ivy Enter '{"room": "f9380c802a9f3"}' Enter '{"room": "a4e8359d02240"}'
(($(grep -oP '"Entered":{"room":"\K\d+' <<<"$out" | sort -u | wc -l) == 2)) || fail "one room: $out"

# refuses STATUS NAME [ARGUMENT]...
refuses() {
    expect 1 as "${@:2}"
    [[ $err == *"$1"* ]] || fail "${*:2}: wanted $1, got: $err"
}
refuses 'already exists' Ada
refuses 'invalid argument' ''
refuses 'invalid argument' "$(printf %033d 0)"
refuses denied Ed Say '{"text": "To nobody"}'
refuses 'already exists' Flo Login '{"name": "Gus"}'
wait_until as Gus
wait_until as Cy

rooms=()
for room in {a..z}; do
    rooms+=(Enter "{\"room\": \"$room\"}")
done
expect 0 as Hal "${rooms[@]}"
(($(grep -oP '"scene":"\K[^"]+' <<<"$out" | sort -u | wc -l) == 4)) || fail "an empty hall: $out"

# Only Ada, Bo and their two rooms are left.
halls_hold() {
    local hall total=0
    for hall in hall.{0..3}; do
        total=$((total + $(ctl inspect "$hall" --json | grep -oP '"children":\K\d+')))
    done
    ((total == $1))
}
wait_until halls_hold 4
stop_node TERM
