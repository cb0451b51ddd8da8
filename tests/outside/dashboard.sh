#!/usr/bin/env bash
# The dashboard, in headless Chromium. It leaves dashboard.png in the build folder.
source tests/outside/common.sh

need_browser
cp "$build/tests/services/admin/libclinic.so" "$scratch"
cat >"$scratch/clinic.yaml" <<END
{ workers: 2, modules: [libclinic.so], scenes: { clinic: { type: Clinic } },
  location: { nodes: a }, cluster: { timeout_ms: 60000 }, nodes: { a: {}, b: {} } }
END
start_cluster "$troupe" "$scratch/clinic.yaml"
NODE_PATH=$build/tests/outside/node_modules node tests/outside/dashboard.js "$browser" \
    "$(grep -oPm1 'the dashboard is at \K\S+' "$scratch/node.log")" "$build/dashboard.png" \
    "$peer_pid"
peer_pid=
stop_node KILL || true
