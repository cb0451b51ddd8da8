#!/usr/bin/env bash
# run.sh BUILD [SECONDS]: runs each fuzz target for that long, and keeps what it finds in BUILD/corpus
# for the next time. Without SECONDS it runs briefly, from the seeds alone and a fixed random seed.
set -euo pipefail

build=$1
if (($# > 1)); then
    corpus=$build/corpus
    options=("-max_total_time=$2" -use_value_profile=1)
else
    corpus=$(mktemp -d)
    trap 'rm -rf "$corpus"' EXIT
    options=(-seed=1 -runs=20000)
fi

# seed TARGET BYTES...: a good input for each argument. Except in frames, the first byte is a choice.
seed() {
    mkdir -p "$corpus/$1"
    for ((i = 2; i <= $#; i++)); do
        printf '%b' "${!i}" >"$corpus/$1/seed-$i"
    done
}

request='GET /?a HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n'
request+='Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n'
message='\x82\x88mask12345678'
binary='\r\n\r\n\x00\r\nQUIT\n'

seed frames '\x0a\0\0\0\x01\0\0\0\x07\0\0\0hi\x10\0\0\0\x62\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0'
seed handshake "\\x00${request}Host: a.test:1\\r\\nOrigin: http://a.test\\r\\n\\r\\n$message" \
    "\\x07${request}Host: [::1]\\r\\nOrigin: https://b.test\\r\\n\\r\\n"
seed websocket "\\x00$message"'\x02\x82mask12\x89\x81mask1\x80\x86mask345678\x88\x83\0\0\0\0\x03\xe8a' \
    '\x09\x82\xfe\x00\x80mask'"$(printf '%0128d' 0)"
seed proxy '\x00PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\nrest' '\x01PROXY TCP6 ::1 ::2 1 2\r\n' \
    '\x02PROXY UNKNOWN\r\n' "\\x00$binary"'\x21\x11\x00\x0chostHOSTppPPrest' \
    "\\x03$binary"'\x21\x21\x00\x24'"$(printf '%040d' 0)"
seed protobuf '\x00\x0a\x02\x08\x01\x12\x05\x0a\x03\xe2\x82\xac\x52\x05\x0a\x01k\x12\x00\xba\x01\x00' \
    '\x01\x08\x96\x01\x3dfour\x41eight---\x78\x01' '\x02\x12\x04\x1a\x02\x30\x01\x22\x02\x01\x02' \
    '\x03\x32\x01a\x3a\x01b\x41eight---\x50\x01'

for target in frames handshake protobuf proxy websocket; do
    log=$build/fuzz-$target.log
    if ! "$build/tests/fuzz/fuzz_$target" "${options[@]}" -timeout=20 -artifact_prefix="$build/" \
        "$corpus/$target" 2>"$log"; then
        tail -n 50 "$log" >&2
        exit 1
    fi
    echo "$target: $(tail -n 1 "$log")"
done
