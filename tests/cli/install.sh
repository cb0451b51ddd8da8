#!/usr/bin/env bash
# An installation serves projects outside the checkout, wherever it is put.
source tests/cli/common.sh

prefix=$scratch/moved
cmake --install "$build" --prefix "$scratch/prefix"
mv "$scratch/prefix" "$prefix"
[[ $(ldd "$prefix/bin/troupe") == *"libtroupe.so"*" => $prefix/"* ]] ||
    fail "the command does not use the library beside it"
[[ $(ldd "$prefix/bin/troupe") == *libjemalloc* ]] || fail "the command does not use jemalloc"

# build_alone FOLDER: builds a copy of it against the installation, in $scratch/NAME/build.
build_alone() {
    local copy=$scratch/${1##*/}
    cp -r "$1" "$copy"
    cmake -S "$copy" -B "$copy/build" "-DCMAKE_PREFIX_PATH=$prefix" -G "$generator"
    cmake --build "$copy/build"
}

build_alone examples/world
ctest --test-dir "$scratch/world/build" --no-tests=error --output-on-failure
diff -r "$world/page" "$scratch/world/build/page" || fail "the page is not whole"
cp "$world/world.yaml" "$scratch/world/build"
expect 0 "$prefix/bin/troupe" check "$scratch/world/build/world.yaml"
[[ $out == *map.0* ]] || fail "no plan: $out"

# runs_on_jemalloc PROGRAM
runs_on_jemalloc() {
    expect 0 "$1"
    [[ $out == lobby ]] || fail "$1 printed: $out"
    [[ $(ldd "$1") == *libjemalloc* ]] || fail "$1 does not use jemalloc"
}

build_alone tests/cli/embedder
runs_on_jemalloc "$scratch/embedder/build/embedder"

package=$(find "$prefix" -name troupe.pc)
read -ra flags <<<"$(pkg-config --cflags --libs "$package")"
cc tests/cli/embedder/main.c -o "$scratch/by-pkg-config" "${flags[@]}" \
    "-Wl,-rpath,$(pkg-config --variable=libdir "$package")"
runs_on_jemalloc "$scratch/by-pkg-config"
