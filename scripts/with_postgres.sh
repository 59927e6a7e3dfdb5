#!/usr/bin/env bash
# Runs a command while a throwaway PostgreSQL server listens on loopback: scripts/with_postgres.sh make test
set -euo pipefail

# Debian keeps the server's programs off the PATH.
for folder in /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done
if ! command -v initdb > /dev/null; then
    echo "PostgreSQL's initdb was not found. Install the server, as with: apt-get install postgresql" >&2
    exit 1
fi

home=$(mktemp -d)
password=$(python3 -c 'import secrets; print(secrets.token_hex())')
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
echo "$password" > "$home/password"
owner=()
if [ "$(id -u)" = 0 ]; then  # the server refuses to run as root
    chown -R postgres "$home"
    owner=(runuser -u postgres --)
fi
server() { (cd "$home" && ${owner[@]+"${owner[@]}"} "$(command -v "$1")" -D data "${@:2}" > /dev/null); }
trap 'server pg_ctl -m immediate stop || true; rm -rf "$home"' EXIT

server initdb --no-sync --no-locale -E UTF8 -U postgres -A scram-sha-256 --pwfile password
server pg_ctl -l log -o "-F -h 127.0.0.1 -p $port -k ''" start
SEQKIT_TEST_POSTGRES="postgresql://postgres:$password@127.0.0.1:$port/postgres" "$@"
