#include "base/json_view.h"
#include "base/json_writer.h"
#include "cli/call.h"
#include "cli/checkout_folder.h"
#include "cli/commands/commands.h"
#include "cli/print.h"

namespace ctxvc::cli {
namespace {

std::string indented(std::string_view value) { return json::indent(printable_json(value)) + "\n"; }

std::vector<File> files_of(const std::vector<Reply<wire::Snapshot>>& pages) {
  Page transcript;
  print_snapshot(transcript, Call::results<wire::Snapshot::Reader>(pages));

  const std::string document = Call::joined(pages);
  std::string messages;
  std::string facts = "{}";
  json::Object commit;
  for (const json::Member& member : json::View(document).members()) {
    if (member.key == "messages") {
      for (const json::View each : member.value.elements()) {
        messages += printable_json(each.raw()) + "\n";
      }
    } else if (member.key == "facts") {
      facts = member.value.raw();
    } else {
      commit.add(member.key, json::Raw{member.value.raw()});
    }
  }
  return {{"transcript.txt", transcript.take()},
          {"messages.jsonl", std::move(messages)},
          {"facts.json", indented(facts)},
          {"commit.json", indented(commit.json())}};
}

Exit checkout(Call& call) {
  const auto pages = call.all_pages([&] {
    auto request = call.request(&Store::showRequest);
    request.setRev(wire::text(call.args["REV"]));
    return request;
  });
  const std::string folder = call.args["DIR"];
  const std::vector<File> files = files_of(pages);
  write_checkout(folder, files);

  const auto state = pages.front().result();
  if (call.json()) {
    json::Object written =
        json::Object().add("commit", wire::view(state.getCommit())).add("turn", state.getTurn());
    written.add("folder", folder).add("files", json::Array::of(files, std::mem_fn(&File::name)));
    call.out.json(written.json());
  } else {
    call.out.line({"Wrote ", short_id(state.getCommit()),
                   fmt::format(" (turn {}) to {}", state.getTurn(), folder)});
  }
  return Exit::kDone;
}

}  // namespace

Command checkout_command() {
  return {"checkout",
          "CONTEXT REV DIR",
          "Write the state at a revision as readable files",
          {},
          {"ctxvc checkout support/42 turn:16 before-the-mistake"},
          checkout};
}

}  // namespace ctxvc::cli
