# shellcheck shell=bash
# Starts the script that examples_test.cc makes of a page. It runs in a scratch folder, which is
# also its home.
set -Eeuo pipefail

# An example can run only these and our own programs, so none installs or fetches anything.
mkdir -p tools etc/prometheus mnt run/ctxvc srv tmp
for tool in bash cat chmod curl grep jq ln mkdir mv openssl sed setsid sh sleep true; do
  ln -s "$(type -P "$tool")" tools
done
export PATH=${PATH%%:*}:$HOME/tools BROWSER=true ORDERS_KEY=key WEBHOOK_KEY=key MODEL_API_KEY=key
socket=$XDG_DATA_HOME/ctxvc/ctxvc.sock
place=shell.sh

stop_daemons() {
  ctxvc stop --address "unix:$socket" || true
  ctxvc stop --address "unix:$HOME/production/ctxvc.sock" || true
  wait
} &>/dev/null
trap stop_daemons EXIT
trap 'echo "$place: this failed: $BASH_COMMAND" >&2' ERR

between_blocks() { :; }
next_block() {
  place=$1
  between_blocks
}

# serve SOCKET FLAG...: fails if the daemon doesn't start.
serve() {
  ctxvcd --socket "$@" 2>daemon.log &
  until ctxvc ping --address "unix:$1" &>/dev/null; do
    kill -0 $! 2>/dev/null || { cat daemon.log >&2 && return 1; }
    sleep 0.01
  done
}

# The block is a policy, and becomes policy.yaml; or the daemon starts again with it.
use_yaml() {
  cat >config.yaml
  if ctxvc policy set policy-example config.yaml; then
    mv config.yaml policy.yaml
  else
    ctxvc stop
    serve "$socket" --config config.yaml
  fi
}

without_what_varies() { sed -E 's/\b[0-9a-f]{10,}\b/ID/g; s/\b[0-9]+ s\b/AGE/g; s/ +/ /g; s/ $//'; }

# The lines on standard input are among those of the last command, one after another.
was_printed() {
  local shown printed
  shown=$(without_what_varies)
  printed=$(without_what_varies <printed)
  [[ $'\n'$printed$'\n' == *$'\n'"$shown"$'\n'* ]] && return
  printf '%s shows:\n%s\nbut this was printed:\n%s\n' "$place" "$shown" "$(<printed)" >&2
  exit 1
}

run_client_example() {
  client_example "unix:$socket" >printed
  was_printed <<<'{"role":"user","content":"Make it euros."}'
}

make_certificates() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost \
    -keyout server.key -out server.pem
  ln server.pem clients.pem
}

production() { ctxvc --address "unix:$HOME/production/ctxvc.sock" "$@"; }

# What a page takes for granted, beyond the README's commands. $URL is an empty database.
set_up() {
  place="the set-up of $1"
  case $1 in
    clients) ln -s "$socket" run/ctxvc/b.sock ;;
    debugging)
      ctxvc append support/42 user 'ORD-123 was charged in dollars.'
      ctxvc set support/42 currency USD --source user:chat
      ctxvc policy set support/42 - <<<'fields: {session: {currency: {values: [EUR]}}}'
      ;;
    forgetting)
      ctxvc set support/42 phone '+1 415 555 0199'
      ctxvc append support/42 user 'Write to ada@example.com.'
      ctxvc set users/17 language de
      ;;
    health)
      ctxvc policy set support/7 - <<<'fields: {session: {currency: {required: true}}}'
      ctxvc append support/7 user 'I paid 40 EUR, and would like it back.'
      ctxvc set support/7 currency EUR --source user:chat
      ctxvc set support/7 window_days 30 --layer knowledge
      ctxvc set support/7 mood calm --source model:triage
      ctxvc set support/7 currency USD --source web:rates || (($? == 3))
      ctxvc render support/7
      ;;
    http) make_certificates ;;
    langgraph)
      ctxvc append langgraph/refund-7 user 'Refund me, and write to ada@example.com.'
      ctxvc append langgraph/refund-7 assistant 'Refunded.'
      ;;
    moving)
      serve "$HOME/production/ctxvc.sock" --data production --http 127.0.0.1:0
      # shellcheck disable=SC2034 # It stands for the page's address.
      PRODUCTION=$(grep -o 'http://127.0.0.1:[0-9]*' daemon.log)
      production token create --prefix support >production.token
      production append support/117 user 'Make it euros.'
      # shellcheck disable=SC2016 # For the script to expand.
      printf '#!/bin/sh\n! ctxvc get "$CTXVC_CONTEXT" currency "$CTXVC_REV"\n' >is-it-right.sh
      chmod +x is-it-right.sh
      # shellcheck disable=SC2317 # `next_block` calls it.
      between_blocks() { production set support/117 currency "USD at $place"; }
      ;;
    replay)
      ctxvc set kb window '90 days'
      ctxvc inherit chat kb
      ctxvc commit chat --render --json >turn.json <<<'{"settings": {"model": "m"}}'
      ctxvc append chat assistant 'You have 90 days.' --receipt turn.json
      ;;
    postgres)
      make_certificates
      [[ $URL =~ @127\.0\.0\.1:([0-9]+)/ ]]
      export PGHOST=127.0.0.1 PGPORT=${BASH_REMATCH[1]} PGUSER=postgres
      ln -s /usr/lib/postgresql/15/bin/create{user,db} tools
      # With no terminal, it reads the password from standard input.
      # shellcheck disable=SC2317 # The page calls it.
      createuser() { setsid --wait createuser "$@" <<<$'secret\nsecret'; }
      echo "postgresql://ctxvc:secret@$PGHOST:$PGPORT/ctxvc" >postgres.url
      ;;
  esac
}
