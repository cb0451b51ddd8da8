#!/usr/bin/env bash
source tests/cli/common.sh

expect 0 "$troupe" --version
[[ $out =~ ^troupe\ [0-9]+\.[0-9]+\.[0-9]+$ ]] || fail "version: $out"

expect 0 "$troupe" --help
help=$out
for command in new run check call ctl bench; do
    [[ $help == *"  $command "* ]] || fail "the help leaves out $command"
    expect 0 "$troupe" "$command" --help
    [[ $out == [Uu]sage:*" $command "* ]] || fail "$command has no help of its own: $out"
    [[ $("$troupe" help "$command") == "$out" ]] || fail "help $command differs"
done
[[ $("$troupe" help) == "$help" ]] || fail "help differs from --help"
expect 0 "$build/bin/protoc-gen-troupe" --help
[[ $out == Usage:* ]] || fail "the plugin has no help: $out"

expect 2 "$troupe"
[[ $err == "$help" ]] || fail "no usage without arguments: $err"
refused '*unknown command "walk"*' "$troupe" walk
refused '*unknown command "chekc"; did you mean check?' "$troupe" chekc
refused '*did you mean run?' "$troupe" rnu
refused '*did you mean --version?' "$troupe" -version
refused '*unknown command "frobnicate"; try --help' "$troupe" frobnicate
refused '*did you mean reload?' "$troupe" ctl --data data relaod
refused '*--watch takes no value*' "$troupe" run w.yaml --watch=yes
refused '*--watch is only for run*' "$troupe" check w.yaml --watch
refused '*exactly one folder*' "$troupe" new
refused '*unknown option "--sett"; did you mean --set?' "$troupe" run w.yaml --sett a=1
refused '*unknown option "-x"*' "$troupe" run -xy w.yaml
refused '*--set needs KEY=VALUE*' "$troupe" run w.yaml --set
refused '*exactly one configuration file*' "$troupe" run
refused '*exactly one configuration file*' "$troupe" check a.yaml b.yaml

"$troupe" --version >/dev/full 2>"$scratch/err" && fail "lost output went unnoticed"
grep -q 'cannot write' "$scratch/err"
