#include "engine/context/graph/channel_edit.h"

#include "base/text.h"
#include "engine/text/redaction/earlier_cuts.h"

namespace ctxvc::graph {
namespace {

std::map<std::string, json::View> members_by_name(json::View object) {
  std::map<std::string, json::View> members;
  for (auto& [key, value] : object.members()) members[std::move(key)] = value;
  return members;
}

}  // namespace

std::optional<Conflict> ChannelEditor::edit(const Request& request) {
  const auto versions = members_by_name(request.versions);
  const auto before =
      members_by_name(parent_ != nullptr ? (*parent_)["fields"]["channel_versions"] : json::View());
  // A channel with its parent's version has its parent's value, or none if that was forgotten.
  const auto is_inherited = [&](const std::string& name) {
    const auto old = before.find(name);
    const auto now = versions.find(name);
    if (old == before.end()) return inherited_.contains(name);
    return now != versions.end() && old->second.raw() == now->second.raw();
  };
  Values wanted;
  for (const auto& [name, value] : inherited_) {
    if (versions.contains(name) && is_inherited(name)) wanted[name] = value;
  }
  for (const auto& [name, value] : request.unchanged.members()) {
    std::string own = with_cuts(name, value);
    if (!is_inherited(name)) wanted[name] = std::move(own);
  }
  for (const auto& [name, value] : request.values.members()) wanted[name] = with_cuts(name, value);

  for (const auto& [name, value] : wanted) {
    if (value == "null" || is_trigger(name)) {
      structure_.add(name, json::Raw{value});
      remove(name);
    } else if (is_among(name, {"__start__", "__pregel_tasks"}) || !versions.contains(name)) {
      aside_[name] = value;
      remove(name);
    } else {
      store(name, value);
    }
  }
  const State state = ruled_.draft().state();
  for (const auto& [name, fact] : state.facts()) {
    if (wanted.contains(name)) continue;
    const bool is_graphs = is_channel(ruled_.context().values(), *fact);
    const bool is_emptied = versions.contains(name) && before.contains(name) && !is_inherited(name);
    // A subgraph leaves the outer graph's other channels in its state, where its input refers to
    // them.
    const bool goes = request.is_outer ? is_graphs || is_emptied : versions.contains(name);
    if (goes) remove(name);
  }
  if (!outranked_ || request.forces || !request.is_outer) return std::nullopt;
  Conflict conflict{
      fmt::format("a user has set {}, so changing it takes `force`", in_quotes(*outranked_))};
  conflict.entries.push_back({*outranked_});
  return conflict;
}

// The graph may have been running since before a `forget`. If it has seen every cut that the parent
// has, it was not, and what it puts in a cut's place is new.
std::string ChannelEditor::with_cuts(const std::string& name, json::View value) {
  if (const size_t count = privacy::count_cuts(value.raw())) cuts_seen_.add(name, count);
  const auto stored = inherited_.find(name);
  if (!keeps_cuts_ || stored == inherited_.end() ||
      static_cast<double>(privacy::count_cuts(stored->second)) <=
          (*parent_)["cuts"][name].number().value_or(0))
    return std::string(value.raw());
  return privacy::with_earlier_cuts(json::View(stored->second), value);
}

void ChannelEditor::note_if_outranked(const std::string& name) {
  const std::optional<FactView> current = ruled_.reading().live_fact(name);
  if (current && current->fact->authority > Authority::kApi) outranked_ = name;
}

void ChannelEditor::store(const std::string& name, const std::string& value) {
  Draft& draft = ruled_.draft();
  const Fact* fact = draft.state().fact(name);
  if (fact != nullptr && is_live(*fact, draft.moment()) &&
      ruled_.context().values().text(fact->value) == value)
    return;
  const size_t effects = draft.changes().size() + ruled_.journal().decisions.size();
  const std::optional<std::string> outranked = outranked_;
  note_if_outranked(name);
  ruled_.offer({.key = name, .value = value, .source = kChannelSource});
  if (draft.changes().size() + ruled_.journal().decisions.size() > effects) return;
  // A stronger source has the same value, so the offer has changed nothing.
  outranked_ = outranked;
  aside_[name] = value;
}

void ChannelEditor::remove(const std::string& name) {
  if (ruled_.draft().state().fact(name) == nullptr) return;
  note_if_outranked(name);
  ruled_.offer_removal(name, kChannelSource);
}

}  // namespace ctxvc::graph
