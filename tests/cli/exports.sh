#!/usr/bin/env bash
# The library exports only trp_ names, so it clashes with nothing in a program or a module.
source tests/cli/common.sh

expect 0 nm --dynamic --defined-only --just-symbols "$build/lib/libtroupe.so"
grep -qx trp_node_start <<<"$out" || fail "the API is not exported"
! grep -v '^trp_' <<<"$out" || fail "those are exported too"
