#!/usr/bin/env bash
# npm's ws and protobufjs play the demo, with and without TLS, over either kind of I/O.
source tests/outside/common.sh

for io in auto epoll; do
    start_secure_node --set "io=$io" --set 'gate.origins=[https://game.example]'
    NODE_PATH=$build/tests/outside/node_modules node tests/outside/websocket.js \
        "$certificates/first.pem" "ws://$(address_of gate.websocket)" \
        "wss://$(address_of gate.tls.websocket)"
    stop_node TERM
done
