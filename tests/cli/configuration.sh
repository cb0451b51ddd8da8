#!/usr/bin/env bash
# A wrong configuration gives one line with the file, the line and the key, and exit status 2.
source tests/cli/common.sh

mkdir "$scratch/site"
cd "$scratch/site"
cp "$world/libworld.so" .
cat >good.yaml <<'END'
workers: 2
modules: [libworld.so]
scenes:
  map: { type: Map, count: 3 }
  last: { type: Map, worker: 1 }
gate:
  listen: 127.0.0.1:0
END

# wrong EDIT PATTERN: neither command takes good.yaml after this edit by sed.
wrong() {
    sed "$1" good.yaml >bad.yaml
    refused "bad.yaml:$2" "$troupe" check bad.yaml
    refused "bad.yaml:$2" "$troupe" run bad.yaml
}

wrong 's/listen/lisen/' '7: gate.lisen: unknown key; did you mean listen?'
wrong 's/count: 3/count: many/' '4: scenes.map.count: *"many"'
wrong 's/libworld/libmissing/' '2: modules.0: *libmissing.so: No such file*'
wrong 's/libworld.so/good.yaml/' '2: modules.0: *good.yaml*'
wrong 's/Map, worker/Dungeon, worker/' '5: scenes.last.type: *Dungeon*'
wrong 's/Map, worker/MAP, worker/' '5: scenes.last.type: *"MAP"; did you mean Map?'
refused 'absent.yaml: *No such file*' "$troupe" run absent.yaml
refused '--set workers: *"0"' "$troupe" run good.yaml --set workers=0

start_node "$troupe" good.yaml
sed "s/127.0.0.1:0/$node_address/" good.yaml >busy.yaml
refused 'busy.yaml:7: gate.listen: *in use*' "$troupe" run busy.yaml

# Checking opens no port, so it passes while the port is taken, and it writes nothing.
rm -rf data
before=$(ls -lAR --full-time)
expect 0 "$troupe" check busy.yaml --set scenes.map.count=4
[[ $(ls -lAR --full-time) == "$before" ]] || fail "check wrote a file"
[[ $out == *map.0* && $out == *map.3* && $out == *last* ]] || fail "scenes are missing: $out"
stop_node TERM
