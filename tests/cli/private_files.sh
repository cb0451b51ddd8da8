#!/usr/bin/env bash
# Under the widest umask, only the owner can read a node's data or the manual's cluster secret.
page=$PWD/docs/cluster.md
source tests/cli/counter_common.sh
umask 0

recipe=$(grep -m1 urandom "$page") || fail "$page has no recipe for the secret"
bash -c "${recipe//\/etc\/troupe/$scratch}"
run_counter+=(--set nodes.a.listen=127.0.0.1:0 --set cluster.secret_file=secret)
start_counter "${run_counter[@]}"
[[ -s data/a/store.sqlite-wal ]] || fail "the store's files are missing: $(ls data/a)"
exposed=$(find secret data -perm /077)
[[ -z $exposed ]] || fail "others have access to: $exposed"
stop_counter
! grep world-readable node.log || fail "a warning for a private file"

chmod o+r secret
start_counter "${run_counter[@]}"
grep -q 'warning: .*secret is world-readable' node.log || fail "no warning: $(<node.log)"
stop_counter
