#include "cli/commands/transfer.h"

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/page.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::bytes_of;
using wire::copy;
using wire::text;

void warn_of_erasures(wire::Unbundled::Reader taken) {
  for (const auto ref : taken.getRefs()) {
    if (ref.getOutcome() != "withheld") continue;
    tell(fmt::format(
        "{} was not taken, because its commits may hold what the receiver has since forgotten; to "
        "take them, repeat the `forget` at the sender, and then add --with-doubtful",
        in_quotes(wire::view(ref.getName()))));
  }
  for (const uint64_t receipt : taken.getUnmatched()) {
    tell(fmt::format(
        "the receiver's {} may hold a copy of what was forgotten under its receipt {}, and neither "
        "side still shows what that was; forget it there again",
        in_quotes(wire::view(taken.getContext())), receipt));
  }
}

void print_taken(Console& out, wire::Unbundled::Reader taken) {
  out.line(
      {{copy(taken.getContext()), Style::kBold},
       fmt::format(": took {}, {} and {}", counted(taken.getCommits(), "commit"),
                   counted(taken.getNotes(), "note"), counted(taken.getErasures(), "erasure"))});
  std::vector<Line> rows;
  for (const auto ref : taken.getRefs()) {
    if (ref.getOutcome() == "unchanged") continue;
    rows.push_back({"  " + copy(ref.getName()),
                    {copy(ref.getCommit()).substr(0, 12), Style::kYellow},
                    copy(ref.getOutcome()),
                    ref.hasKeptAs() ? "what it was is now " + copy(ref.getKeptAs()) : ""});
  }
  out.table(rows);
}

}  // namespace

std::string End::inventory() const {
  const auto answer = daemon.ask("inventory", &Store::inventoryRequest,
                                 [&](auto request) { request.setContext(text(context)); });
  return std::string(bytes_of(answer.result().getInventory()));
}

void End::download(std::string_view inventory, bool erasures_only, const Sink& sink) const {
  std::string page;
  do {
    const auto part = daemon.ask("bundle", &Store::bundleRequest, [&](auto request) {
      request.setContext(text(context));
      if (page.empty()) request.setInventory(wire::data(inventory));
      request.setErasuresOnly(erasures_only);
      request.setPage(text(page));
    });
    sink(bytes_of(part.result().getData()));
    page = copy(part.result().getNext());
  } while (!page.empty());
}

void Upload::add(std::string_view bytes) {
  for (held_ += bytes; held_.size() > limits::kPageBytes; held_.erase(0, limits::kPageBytes)) {
    const Taken reply = send(std::string_view(held_).substr(0, limits::kPageBytes), true);
    handle_ = copy(reply.result().getUpload());
    progress_.update(sent_ += limits::kPageBytes);
  }
}

Taken Upload::finish() {
  Taken taken = send(held_, false);
  if (!taken.get().isConflict()) warn_of_erasures(taken.result());
  return taken;
}

Taken Upload::send(std::string_view part, bool more) {
  return to_.daemon.ask("unbundle", &Store::unbundleRequest, [&](auto request) {
    request.setContext(text(to_.context));
    request.setData(wire::data(part));
    request.setUpload(text(handle_));
    request.setMore(more);
    request.setForce(overrides_.force);
    request.setWithDoubtful(overrides_.with_doubtful);
  });
}

Remote own_daemon(Call& call) {
  call.store();
  return {call.io(), call.address()};
}

Flags override_flags(Flags others) {
  others.push_back(
      {"force", 0, "", "Set aside what has diverged; create despite a missing erasure"});
  others.push_back(
      {"with-doubtful", 0, "", "Take commits that a `forget` at the receiver never saw"});
  return others;
}

Overrides overrides_in(const Arguments& args) {
  return {args.has("--force"), args.has("--with-doubtful")};
}

Exit report_taken(Call& call, const std::vector<Taken>& all) {
  json::Array inherited;
  for (const Taken& taken : all) {
    if (taken.get().isConflict()) return call.present(taken.get().asReader().getConflict());
    if (!call.json()) print_taken(call.out, taken.result());
    if (&taken != all.data()) inherited.add(json::Raw{wire::to_json(taken.result())});
  }
  if (!call.json()) return Exit::kDone;
  call.out.json(json::Object()
                    .add_members(wire::to_json(all[0].result()))
                    .add_if_any("inherited", inherited)
                    .json());
  return Exit::kDone;
}

void tell_of_ancestors(const Taken& taken, std::string_view cure) {
  if (taken.get().isConflict()) return;
  for (const auto name : taken.result().getInherits()) {
    tell(fmt::format("it inherits from {}, which was not moved; {}", in_quotes(wire::view(name)),
                     cure));
  }
}

}  // namespace ctxvc::cli
