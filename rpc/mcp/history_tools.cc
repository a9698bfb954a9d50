#include <algorithm>

#include "rpc/mcp/fact_entries.h"
#include "rpc/mcp/listing.h"
#include "rpc/mcp/tool.h"
#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::mcp {
namespace {

using wire::copy;
using wire::view;

constexpr size_t kCommitsUsual = 20;

Object entry_of(wire::CommitInfo::Reader commit) {
  return Object()
      .add_if_any("commit", view(commit.getCommit()))
      .add("turn", commit.getTurn())
      .add_if_any("time", time_text(commit.getTime()))
      .add_if_any("author", shortened(view(commit.getAuthor())))
      .add_if_any("message", shortened(view(commit.getMessage())))
      .add_if_any("summary", shortened(view(commit.getSummary())));
}

kj::Promise<Report> history(Call& call) {
  call.if_unwritten("commits");
  const size_t limit = call.limit(kCommitsUsual, kEntriesMax);
  Listing listing("history", Cursor::read("history", call.text("cursor")), limit);
  Object request = call.request();
  // Most callers read only the first reply, which needs one more commit to know that it is partial.
  const bool is_first = call.text("cursor").empty();
  if (is_first) request.add("limit", limit + 1);
  request.add_if_any("rev", call.revision("rev"))
      .add_if_any("key", call.text("key"))
      .add_if_any("page", listing.cursor().page);
  return call.ask<wire::Log>("log", request, [listing, is_first](wire::Log::Reader log) mutable {
    std::string awaited = listing.cursor().after;
    for (const auto commit : log.getCommits()) {
      const std::string_view id = view(commit.getCommit());
      if (awaited.empty() && !listing.add(id, entry_of(commit))) break;
      if (id == awaited) awaited.clear();
    }
    // The store's cursor would carry this request's limit, so it can't be used.
    if (is_first && log.getNext().size() > 0) listing.stop();
    Object reply;
    return Report(listing.finish(reply, "commits", {copy(log.getNext()), awaited}));
  });
}

// A diff lists facts by key, and then messages by their place in the page.
constexpr std::string_view kFactPosition = "f";
constexpr std::string_view kMessagePosition = "m";

struct FactChange {
  std::string_view key;
  std::optional<wire::Fact::Reader> before;
  std::optional<wire::Fact::Reader> after;

  bool is_marked() const { return (before && before->getPii()) || (after && after->getPii()); }

  Object entry(bool personal) const {
    Object entry;
    entry.add_if_any("change", !before ? "added"
                               : after ? "changed"
                                       : "removed")
        .add_if_any("key", key);
    if (before) put_fact_value(entry, "before", *before, personal);
    if (!after) return entry;
    put_fact_value(entry, "after", *after, personal);
    return put_origin(entry, *after);
  }
};

void add_fact_changes(Call& call, wire::Diff::Reader diff, Drafts& drafts) {
  std::vector<FactChange> changes;
  for (const auto fact : diff.getAdded()) changes.push_back({view(fact.getKey()), {}, fact});
  for (const auto fact : diff.getRemoved()) changes.push_back({view(fact.getKey()), fact, {}});
  for (const auto both : diff.getChanged()) {
    changes.push_back({view(both.getKey()), both.getBefore(), both.getAfter()});
  }
  std::ranges::sort(changes, {}, &FactChange::key);
  for (const FactChange& change : changes) {
    const std::string position = fmt::format("{}{}", kFactPosition, change.key);
    if (position <= drafts.after()) continue;
    if (!drafts.has_room()) return;
    drafts.add(position, is_personal(call, change.key, change.is_marked(), false)
                             .then([change](bool personal) { return change.entry(personal); }));
  }
}

void add_messages(std::string_view change, capnp::List<capnp::Text>::Reader messages, char rank,
                  Drafts& drafts) {
  for (size_t i = 0; i < messages.size(); ++i) {
    const std::string position = fmt::format("{}{}{:06}", kMessagePosition, rank, i);
    if (position <= drafts.after()) continue;
    if (!drafts.has_room()) return;
    Object entry;
    put_value(entry.add_if_any("change", change), "message", view(messages[i]));
    drafts.add(position, std::move(entry));
  }
}

kj::Promise<Report> diff(Call& call) {
  const Listing start("diff", Cursor::read("diff", call.text("cursor")),
                      call.limit(kEntriesMax, kEntriesMax));
  Object request = call.request();
  request.add_if_any("from", call.text("from"))
      .add_if_any("to", call.revision("to"))
      .add_if_any("page", start.cursor().page);
  return call.ask<wire::Diff>("diff", request, [&call, start](wire::Diff::Reader diff) {
    Drafts drafts(start);
    add_fact_changes(call, diff, drafts);
    add_messages("removed", diff.getMessages().getRemoved(), '0', drafts);
    add_messages("added", diff.getMessages().getAdded(), '1', drafts);
    return std::move(drafts).then([diff](const Listing& listing) {
      Object reply;
      reply.add_if_any("from", view(diff.getFrom())).add_if_any("to", view(diff.getTo()));
      if (diff.getPolicyChanged()) reply.add("policy_changed", true);
      if (diff.getInheritsChanged()) reply.add("inherits_changed", true);
      const Cursor next{copy(diff.getNext()),
                        std::min(listing.cursor().after, std::string(kMessagePosition))};
      return listing.finish(reply, "changes", next);
    });
  });
}

}  // namespace

std::vector<Tool> history_tools() {
  return {
      {"history",
       "List commits",
       "List who changed the context, when and how, newest first. Pass a commit id to `recall` as "
       "`rev` to read the facts as they were then.",
       Tool::Effect::kReads,
       {{"key", kText, "Only the commits that changed this fact."},
        rev_parameter(),
        context_parameter(),
        limit_parameter(),
        cursor_parameter()},
       history},
      {"diff",
       "Compare revisions",
       "List the facts and messages that were added, changed or removed between two revisions. To "
       "review a branch, compare from `main` to it.",
       Tool::Effect::kReads,
       {{"from", kText, "The older side: a branch, a commit id, `main~1` or `turn:16`.", kRequired},
        {"to", kText, "The newer side. Leave it out for the present."},
        context_parameter(),
        limit_parameter(),
        cursor_parameter()},
       diff}};
}

}  // namespace ctxvc::mcp
