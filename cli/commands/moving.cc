#include <kj/exception.h>

#include <deque>
#include <set>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/commands/transfer.h"
#include "cli/page.h"
#include "cli/system.h"

namespace ctxvc::cli {
namespace {

using wire::copy;

Taken transfer(const End& from, const End& to, const std::string& inventory, bool erasures_only,
               Overrides overrides) {
  Upload upload(to, overrides);
  from.download(inventory, erasures_only, [&](std::string_view bytes) { upload.add(bytes); });
  return upload.finish();
}

Taken transfer_erasures(const End& from, const End& to, const std::string& inventory,
                        std::string_view whose) {
  Taken taken = transfer(from, to, inventory, true, {});
  if (const uint64_t count = taken.result().getErasures(); count > 0) {
    tell(fmt::format("applied {} of the {}'s to {}", counted(count, "erasure"), whose,
                     in_quotes(to.context)));
  }
  return taken;
}

Exit move_between(Call& call, Remote& sender, Remote& receiver, bool takes_erasures_back) {
  const std::string context = call.args["CONTEXT"];
  const std::string name = call.args.find("--as").value_or(context);
  Call::require_main(takes_erasures_back ? context : name, "moving a context");
  std::vector<Taken> all;
  std::set<std::string> seen = {context, name};
  std::deque<std::pair<End, End>> waiting = {{{sender, context}, {receiver, name}}};
  const auto add_ancestors = [&](const Taken& taken) {
    for (const auto ancestor : taken.result().getInherits()) {
      if (!seen.insert(copy(ancestor)).second) continue;
      waiting.emplace_back(End{sender, copy(ancestor)}, End{receiver, copy(ancestor)});
    }
  };
  bool has_conflict = false;
  for (; !waiting.empty(); waiting.pop_front()) {
    const auto& [from, to] = waiting.front();
    const std::string stopped =
        all.empty() ? "" : fmt::format("stopped at the inherited {}", in_quotes(to.context));
    KJ_ON_SCOPE_FAILURE(if (!stopped.empty()) tell(stopped));
    const std::string there = to.inventory();
    if (has_conflict && there.empty()) continue;
    const std::string here = takes_erasures_back || !all.empty() ? from.inventory() : "";
    if (!all.empty() && here.empty()) {
      tell(fmt::format("the sender has no context {} any more", in_quotes(from.context)));
      continue;
    }
    // Apply the receiver's erasures to this copy first, so that forgotten data is not sent.
    if (takes_erasures_back && !there.empty() && !here.empty()) {
      transfer_erasures(to, from, here, "receiver");
    }
    if (!has_conflict) {
      all.push_back(transfer(from, to, there, false, overrides_in(call.args)));
      has_conflict = all.back().get().isConflict();
      if (has_conflict && !stopped.empty()) tell(stopped);
    }
    if (!call.args.has("--inherited")) {
      tell_of_ancestors(all.back(), "--inherited takes it along, with its erasures");
      break;
    }
    if (!has_conflict) {
      add_ancestors(all.back());
    } else {
      // A conflict holds back the ancestors' commits, but not their erasures.
      add_ancestors(transfer_erasures(from, to, there, "sender"));
    }
  }
  return report_taken(call, all);
}

Exit push(Call& call) {
  Remote theirs(call.io(), call.args["ADDRESS"]);
  Remote ours = own_daemon(call);
  return move_between(call, ours, theirs, true);
}

Exit pull(Call& call) {
  Remote theirs(call.io(), call.args["ADDRESS"]);
  Remote ours = own_daemon(call);
  return move_between(call, theirs, ours, false);
}

}  // namespace

std::vector<Command> moving_commands() {
  const Flags between =
      override_flags({{"as", 0, "NAME", "The context's name at the receiver"},
                      {"inherited", 0, "", "Also the contexts that it inherits from"}});
  return {{"pull",
           "CONTEXT ADDRESS",
           "Copy what is missing of a context from another daemon",
           between,
           {"ctxvc pull support/42 https://ctx.example.com:7450 --inherited",
            "ctxvc pull support/42 unix:/tmp/production.sock --as scratch"},
           pull},
          {"push",
           "CONTEXT ADDRESS",
           "Copy what is missing of a context to another daemon",
           between,
           {"ctxvc push support/42 unix:/tmp/production.sock"},
           push},
          bundle_command(),
          unbundle_command()};
}

}  // namespace ctxvc::cli
