#include "engine/repository/history/severed.h"

#include <map>

#include "engine/repository/format/keys.h"

namespace ctxvc {

LinkRemovals link_removals_of(const Context& context) {
  const std::string row =
      context.rows().get(keys::of(context.id(), keys::Row::kRemovedLinks)).value_or("");
  LinkRemovals removals;
  for (Decoder in(row); !in.done();) {
    LinkRemoval& removal = removals[std::string(in.text())];
    removal.time = in.time();
    for (size_t left = in.count(); left > 0; --left) removal.lists.insert(ValueId{in.number()});
  }
  return removals;
}

void put_link_removals(Context& context, const LinkRemovals& removals) {
  Encoder row;
  for (const auto& [parent, removal] : removals) {
    row.text(parent).time(removal.time).number(removal.lists.size());
    for (const ValueId list : removal.lists) row.number(raw(list));
  }
  context.batch().put(keys::of(context.id(), keys::Row::kRemovedLinks), row.take());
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

void sever(Context& context, const std::string& parent, Time now) {
  LinkRemovals removals = link_removals_of(context);
  LinkRemoval& removal = removals[parent];
  removal.time = now;
  for (const auto& [list, time] : lists_naming(context, parent)) removal.lists.insert(list);
  put_link_removals(context, removals);
}

std::set<std::string> severed_in(Context& context, const State& state) {
  const ValueId links = state.document(Document::kInherits);
  std::set<std::string> parents;
  if (links == ValueId::kNone) return parents;
  for (const auto& [parent, removal] : link_removals_of(context)) {
    if (removal.lists.contains(links)) parents.insert(parent);
  }
  return parents;
}

std::vector<Link> unsevered_links_of(Context& context, const State& state) {
  const std::set<std::string> severed = severed_in(context, state);
  std::vector<Link> links = links_of(context, state);
  std::erase_if(links, [&](const Link& link) { return severed.contains(link.context); });
  return links;
}

}  // namespace ctxvc
