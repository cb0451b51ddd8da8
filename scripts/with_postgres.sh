#!/usr/bin/env bash
# with_postgres.sh COMMAND...: runs the command beside a PostgreSQL of its own, which lives in a
# temporary folder and listens only on a socket there. TROUPE_TEST_POSTGRES names that folder.
#
# Where that variable is set already, an option starts another server for the one that it names:
#   --standby         a streaming replica of it
#   --pgbouncer ROLE  a PgBouncer in transaction mode, which logs in to it as ROLE
set -euo pipefail

for initdb in /usr/lib/postgresql/*/bin/initdb; do :; done
[[ -x $initdb ]] || initdb=$(command -v initdb) || {
    echo "PostgreSQL is not installed" >&2
    exit 1
}
bin=$(dirname "$initdb")

folder=$(mktemp -d /tmp/troupe-postgres-XXXXXX)
server=
stop_signal=QUIT
[[ $1 != --pgbouncer ]] || stop_signal=TERM
# Ctrl-C may have ended the server first.
trap '[[ -z $server ]] || { kill "-$stop_signal" "$server" 2>/dev/null && wait "$server"; } || :
      rm -rf "$folder"' EXIT

# It refuses to run as root, and it must not outlive this script.
launch=(setpriv --pdeathsig "$stop_signal")
if ((EUID == 0)); then
    chown nobody "$folder"
    launch+=(--reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi
launch+=(env --chdir "$folder")

start_postgres() {
    # Its data does not outlast the command, so this server need not wait for the disk.
    "${launch[@]}" "$bin/postgres" -D data -k "$folder" -c listen_addresses= -c fsync=off \
        -c dynamic_shared_memory_type=mmap 2>"$folder/log" &
}

case $1 in
--standby)
    "${launch[@]}" "$bin/pg_basebackup" --pgdata data --host "$TROUPE_TEST_POSTGRES" \
        --username troupe --write-recovery-conf --checkpoint fast --no-sync
    start_postgres
    shift
    ;;
--pgbouncer)
    # It discards a session's state after each transaction, so nothing can depend on that by luck.
    cat >"$folder/pgbouncer.ini" <<END
[databases]
postgres = host=$TROUPE_TEST_POSTGRES user=$2
[pgbouncer]
unix_socket_dir = $folder
listen_port = 5432
auth_type = any
pool_mode = transaction
server_reset_query_always = 1
END
    chmod a+r "$folder/pgbouncer.ini"
    PATH=$PATH:/usr/sbin "${launch[@]}" pgbouncer pgbouncer.ini 2>"$folder/log" &
    shift 2
    ;;
*)
    "${launch[@]}" "$initdb" --pgdata data --username troupe --auth trust --no-sync --no-locale \
        --no-instructions >/dev/null
    start_postgres
    ;;
esac
server=$!
until "$bin/pg_isready" --quiet --host "$folder" --username troupe --dbname postgres; do
    kill -0 "$server" 2>/dev/null || {
        server=
        cat "$folder/log" >&2
        exit 1
    }
    sleep 0.05
done

TROUPE_TEST_POSTGRES=$folder "$@"
