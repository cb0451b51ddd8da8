#!/usr/bin/env bash
# The JavaScript client, against protobufjs and against the demo.
source tests/outside/common.sh

export NODE_PATH=$build/tests/outside/node_modules
node tests/outside/js_codec.js

export NODE_EXTRA_CA_CERTS=$certificates/first.pem
for grace_ms in 30000 0; do
    start_secure_node --set "gate.resume_grace_ms=$grace_ms"
    node tests/outside/js_client.js "$(address_of gate.websocket)" "$grace_ms" \
        "$(address_of gate.tls.websocket)"
    stop_node TERM
done
