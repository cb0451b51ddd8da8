#!/usr/bin/env bash
# The demo's page, in headless Chromium among the robots. It leaves page.png in the build folder.
source tests/outside/common.sh

need_browser
start_node "$troupe" "$world/world.yaml" --set scenes.map.count=2
"$world/robots" "$node_address" --robots 800 --seconds 300 --stroll 2>/dev/null &
robots=$!
NODE_PATH=$build/tests/outside/node_modules node tests/outside/page.js \
    "$browser" "$world/page" "$(address_of gate.websocket)" "$build/page.png"
kill "$robots"
stop_node TERM
