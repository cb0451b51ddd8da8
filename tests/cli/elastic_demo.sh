#!/usr/bin/env bash
# What ./dev elastic runs, with fewer robots.
source tests/cli/common.sh

expect 0 scripts/elastic_demo.sh "$build" --robots 20 --seconds 0.5
[[ $out == *'No whisper was lost'* ]] || fail "$out"
