#!/usr/bin/env bash
# troupe new overwrites nothing, and its project builds against the build folder too, anywhere.
source tests/cli/common.sh

project="$scratch/my games/café"
expect 0 "$troupe" new "$project"
echo mine >"$project/app.c"
expect 1 "$troupe" new "$project"
[[ $err == *'not empty'* && $(<"$project/app.c") == mine ]] || fail "it wrote over a project: $err"
expect 1 "$troupe" new "$project/app.c"

rm "$project"/*
echo mine >"$project/.gitignore"
expect 0 "$troupe" new "$project"
[[ $(<"$project/.gitignore") == mine ]] || fail "it wrote over a hidden file"

cd "$project"
mv test.c kept.c
echo 'A test that is behind the schema does not stop the server.' >test.c
expect 0 ./run --help
cp kept.c test.c
cmake --build build
ctest --test-dir build --no-tests=error --output-on-failure
sed -i 's/++self->visitors/1/' app.c
cmake --build build
! ctest --test-dir build 2>&1 || fail "the project's test passes a broken module"
