#!/usr/bin/env bash
# elastic_demo.sh BUILD [OPTION]...: runs the robots, with these options, against three nodes of an
# elastic cluster. Run it from the top of the checkout, under with_postgres.sh.
set -euo pipefail
source scripts/node.sh
source scripts/elastic.sh

prepare_members "$1/bin/troupe" "$1/examples/world/world-etcd.yaml"
start_members a b c
verdict=0
"$1/examples/world/robots" "$node_address" "${@:2}" || verdict=$?
stop_members a b c
exit "$verdict"
