#!/usr/bin/env bash
# troupe call speaks the modules' schemas in JSON.
source tests/outside/common.sh

start_secure_node --set workers=2
call=("$troupe" call --config "$world/world.yaml")
expect 0 "${call[@]}" "$node_address" Guest Transfer '{"map": 2}' world.Look
[[ $out == '{"Welcome":{"player":"'*$'\n{"Transferred":{"map":2}}\n{"View":{"map":2,'* ]] ||
    fail "replies: $out"
expect 0 "${call[@]}" --authorities "$certificates/first.pem" "$(address_of gate.tls.listen)" Guest
expect 1 "${call[@]}" --tls "$(address_of gate.tls.listen)" Guest
[[ $err == *certificate* ]] || fail "an unknown authority: $err"

# Pushes are printed as they come, and a reader that leaves ends the wait.
"${call[@]}" "$node_address" Guest Move '{"x": 0.5, "y": 0.5}' --wait 200 2>/dev/null |
    grep -qm1 '^{"Moved":' || ((PIPESTATUS[1] == 0)) || fail "no push was printed"

expect 0 "${call[@]}" "$node_address" Guest --wait 0
[[ $out == '{"Welcome":'* ]] || fail "with no wait: $out"
expect 0 "${call[@]}" "$node_address" Guest Move '{"x": 0.5, "y": 0.5}' --wait 0
for seconds in -1 '' nan 86401; do
    refused '*--wait takes seconds, from 0 to 86400*' "${call[@]}" "$node_address" Guest --wait "$seconds"
done
refused '*--timeout takes seconds, from 0.001 to*' "${call[@]}" "$node_address" Guest --timeout 0

# fails PATTERN ARGUMENT...: the call gives status 1, and one error that matches the glob.
fails() {
    expect 1 "${call[@]}" "${@:2}"
    # shellcheck disable=SC2053 # It is meant as a pattern.
    [[ $err == $1 && $err != *$'\n'* ]] || fail "${*:2}: wanted $1, got: $err"
}
fails 'troupe: Move: denied (3)*' "$node_address" Move Guest
[[ -z $out ]] || fail "it went on after a failure: $out"
fails 'troupe: Transfer: not found (4)*' "$node_address" Guest Transfer '{"map": 99}'
fails '*invalid argument (12)*' "$node_address" Guest Move '{"x": -1}' --wait 200
refused '*unknown message "Lokk"; did you mean Look?' "${call[@]}" "$node_address" Guest Lokk
refused '*Welcome is not marked*' "${call[@]}" "$node_address" Welcome
refused '*nowhere*' "${call[@]}" nowhere Guest
expect 0 "${call[@]}" --list
[[ $out == *'world.Transfer {"map":0} -> world.Transferred'* && $out != *world.Enter\ * ]] ||
    fail "the list: $out"
stop_node TERM
fails "troupe: $node_address: unreachable*" "$node_address" Guest

cd "$scratch"
call=("$troupe" call)
refused '*needs --config*' "${call[@]}" "$node_address" Show
echo '{modules: [absent.so], scenes: {hall: {type: Hall}}}' >mirror.yaml
refused 'mirror.yaml:1: *absent.so*name it with --config' "${call[@]}" "$node_address" Show
echo "{modules: ['$build/tests/cli/libmirror.so'], scenes: {hall: {type: Hall}}}" >mirror.yaml
start_node "$troupe" mirror.yaml --set limits.shutdown_ms=0

# comes_back FIELDS [PART]: the reply has that part, or else all within the outer braces of FIELDS.
comes_back() {
    expect 0 "${call[@]}" "$node_address" Show "$1"
    local inner=${1#'{"all":{'}
    [[ $out == *"${2:-${inner%'}}'}}"* ]] || fail "sent $1, got $out"
    inner=${out#'{"Show":'}
    local first=$out
    expect 0 "${call[@]}" "$node_address" Show "${inner%\}}"
    [[ $out == "$first" ]] || fail "the output does not read back: $first became $out"
}
comes_back '{"all":{"scalars":{"i32":-2147483648,"i64":"-9223372036854775808","u32":4294967295,"u64":"18446744073709551615","s32":-1,"s64":"-2","f32":3,"f64":"4","sf32":-5,"sf64":"-6","real":0.5,"precise":"-Infinity","flag":true,"colour":"BLUE","narrow":0}}}'
comes_back '{"all":{"texts":["é\n","🎭",""],"blobs":["AP8=",""],"flags":[true,false],"reals":["NaN",1.5],"unpacked":[-1],"colours":["GREEN",7]}}'
comes_back '{"all":{"names":{"-7":"x"},"blob":"YQ=="}}'
comes_back '{"all":{"tree":{"left":{"numbers":[1,"2"]},"text":null}}}' '"numbers":["1","2"]'
comes_back '{"truths":{"true":1}}' '{"Show":{"truths":{"true":"1"}}}'
old='{"needed_text":"a","needed_data":"Yg==","needed_number":1.0,"list":[]}'
comes_back "{\"old\":$old}" "$old"

# wrong FIELDS PATTERN
wrong() {
    refused "troupe: Show: $2" "${call[@]}" "$node_address" Show "$1"
}
wrong '{"all":{"tre":{}}}' 'all: tre: unknown field; did you mean tree?'
wrong '{"all":{"count":-1}}' 'all: count: expected a whole number from 0 to 4294967295, not -1'
wrong '{"all":{"count":1.5}}' 'all: count: expected a whole number*'
wrong '{"all":{"count":1,"word":"a"}}' 'all: word: it shares a oneof with count'
wrong '{"all":{"word":1}}' 'all: word: expected a string, not 1'
wrong '{"all":{"blob":"!"}}' 'all: blob: expected base64*'
wrong '{"all":{"reals":[1e39]}}' 'all: reals: expected a number that fits a float*'
wrong '{"all":{"colours":["PINK"]}}' 'all: colours: kinds.Colour has no value "PINK"'
wrong '{"all":{"others":[{},3]}}' 'all: others: expected an object, not 3'
wrong '{"all":{"names":{"x":"y"}}}' 'all: names: key: expected a whole number*'
wrong '{"old":{}}' 'old: needed_text is required'
wrong '{"truths":{"true":18446744073709551615}}' 'not JSON: *put it in quotes'
wrong '{"all":{},"all":{}}' 'not JSON: duplicate*'
wrong '{all}' 'not JSON: *'
refused '*Add could be kinds.Add or mirror.Add*' "${call[@]}" "$node_address" Add
fails 'troupe: *: timed out*' "$node_address" Hang --timeout 0.3
stop_node TERM
