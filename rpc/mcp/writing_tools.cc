#include "rpc/mcp/listing.h"
#include "rpc/mcp/tool.h"
#include "rpc/wire/text.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc::mcp {
namespace {

using wire::view;

// The start of a request that commits to the branch that the argument `branch` names.
Object commit_request(const Call& call, std::string_view branch) {
  return call.request()
      .add_if_any("branch", call.revision(branch))
      .add_if_any("message", call.text("reason"))
      .add_if_any("request_id", call.text("idempotency_key"));
}

Report report_of_write(wire::Committed::Reader done) {
  Object reply;
  reply.add_if_any("commit", view(done.getCommit())).add("turn", done.getTurn());
  if (done.getReplayed()) reply.add("replayed", true);
  if (done.getUnchanged()) reply.add("unchanged", true);
  std::vector<std::string_view> keys;
  for (const auto decision : done.getLost()) keys.push_back(view(decision.getKey()));
  if (!keys.empty()) put_keys(reply, "not_changed", keys);
  return reply;
}

// A model that keeps to the schema can give only a string, so `json_value` lets it spell any other
// value in one. Without that flag a string stays a string, however much it looks like a number.
std::string value_to_remember(const Call& call) {
  const json::View value = call.argument("value");
  if (!value.is_string() || !call.argument("json_value").is_true()) return std::string(value.raw());
  std::string spelt = value.text();
  json::require_valid(spelt, "with `json_value`, the text in `value`");
  return spelt;
}

kj::Promise<Report> remember(Call& call) {
  const Grant& grant = call.caller().grant;
  Object request = commit_request(call, "branch");
  request.add_if_any("key", call.text("key"))
      .add("value", json::Raw{value_to_remember(call)})
      .add_if_any("kind", call.text("kind"))
      .add_if_any("ttl", call.text("ttl"))
      .add_if_any("source", fmt::format("{}:{}", name_of(grant.authority), grant.name));
  // A model can set the `pii` mark, but can't clear it.
  if (call.argument("pii").is_true()) request.add("pii", true);
  return call.ask<wire::Committed>("set", request, report_of_write);
}

kj::Promise<Report> merge(Call& call) {
  Object request = commit_request(call, "into");
  request.add_if_any("rev", call.text("branch")).add_if_any("strategy", call.text("strategy"));
  return call.ask<wire::Committed>("merge", request, report_of_write);
}

Object entry_of(wire::Refs::Ref::Reader ref) {
  Object entry;
  entry.add_if_any("name", view(ref.getName())).add_if_any("commit", view(ref.getCommit()));
  return entry.add_if_any("expires_at", time_text(ref.getExpiresAt()));
}

kj::Promise<Report> list_branches(Call& call) {
  call.if_unwritten("branches");
  Listing listing("branch", Cursor::read("branch", call.text("cursor")), kEntriesMax);
  const Object request = call.request().add_if_any("page", listing.cursor().page);
  return call.ask<wire::Refs>("branch", request, [listing](wire::Refs::Reader refs) mutable {
    for (const auto ref : refs.getBranches()) {
      const std::string_view name = view(ref.getName());
      if (name > listing.cursor().after && !listing.add(name, entry_of(ref))) break;
    }
    Object reply;
    return Report(
        listing.finish(reply, "branches", {wire::copy(refs.getNext()), listing.cursor().after}));
  });
}

kj::Promise<Report> branch(Call& call) {
  const bool deletes = call.argument("delete").is_true();
  if (call.text("name").empty()) {
    if (!deletes && call.text("from").empty() && call.text("ttl").empty()) {
      return list_branches(call);
    }
    refuse("`name` is missing; give the name of the branch to create or delete");
  }
  Object request = call.request().add_if_any("name", call.text("name")).add("delete", deletes);
  if (!deletes)
    request.add_if_any("rev", call.revision("from")).add_if_any("ttl", call.text("ttl"));
  return call.ask<wire::Refs>("branch", request, [deletes](wire::Refs::Reader refs) {
    return Report(Object().add(deletes ? "deleted" : "created", entry_of(refs.getBranches()[0])));
  });
}

Report report_of_forgetting(const std::string& scope, wire::Forgotten::Reader forgotten) {
  const auto receipts = forgotten.getReceipts();
  Object reply;
  std::optional<wire::Receipt::Reader> first;
  uint64_t messages = 0;
  uint64_t copies_left = 0;
  uint64_t names_left = 0;
  std::vector<std::string_view> keys;
  for (const auto entry : receipts) {
    if (!first && entry.getReceipt().getReceipt() != 0) first = entry.getReceipt();
    messages += entry.getMessages();
    copies_left += entry.getCopiesLeft();
    names_left += entry.getNamesLeft().size();
    for (const auto key : entry.getFacts()) keys.push_back(view(key));
  }
  if (!first) {
    return reply.add("forgotten", false)
        .add("note", fmt::format("No stored value in {} matches.", in_quotes(scope)));
  }
  reply.add("forgotten", true).add("receipt", first->getReceipt());
  if (first->hasPrefix()) reply.add("context", view(first->getContext()));
  reply.add_if_any("erase_at", time_text(first->getEraseAt())).add("messages", messages);
  put_keys(reply, "facts", keys);
  if (copies_left > 0) {
    reply.add("copies_left", copies_left)
        .add("note", "The value is too short to cut out of others safely; forget it as `text`.");
  }
  reply.add_if_any("names_left", names_left);
  return reply;
}

kj::Promise<Report> forget(Call& call) {
  if (call.text("key").empty() == call.text("text").empty()) {
    refuse("give either the `key` of a fact or a `text` to forget, and not both");
  }
  // A text goes from wherever `recall` would find it, though never from the whole store.
  const Caller& caller = call.caller();
  const bool is_wide = !call.text("text").empty() && call.text("context").empty() &&
                       caller.context.empty() && !caller.grant.prefix.empty();
  const std::string scope = is_wide ? caller.grant.prefix : call.context();
  Object request;
  request.add(is_wide ? "prefix" : "context", scope)
      .add_if_any("key", call.text("key"))
      .add_if_any("text", call.text("text"))
      .add_if_any("reason", call.text("reason"));
  return call.ask<wire::Forgotten>("forget", request, std::bind_front(report_of_forgetting, scope));
}

}  // namespace

std::vector<Tool> writing_tools() {
  const Parameter reason{"reason", kText, "Why, in a few words. It is kept in the history."};
  const Parameter idempotency_key{
      "idempotency_key", kText,
      "Any new unique text. Repeating the call with the same one doesn't write twice."};
  return {
      {"remember",
       "Remember a fact",
       "Store one fact under a key, durably. Using a key again replaces its value and keeps the "
       "old one in the history. It can't replace what a source of higher authority has set.",
       Tool::Effect::kAdds,
       {{"key", kText, "A short, stable name, such as `preferred_currency`.", kRequired},
        {"value", json::Type::kAbsent, "The fact, as text.", kRequired},
        {"json_value", kFlag,
         "True if `value` is written in JSON, to store a number, a boolean, a list or an object."},
        {"kind", kText, "`fact` (the default), or `preference` for what stays important longer."},
        {"ttl", kText, "How long it stays true, such as `90s`, `24h` or `7d`. Default: for ever."},
        {"pii", kFlag, "True for personal data, which is stored but reads back as [masked]."},
        reason,
        {"branch", kText, "Write to this branch, which must exist, instead of the usual one."},
        context_parameter(),
        idempotency_key},
       remember},
      {"branch",
       "Create, delete or list branches",
       "Create a branch to try changes without touching main: `remember` on it, then `merge` it "
       "or delete it. With no `name`, list the branches.",
       Tool::Effect::kRemoves,
       {{"name", kText, "The branch to create or delete."},
        {"from", kText, "The branch or commit to start from. Leave it out for the present."},
        {"ttl", kText, "Delete it by itself this long after its last write, such as `1h`."},
        {"delete", kFlag, "True to delete the branch, with whatever was not merged."},
        context_parameter(),
        cursor_parameter()},
       branch},
      {"merge",
       "Merge a branch",
       "Bring a branch's changes into main. If both changed the same key, nothing is merged and "
       "the keys are listed, unless you give a `strategy`.",
       Tool::Effect::kAdds,
       {{"branch", kText, "The branch whose changes to take.", kRequired},
        {"into", kText, "Merge into this branch instead of the usual one."},
        {"strategy",
         kText,
         "For keys that both changed: `rules` prefers the higher authority, then the later write; "
         "if the operator allows, `ours` keeps the value of `into` and `theirs` the branch's.",
         !kRequired,
         {"rules", "ours", "theirs"}},
        reason,
        context_parameter(),
        idempotency_key},
       merge},
      {"forget",
       "Forget a fact or a text",
       "Remove a fact, or every copy of a text, from all history and all branches. "
       "It is hidden at once and erased after a grace period, during which only the operator can "
       "restore it. Use it when the user asks; to correct a fact, use `remember`.",
       Tool::Effect::kRemoves,
       {{"key", kText, "The fact to forget, with all its versions. Give this or `text`."},
        {"text", kText, "Exact text, such as a phone number, to cut out of facts and messages."},
        reason,
        context_parameter()},
       forget}};
}

}  // namespace ctxvc::mcp
