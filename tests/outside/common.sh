# shellcheck shell=bash
source tests/cli/common.sh

certificates=$build/tests/certificates

# install_certificate NAME: puts one of the tests' certificates where the node reads its own.
install_certificate() {
    cp "$certificates/$1.pem" "$scratch/node.pem"
    cp "$certificates/$1.key" "$scratch/node.key"
}

# start_secure_node [ARGUMENT]...: the demo, with all four kinds of port.
start_secure_node() {
    install_certificate first
    start_node "$troupe" "$world/world.yaml" \
        --set gate.tls.listen=127.0.0.1:0 --set gate.tls.websocket=127.0.0.1:0 \
        --set "gate.tls.certificate=$scratch/node.pem" --set "gate.tls.key=$scratch/node.key" "$@"
}

# address_of KEY: where the node listens for that key of its configuration.
address_of() {
    grep -oPm1 " $1 listening on \\K\\S+" "$scratch/node.log"
}

# need_browser: sets $browser, or skips the test.
need_browser() {
    # shellcheck disable=SC2034 # For the caller.
    browser=$(command -v "${CHROMIUM:-chromium}") || {
        echo "Skipped: there is no chromium on the PATH or in CHROMIUM"
        exit 77
    }
}
