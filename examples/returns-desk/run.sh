#!/usr/bin/env bash
# A returns desk whose context keeps itself current, in a scratch store and with no model.
# Needs perl, and ctxvcd and ctxvc on PATH.
# shellcheck disable=SC2016  # Commands are printed as written, and expanded when they run.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=examples/tour.sh
source "$here/../tour.sh"
cp "$here/../returns-desk.policy.yaml" policy.yaml

mkfifo announcement
perl "$here/orders.pl" >announcement &
servers+=($!)
read -r port <announcement
start_daemon <<YAML
sources:
  orders: {url: 'http://127.0.0.1:$port/orders/{order}', prefix: returns, timeout: 5s}
YAML

# The daemon's jobs run about half a second after a write.
await_fact() {
  for _ in {1..300}; do
    if ctxvc get returns/7 "$1" &>/dev/null; then return; fi
    sleep 0.1
  done
  echo "The daemon has not written $1." >&2
  exit 1
}

turn() {
  printf 'customer: %s\n   agent: %s\n' "$1" "$2"
  ctxvc append returns/7 user "$1" >/dev/null
  ctxvc append returns/7 assistant "$2" >/dev/null
}

heading "1. Every conversation inherits the desk's policy and knowledge"
echo
run 'ctxvc set shop/knowledge return_days 30 --json-value --layer knowledge'
run "ctxvc set shop/knowledge colours '{\"c-17\": [\"navy\", \"#0A2E5C\"]}' --json-value --layer knowledge"
run 'ctxvc tag shop/knowledge v1'
run 'ctxvc policy set shop/desk policy.yaml'
run 'ctxvc inherit shop/desk shop/knowledge v1'
run 'ctxvc inherit returns/7 shop/desk'
run 'ctxvc set returns/7 customer_id C-204817'

heading "2. Anchors, and an alias table"
echo
turn 'The navy coat of order GB20417735 came yesterday. I paid £89.50, and it is too small.' \
  'I am sorry that it does not fit. Let me look the order up, and see what we can do for you.'
await_fact anchor/000000000/3

explain "The daemon has stored the colour, the order, the day and the amount."
run 'ctxvc show returns/7 | grep anchor/0'

explain "The prompt says which of the catalogue's colours is meant."
run 'ctxvc render returns/7 |& grep colours'

heading "3. A source fills a field, and falls back"
echo
run 'ctxvc set returns/7 order_id GB20417735'
run 'ctxvc refresh returns/7'

explain "The order service goes down. The last good value serves, and is marked."
run 'touch outage'
run 'ctxvc refresh returns/7'
run 'ctxvc render returns/7 |& grep order_status'

heading "4. A hot patch"

explain "For a week, a wrong size may be sent back later. No conversation is written to."
run "ctxvc set shop/desk return_days 60 --json-value --layer knowledge --ttl 7d --when '{fact: problem, is: size}'"
run 'ctxvc render returns/7 |& grep return_days'

explain "It applies once a conversation meets its condition."
run 'ctxvc set returns/7 problem size'
run 'ctxvc render returns/7 |& grep return_days'

heading "5. A learned preference"
echo
turn 'Send me the label by mail. No texts, please, as my phone is for work.' \
  'Of course. The label will be in your inbox within the hour, with a packing slip.'
turn 'Your courier has just sent me a text about the pickup. I said no texts.' \
  'That should not have happened. I have asked the courier to write by mail instead.'
turn 'And no SMS about the refund either, if you can help it.' \
  'Understood. Everything about this return will come by mail from now on.'
await_fact sms_opt_out

explain "Said three times, it becomes a fact, though only an inferred one."
run 'ctxvc render returns/7 |& grep sms_opt_out'

heading "6. A graded window"
echo
turn 'Do I have to use the box that it came in? The cat has moved into it.' \
  'Any sturdy box or bag will do, as long as the coat stays dry and has its tags on.'
turn 'One of the tags came off when I tried it on, but I still have it.' \
  'That is no trouble. Put the loose tag in a pocket, and the warehouse will find it.'
turn 'Can my neighbour hand the parcel over if I am out?' \
  'Yes. The courier only scans the label, and asks for no signature.'

explain "On a short budget the first turns are left out, but not their order and amount."
run 'ctxvc render returns/7 --budget 350'

heading "7. Compaction"
echo
turn 'How will the money come back?' 'To the card that you paid with.'
turn 'Is the postage refunded too?' 'Yes, all of it.'
turn 'Do you have the coat one size up?' 'It is back in stock soon.'
turn 'Then I will order it again.' 'I will write when it is in.'
await_fact conversation_summary

explain "Past 20 messages, a summary stands for the older ones. With no model it is an extract."
run 'ctxvc render returns/7 | sed -n "/<summary/,/<ctxvc_state/p"'

heading "8. A canary"

explain "A quarter of the conversations get a longer time for returns."
run 'ctxvc set shop/knowledge return_days 45 --json-value'
run 'ctxvc tag shop/knowledge v2'
run 'ctxvc inherit shop/desk shop/knowledge --canary v2 --percent 25'

explain "Twelve customers each want to return something after 40 days, and the agent reports how it went."
for number in {101..112}; do
  chat=returns/$number
  ctxvc inherit "$chat" shop/desk
  ctxvc set "$chat" customer_id "C-000$number"
  ctxvc append "$chat" user 'I bought this 40 days ago. Can I still return it?' --render --json
  if (($(ctxvc get "$chat" return_days) >= 40)); then outcome=success; else outcome=failure; fi
  ctxvc feedback "$chat" "$outcome"
done >/dev/null
run 'ctxvc rollout shop/desk'

explain "The canary did better, so everyone gets it."
run 'ctxvc rollout shop/desk --promote >/dev/null'
run 'ctxvc render returns/101 |& grep return_days'

heading "The jobs left ordinary commits"
echo
run 'ctxvc log returns/7 | grep ^Author | sort | uniq -c'
run 'ctxvc verify'
