#!/usr/bin/env bash
# Writes dump.sql, hold.plan, reactivation.plan and tokens.json with the release of schema 1.
# Usage: generate.sh EMPTY_DATABASE_URL [WEIR_BINARY]
# Without WEIR_BINARY it builds the commit. It needs curl, jq, psql and pg_dump.
set -euo pipefail

commit=e84a558
export WEIR_DATABASE_URL=$1 FIXTURE_PASSWORD=fixture-password
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$tmp"' EXIT

git -C "$(git rev-parse --show-toplevel)" archive $commit | tar -x -C "$tmp"
cp fakehub.go "$tmp"
go -C "$tmp" build -o fakehub fakehub.go
weir=${2:-$tmp/weir}
[ $# -gt 1 ] || go -C "$tmp" build -o weir ./cmd/weir

query() { psql -XAtc "$1" "$WEIR_DATABASE_URL"; }
wait_until() { until [ "$(query "SELECT $1" 2>/dev/null)" = t ]; do sleep 0.2; done; }
post() { curl -sSf -H "Authorization: Bearer $scanner_token" -d "$2" "$server/api/v1/$1"; }
claim() { post claims '{"scanner":"syft","sources":["hub"],"owner":"fixture","lease_seconds":3600}' | jq -c '.claims[0]'; }
post_claim() { post "$1" "$(jq -c "$3" <<<"$2")" >/dev/null; }
write_config() {
	cat >"$tmp/weir.yaml" <<END
scanners: [syft]
sources:
  hub:
    url: $hub
    accounts: [{username: fixture, token_env: FIXTURE_PASSWORD}]
    queries: [$1]
    page_size: 2
    pass_interval: 0
    requests_per_minute: 6000
    retry: {backoff_min: 1h}
    resolver: {refresh_interval: 1h}
    scan: {rescan_interval: 7d}
  ci: {driver: external, platform: github, queries: [$2]}
END
}

mkfifo "$tmp/url"
"$tmp/fakehub" >"$tmp/url" &
read -r hub <"$tmp/url"
write_config 'web, legacy' nightly
"$weir" serve --config "$tmp/weir.yaml" --listen 127.0.0.1:0 --log-level error &
node=$!
wait_until "count(*) = 6 FROM weir.listings"
server=$(query "SELECT url FROM weir.server_url")

scanner_token=$("$weir" token create --role scanner --name build-host)
revoked_token=$("$weir" token create --role viewer --name revoked)
"$weir" token revoke revoked

for outcome in done failed retry; do
	post_claim claims/complete "$(claim)" "{claims: [{id, token, outcome: \"$outcome\", result: {packages: 3}}]}"
done
leased=$(claim)
reserved=$(claim)
post_claim claims/reserve "$reserved" '{claims: [{id, token}], lease_seconds: 3600}'
submitted=$(claim)
post_claim contents/acquire "$submitted" '{claims: [{id, token, digest: (.target | split("@")[1])}]}'
post_claim contents/submit "$submitted" '{id, token, ttl_seconds: 3600}'
post_claim claims/complete "$submitted" '{claims: [{id, token, outcome: "released", delay_seconds: 3600}]}'

"$weir" enqueue --source ci --query nightly build-1 build-2
"$weir" enqueue --source ci --query incident-4711 build-3
"$weir" source pause hub
write_config web ''
"$weir" config apply --config "$tmp/weir.yaml"
hash=$("$weir" policy plan --source hub --out hold.plan --json | jq -r .hash)
"$weir" policy apply hold.plan --hash "$hash" --reason "no longer shipped" --actor operator
"$weir" policy plan --reactivate "$hash" --out reactivation.plan
kill $node
wait $node

jq -n --arg scanner_token "$scanner_token" --arg revoked_token "$revoked_token" --argjson leased "$leased" --argjson reserved "$reserved" \
	--argjson submitted "$submitted" '$ARGS.named' >tokens.json
# Backslash commands are for psql only.
pg_dump --no-owner --no-privileges --rows-per-insert 100 "$WEIR_DATABASE_URL" | grep -v -e '^\\' -e '^--' -e '^$' |
	sed "s/\b$(hostname)/node/g" >dump.sql
