#include "engine/repository/history/revoked_links.h"

#include <map>

#include "engine/repository/format/keys.h"

namespace ctxvc {

LinkRevocations link_revocations_of(const Context& context) {
  const std::string row =
      context.rows().get(keys::of(context.id(), keys::Row::kRevokedLinks)).value_or("");
  LinkRevocations removals;
  for (Decoder in(row); !in.done();) {
    LinkRevocation& removal = removals[std::string(in.text())];
    removal.time = in.time();
    for (size_t left = in.count(); left > 0; --left) removal.lists.insert(ValueId{in.number()});
  }
  return removals;
}

void put_link_revocations(Context& context, const LinkRevocations& removals) {
  Encoder row;
  for (const auto& [parent, removal] : removals) {
    row.text(parent).time(removal.time).number(removal.lists.size());
    for (const ValueId list : removal.lists) row.number(raw(list));
  }
  context.batch().put(keys::of(context.id(), keys::Row::kRevokedLinks), row.take());
}

std::map<ValueId, Time> lists_naming(Context& context, std::string_view parent) {
  std::map<ValueId, Time> lists;
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    for (const Change& change : commit.changes) {
      const auto* edit = std::get_if<DocumentChange>(&change);
      if (edit != nullptr && edit->document == Document::kInherits)
        lists.emplace(edit->value, commit.time);
    }
  });
  std::erase_if(lists, [&](const auto& list) {
    State state;
    state.apply(DocumentChange{Document::kInherits, list.first});
    return std::ranges::count(links_of(context, state), parent, &Link::context) == 0;
  });
  return lists;
}

void revoke_link(Context& context, const std::string& parent, Time now) {
  LinkRevocations removals = link_revocations_of(context);
  LinkRevocation& removal = removals[parent];
  removal.time = now;
  for (const auto& [list, time] : lists_naming(context, parent)) removal.lists.insert(list);
  put_link_revocations(context, removals);
}

std::set<std::string> revoked_in(Context& context, const State& state) {
  const ValueId links = state.document(Document::kInherits);
  std::set<std::string> parents;
  if (links == ValueId::kNone) return parents;
  for (const auto& [parent, removal] : link_revocations_of(context)) {
    if (removal.lists.contains(links)) parents.insert(parent);
  }
  return parents;
}

std::vector<Link> unrevoked_links_of(Context& context, const State& state) {
  const std::set<std::string> revoked = revoked_in(context, state);
  std::vector<Link> links = links_of(context, state);
  std::erase_if(links, [&](const Link& link) { return revoked.contains(link.context); });
  return links;
}

}  // namespace ctxvc
