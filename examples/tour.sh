# shellcheck shell=bash
# What the examples share: a scratch folder to work in, a daemon, and ways to narrate.

scratch=$(mktemp -d)
cd "$scratch" || exit
export CTXVC_ADDRESS=unix:$scratch/socket
servers=()

clean_up() {
  kill "${servers[@]}" 2>/dev/null || true
  wait || true
  rm -rf "$scratch"
}
trap clean_up EXIT

# Takes its configuration from standard input.
start_daemon() {
  cat >config.yaml
  ctxvcd --data data --socket "$scratch/socket" --config config.yaml 2>daemon.log &
  servers+=($!)
  until ctxvc ping &>/dev/null; do
    if ! kill -0 $! 2>/dev/null; then
      cat daemon.log >&2
      exit 1
    fi
    sleep 0.05
  done
}

bold='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then bold=$'\e[1m' plain=$'\e[0m'; fi

heading() { printf '\n\n%s== %s ==%s\n' "$bold" "$1" "$plain"; }
explain() { printf '\n# %s\n' "$1"; }

run() {
  printf '%s$ %s%s\n' "$bold" "$1" "$plain"
  eval "$1" 2>&1
}

run_failing() {
  local status=0
  run "$1" || status=$?
  echo "(exit $status)"
  ((status != 0))
}
