#!/usr/bin/env bash
# A tour of ctxvc in a scratch store. Needs ctxvcd and ctxvc on PATH; `./dev demo` sees to that.
# shellcheck disable=SC2016  # Commands are printed as written, and expanded when they run.
set -euo pipefail

# shellcheck source=examples/tour.sh
source "$(dirname "$0")/tour.sh"
start_daemon <<<'{}'

heading "1. An agent commits each turn, and reads only what is new"

explain "A customer writes to a bicycle shop. The first write creates the context."
run 'ctxvc append ticket/81 user "My new wheel arrived bent. It is order 5520."'
run 'ctxvc set ticket/81 ship_to "4 Mill Lane, Leeds" --source model:extractor'
run 'ctxvc append ticket/81 assistant "Sorry about that. Shall I send another?"'
run 'ctxvc tag ticket/81 offered'

explain "One commit can hold messages and facts. The stock count is good for two seconds."
run 'ctxvc commit ticket/81 -m "Check the stock" <<JSON
{"append": [{"role": "user", "content": "Yes please, if you have one."}],
 "set": {"in_stock": {"value": 3, "kind": "api", "source": "api:warehouse", "ttl": "2s"}}}
JSON'

explain "The agent holds the state that it tagged, so it asks only for the rest."
run 'ctxvc show ticket/81 --since offered'

explain "An expired fact is never served, but history still has it."
run 'sleep 2'
run_failing 'ctxvc get ticket/81 in_stock'
run 'ctxvc get ticket/81 in_stock turn:2'

heading "2. An engineer finds where a turn went wrong"

explain "In turn 3 the model takes a passing remark for a new address."
run 'ctxvc commit ticket/81 -m "Extract facts" <<JSON
{"append": [{"role": "user", "content": "Good. I am riding to York on Sunday."},
            {"role": "assistant", "content": "I will have it sent to York."}],
 "set": {"ship_to": {"value": "York", "source": "model:extractor"}}}
JSON'
run 'ctxvc append ticket/81 user "No! I live in Leeds."'

explain "Check out the last good turn as files, and see what the next one changed."
run 'ctxvc checkout ticket/81 turn:2 before'
run 'find before -type f | sort'
run 'ctxvc diff ticket/81 turn:2 turn:3'

explain "Undo that one commit. The turn after it stays."
run 'ctxvc revert ticket/81 turn:3'
run 'ctxvc get ticket/81 ship_to'

explain "A commit can return the prompt for the model. Its receipt goes with the reply."
run 'ctxvc append ticket/81 user "So where will it go?" --render --budget 200 --json >turn.json'
run 'ctxvc append ticket/81 assistant "To Mill Lane." --receipt turn.json --relied-on ship_to'

explain "Later, that receipt gives back exactly what the model saw."
run 'ctxvc why ticket/81'

explain "Days later, in another ticket, the prompt recalls what the question is about."
run 'ctxvc append ticket/82 user "Which city did I say that I live in?" --render --recall-from ticket'

heading "3. An agent tries something risky on a branch"

cat >book-courier <<'SCRIPT'
#!/bin/sh
set -e
ctxvc set ticket/81 courier "$1" -b "$CTXVC_BRANCH" -m "Book a courier"
if [ "$1" = same-day ]; then
  echo "No same-day courier serves Leeds."
  exit 1
fi
SCRIPT
run 'cat book-courier'

explain "This attempt fails after it has written, so its branch is thrown away."
run_failing 'ctxvc try ticket/81 -- sh book-courier same-day'
run_failing 'ctxvc get ticket/81 courier'

explain "This one succeeds, so it is merged."
run 'ctxvc try ticket/81 -- sh book-courier next-day'
run 'ctxvc get ticket/81 courier'

heading "4. The customer asks to be forgotten"

run 'ctxvc append ticket/81 user "Ring me on 0113 496 0123 when it is near."'
run 'ctxvc set ticket/81 phone "0113 496 0123" --pii'
run 'ctxvc set ticket/81 contact "Prefers a call, on a Leeds number" --derived-from phone'
run 'ctxvc tag ticket/81 booked'

explain "Forgetting the key reaches its copy in the message, and the fact derived from it."
run 'ctxvc forget ticket/81 phone --now --reason "asked by the customer"'

explain "It is gone from old revisions too, and off the disk. No commit id has changed."
run_failing 'ctxvc get ticket/81 phone booked'
run 'ctxvc show ticket/81 booked | grep Ring'

heading "The whole history, and a check of every hash in it"
echo
run 'ctxvc log ticket/81 --graph'
run 'ctxvc verify'
