#include <unistd.h>

#include <array>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/commands/attachments.h"
#include "cli/commands/commands.h"
#include "cli/commands/parse.h"
#include "cli/commands/prompts.h"
#include "cli/print.h"
#include "cli/system.h"
#include "messages/speaker.h"

namespace ctxvc::cli {
namespace {

using wire::text;
using CommitRequest = capnp::Request<wire::CommitRequest, wire::Outcome<wire::Committed>>;

Exit send_commit(Call& call, CommitRequest request) {
  call.fill(request.getOptions());
  if (const auto source = call.args.find("--source")) request.setSource(text(*source));
  if (call.args.has("--next-turn")) request.setNextTurn(true);
  fill_prompt_flags(call.args, request);
  const auto reply = call.client().send(kj::mv(request));
  if (!reply.conflicted() && reply.result().hasPromptFailure()) {
    tell("committed, but there is no prompt: " +
         wire::copy(reply.result().getPromptFailure().getMessage()));
  }
  return call.present(reply, [&](wire::Committed::Reader done) {
    print_committed(call.out, done);
    if (done.hasPrompt()) print_prompt(call, done.getPrompt());
  });
}

Exit commit(Call& call) {
  const std::string path = call.args.find("FILE").value_or("-");
  if (path == "-" && ::isatty(STDIN_FILENO) != 0) {
    tell("reading the commit's JSON from the terminal; end it with Ctrl-D");
  }
  const std::string document = read_input(path, limits::kRequestBytesMax);
  auto request = call.store().commitRequest();
  wire::from_json(without_bom(document), input_name(path), wire::CommitRequest::Builder(request));
  request.setContext(text(call.args["CONTEXT"]));
  return send_commit(call, kj::mv(request));
}

// A date lasts to its end in UTC.
Time parse_until(std::string_view given) {
  if (given.size() != std::string_view("2027-01-31").size()) return parse_time(given);
  try {
    return parse_time(std::string(given) + "T00:00:00Z") + std::chrono::days(1);
  } catch (const Error&) {
    refuse("{} is not a date; write it like 2027-01-31", in_quotes(given));
  }
}

void set_attributes(const Arguments& args, wire::FactInput::Builder fact) {
  args.exclude("--ttl", "--valid-until");
  args.exclude("--pii", "--no-pii");
  if (const auto kind = args.find("--kind")) fact.setKind(text(*kind));
  if (const auto span = args.json("--span")) fact.setSpan(text(*span));
  if (const auto layer = args.parsed("--layer", parse_enum<wire::Layer>)) fact.setLayer(*layer);
  if (const auto trust = args.parsed("--trust", parse_enum<wire::Trust>)) fact.setTrust(*trust);
  if (const auto confidence = args.parsed("--confidence", parse_number<double>)) {
    fact.getConfidence().setValue(*confidence);
  }
  if (const auto priority = args.parsed("--priority", parse_number<int32_t>)) {
    fact.getPriority().setValue(*priority);
  }
  if (const auto ttl = args.parsed("--ttl", parse_duration)) fact.getTtl().setValue(ttl->count());
  if (const auto until = args.parsed("--valid-until", parse_until)) {
    if (*until <= SystemClock().now())
      tell("warning: --valid-until has passed, so the fact is not live");
    fact.setValidUntil(wire::to_wire(*until));
  }
  if (const auto when = args.find("--when")) {
    if (when->empty())
      refuse("--when is empty; give a condition, such as {{fact: KEY, is: VALUE}}");
    fact.setWhen(text(*when));
  }
  if (const auto observed = args.parsed("--observed-at", parse_time)) {
    fact.setObservedAt(wire::to_wire(*observed));
  }
  if (args.has("--pii") || args.has("--no-pii")) fact.getPii().setValue(args.has("--pii"));
  if (const auto origins = args.all("--derived-from"); !origins.empty()) {
    auto list = fact.initDerivedFrom(origins.size());
    for (size_t i = 0; i < origins.size(); ++i) list.set(i, text(origins[i]));
  }
}

Exit set(Call& call) {
  const Arguments& args = call.args;
  auto request = call.request(&Store::commitRequest);
  auto fact = request.initSet(1)[0];
  fact.setKey(text(args["KEY"]));
  fact.setValue(text(value_in(args)));
  set_attributes(args, fact);
  return send_commit(call, kj::mv(request));
}

Exit unset(Call& call) {
  auto request = call.request(&Store::commitRequest);
  request.initRemove(1).set(0, text(call.args["KEY"]));
  request.setStrict(true);
  return send_commit(call, kj::mv(request));
}

Exit append(Call& call) {
  const std::vector<std::string> files = call.args.all("--attach");
  // Each file is a commit of its own, which would move the branch.
  call.args.exclude("--attach", "--expect");
  std::string message = messages::plain_message(call.args["ROLE"], call.args["TEXT"]);
  if (!files.empty()) {
    json::Array content;
    content.add(json::Object().add("type", "text").add("text", call.args["TEXT"]));
    for (const std::string& path : files) {
      const auto reply = upload_attachment(call, path);
      content.add(json::Object()
                      .add("type", "attachment")
                      .add("id", wire::view(reply.result().getAttachment().getId())));
    }
    message = json::Object().add("role", call.args["ROLE"]).add("content", content).json();
  }
  auto request = call.request(&Store::commitRequest);
  request.initAppend(1).set(0, text(message));
  return send_commit(call, kj::mv(request));
}

Exit inherit(Call& call) {
  for (const char* name : {"REV", "--canary", "--percent", "--shadow"})
    call.args.exclude(name, "--remove");
  const auto percent = call.args.parsed("--percent", parse_number<double>);
  if (percent == 0.0) refuse("--percent is 0; end a rollout with `ctxvc rollout --withdraw`");
  auto request = call.request(&Store::inheritRequest);
  request.setFrom(text(call.args["FROM"]));
  request.setRev(text(call.args["REV"]));
  request.setRemove(call.args.has("--remove"));
  request.setCanary(text(call.args["--canary"]));
  request.setPercent(percent.value_or(0));
  request.setShadow(call.args.has("--shadow"));
  call.fill(request.getOptions());
  return call.answer(kj::mv(request));
}

Exit note(Call& call) {
  const auto content = call.args.json("JSON");
  const auto make = [&] {
    auto request = call.request(&Store::noteRequest);
    request.setRev(text(call.args["REV"]));
    return request;
  };
  if (!content) {
    return call.answer_pages(make, [&](wire::Notes::Reader notes) {
      for (const auto each : notes.getNotes()) {
        call.out.line(
            {{time_text(each.getTime()) + " " + wire::copy(each.getAuthor()), Style::kDim},
             "  " + wire::copy(each.getNote())});
      }
    });
  }
  auto request = make();
  request.setNote(text(*content));
  call.fill(request.getAbout());
  request.setAuthor(text(call.author()));
  request.setRequestId(text(call.args["--request-id"]));
  return call.answer(kj::mv(request), [&](wire::Notes::Reader notes) {
    call.out.line({"Added a note to ", short_id(notes.getCommit())});
  });
}

}  // namespace

std::vector<Command> write_commands() {
  const Flag next_turn = {"next-turn", 0, "", "Start a new turn"};
  return {
      {"commit",
       "CONTEXT [FILE]",
       "Commit messages and facts given as JSON, by default on standard input",
       with_prompt_flags(write_flags({kSourceFlag, kForceFlag, next_turn})),
       {R"(echo '{"append": [{"role": "user", "content": "Hi"}]}' | ctxvc commit support/42)",
        R"(echo '{"set": {"seat": {"value": "14C"}}, "remove": ["draft"]}' | ctxvc commit trip)",
        "ctxvc commit support/42 turn.json --expect 3f2a91c0 --request-id turn-17"},
       commit},
      {"append",
       "CONTEXT ROLE TEXT",
       "Add a message; ROLE is user, assistant, system, retrieved or your own",
       with_prompt_flags(write_flags(
           {next_turn, {"attach", 0, "FILE", "Send this file with it; may be repeated"}})),
       {"ctxvc append support/42 user 'Where is my parcel?'",
        "ctxvc append support/42 user 'It came like this.' --attach photo.jpg"},
       append},
      {"set",
       "CONTEXT KEY VALUE",
       "Set a fact",
       write_flags({
           kJsonValueFlag,
           {"kind", 0, "KIND", "Picks the decay: fact, preference, api or summary"},
           {"layer", 0, "LAYER", "session, task or knowledge"},
           kSourceFlag,
           kForceFlag,
           {"trust", 0, "TRUST", "verified, inferred or unverified (default: from the source)"},
           {"confidence", 0, "NUMBER", "From 0 to 1"},
           {"ttl", 0, "DURATION", "Expire after this long"},
           {"valid-until", 0, "TIME", "Expire at this time, or at the end of this date in UTC"},
           {"when", 0, "CONDITION", "Apply only for readers whose facts meet this"},
           {"observed-at", 0, "TIME", "When the source knew it"},
           {"priority", 0, "NUMBER", "Who stays when a prompt's budget is short"},
           {"pii", 0, "", "Mark it as personal data"},
           {"no-pii", 0, "", "Take that mark away"},
           {"span", 0, "JSON", "Where in its source it was found"},
           {"derived-from", 0, "KEY",
            "A fact or message id that it was made from; may be repeated"},
           next_turn,
       }),
       {"ctxvc set support/42 currency EUR --kind preference --source user:chat",
        "ctxvc set support/42 stock 12 --json-value --kind api --ttl 5m",
        "ctxvc set notices fee 0 --when '{fact: intent, is: return}' --valid-until 2099-01-31"},
       set},
      {"unset",
       "CONTEXT KEY",
       "Remove a fact",
       write_flags({kSourceFlag, kForceFlag}),
       {"ctxvc unset trip draft"},
       unset},
      {"inherit",
       "CONTEXT FROM [REV]",
       "Inherit facts and a policy from another context",
       write_flags({{"remove", 0, "", "Stop inheriting from it"},
                    {"canary", 0, "REV", "Give this revision to a share of the children"},
                    {"percent", 0, "NUMBER", "That share"},
                    {"shadow", 0, "", "Only render the canary and compare; serve REV"}}),
       {"ctxvc inherit support/42 users/17", "ctxvc inherit support/42 knowledge/returns v3",
        "ctxvc inherit config/prod knowledge/returns --canary v4 --percent 5"},
       inherit},
      refresh_command(),
      {"note",
       "CONTEXT REV [JSON]",
       "Attach a note to a commit, or list its notes",
       write_flags_named({"author", "request-id", "subject", "tenant"}),
       {R"(ctxvc note support/42 turn:3 '{"rating": "wrong"}')", "ctxvc note support/42 turn:3"},
       note},
  };
}

}  // namespace ctxvc::cli
