#!/usr/bin/env bash
# A slow handler and a stuck actor are reloaded into the chat example, and troupe ctl finds both.
source tests/cli/chat_common.sh

cp -r examples/chat "$scratch"
cd "$scratch/chat"
cmake -B build -G "$generator" "-DCMAKE_PREFIX_PATH=$build"
cmake --build build
config=build/chat.yaml
start_node "$troupe" "$config" --watch --set limits.shutdown_ms=0
stay Ada tea Say '{"text": "before"}'
room=$(grep -oPm1 '"Entered":{"room":"\K\d+' "$scratch/Ada")

sed -i -e '1i #include <unistd.h>' \
    -e '/Chat__Post post/i if (strcmp(request->text, "slow") == 0) usleep(50000);' \
    -e '/trp_group_send/i if (strcmp(request->text, "hang") == 0) TRP_TRY(trp_sleep_ms(3600000));' \
    chat.c
cmake --build build
wait_for_log 'reload 1 of'
expect 0 as Bo Enter '{"room": "tea"}' Say '{"text": "after"}'
wait_until grep -q '"number":"2","author":"Bo","text":"after"' "$scratch/Ada"

# shows PATTERN ARGUMENT...: the output of troupe ctl matches the regular expression.
shows() {
    [[ $(ctl "${@:2}") =~ $1 ]]
}

lines=()
for _ in {1..2000}; do
    lines+=(Say '{"text": "slow"}')
done
stay Cy coffee "${lines[@]}"
wait_until shows $'\nHANDLER[^\n]*\nsay +User' top --for 0.3

stay Di tea Say '{"text": "hang"}'
wait_until shows "post +Room $room .*sleep" waits
stay Ed tea Say '{"text": "anyone?"}'
wait_until shows 'chat.Post from User.*anyone' inspect "$room"
stop_node TERM
