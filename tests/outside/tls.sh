#!/usr/bin/env bash
# openssl s_client plays the demo, and sees a new certificate after a reload.
source tests/outside/common.sh

guest='\x08\x00\x00\x00\x73\x00\x00\x00\x01\x00\x00\x00'
look='\x08\x00\x00\x00\x71\x00\x00\x00\x02\x00\x00\x00'
impossible_length='\x00\x00\x00\x00' # Has the node answer what came before it, and close.

# converse AUTHORITY [OPTION]...: sends standard input, and keeps the answers in $scratch/answers.
converse() {
    openssl s_client -connect "$(address_of gate.tls.listen)" -quiet -verify_return_error \
        -CAfile "$certificates/$1.pem" -verify_ip 127.0.0.1 "${@:2}" >"$scratch/answers"
}

# play AUTHORITY [OPTION]...
play() {
    converse "$@" < <(printf '%b' "$guest$look$impossible_length") &&
        grep -qa 'Welcome to the world' "$scratch/answers"
}

reload() { "$troupe" ctl --data "$scratch/data" reload; }

# Its clients are held open across reloads, which take their time on a busy machine.
start_secure_node --set gate.login_timeout_ms=0
play first -tls1_3 || fail "TLS 1.3 was not served"
play first -tls1_2 || fail "TLS 1.2 was not served"
play first -tls1_1 -cipher DEFAULT@SECLEVEL=0 && fail "TLS 1.1 was served"
wait_for_log 'TLS failed: unsupported protocol'

cp "$certificates/second.pem" "$scratch/node.pem"
expect 1 reload
[[ $err == *node.key*mismatch* ]] || fail "a certificate without its key gave: $err"
play first || fail "a refused reload changed the certificate"

mkfifo "$scratch/held"
: >"$scratch/answers"
converse first <"$scratch/held" &
exec {held}>"$scratch/held"
printf '%b' "$guest" >&"$held"
until [[ -s $scratch/answers ]]; do sleep 0.05; done
install_certificate second
reload
printf '%b' "$look$impossible_length" >&"$held"
wait $!
grep -qa 'Welcome to the world' "$scratch/answers" || fail "the reload cut a connection"

# Connections go to the workers in turn, and each must have the new certificate.
for _ in 1 2; do
    play second || fail "the new certificate is not in use"
done
play first && fail "the old certificate is still in use"
stop_node TERM

rm "$scratch/node.key"
refused '*gate.tls.certificate: cannot use *node.key*No such file*' "$troupe" check \
    "$world/world.yaml" --set gate.tls.listen=127.0.0.1:0 \
    --set "gate.tls.certificate=$scratch/node.pem" --set "gate.tls.key=$scratch/node.key"
