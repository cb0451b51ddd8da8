#!/usr/bin/env bash
# FetchContent builds Troupe within another project. A whole build is slow, so this one also leaves
# out all that can be left out.
source tests/cli/common.sh

repository=$scratch/repository
mkdir "$repository"
tar -c --exclude='./build*' --exclude=./.git --exclude=node_modules . |
    tar -xC "$repository" --no-same-owner
(
    cd "$repository"
    export GIT_CONFIG_GLOBAL=/dev/null
    git init -q -b main
    git add .
    git -c user.name=Test -c user.email=test@localhost commit -qm 'The working tree'
)

mapfile -t features < <(grep -oP '^troupe_feature\(\K\w+' cmake/Features.cmake)
features=("${features[@]/#/-DTROUPE_}")
cp -r tests/cli/fetcher "$scratch"
cd "$scratch/fetcher"
cmake -B build -G "$generator" "-DTROUPE_URL=file://$repository" "${features[@]/%/=OFF}"
cmake --build build --parallel "$(nproc)"
troupe=$(<build/command.txt)

expect 0 build/embedder/embedder
[[ $out == lobby ]] || fail "the program printed: $out"
[[ $(ldd build/embedder/embedder) == *libjemalloc* ]] || fail "the program does not use jemalloc"
start_node "$troupe" build/world/world.yaml
build/world/robots "$node_address" --robots 20 --seconds 1
stop_node TERM

cmake --install build --prefix "$scratch/prefix"
[[ ! -e $scratch/prefix ]] || fail "Troupe added itself to the project's installation"

[[ $(ldd "$troupe") =~ libssl|libpq|libcurl ]] && fail "it still needs ${BASH_REMATCH[0]}"
for command in check run; do
    refused '--set store.url: *-DTROUPE_POSTGRES=OFF' \
        "$troupe" "$command" build/world/world.yaml --set store.url=postgresql:///troupe
    refused '--set cluster.etcd: *-DTROUPE_ETCD=OFF' \
        "$troupe" "$command" build/world/world.yaml --set cluster.etcd=http://127.0.0.1:1
    refused '--set gate.tls.certificate: *-DTROUPE_TLS=OFF' \
        "$troupe" "$command" build/world/world.yaml \
        --set 'gate.tls={listen: "127.0.0.1:0", certificate: a.pem, key: a.key}'
done
