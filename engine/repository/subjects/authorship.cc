#include "engine/repository/subjects/authorship.h"

#include <algorithm>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "engine/repository/graph/checkpoint.h"
#include "engine/repository/history/notes.h"

namespace ctxvc {
namespace {

// These members say what an object is, and nothing of a person. A copy may get a new id.
bool is_bookkeeping(std::string_view key) {
  return is_among(key, {"$", "$s", "role", "type", "id", "tool_call_id"});
}

// A number or a flag means something only with its key.
size_t hash_of_leaf(std::string_view key, json::View leaf) {
  return std::hash<std::string>()(leaf.is_string() ? leaf.text()
                                                   : fmt::format("{}:{}", key, leaf.raw()));
}

template <typename Visit>
void for_each_leaf(std::string_view key, json::View value, const Visit& visit) {
  for (const json::View each : value.elements()) for_each_leaf(key, each, visit);
  for (const auto& [name, each] : value.members()) {
    if (!is_bookkeeping(name)) for_each_leaf(name, each, visit);
  }
  if (value && !value.is_array() && !value.is_object()) visit(hash_of_leaf(key, value));
}

struct Written {
  Owner owner;
  bool is_said = false;   // A message, a fact or an answer, rather than a copy of one on its way.
  bool is_input = false;  // The caller gave it.
};

std::map<ValueId, Written> all_written(Context& context, const std::vector<LabelId>& labels) {
  constexpr std::string_view kCallersTask = "00000000-0000-0000-0000-000000000000";
  std::map<ValueId, Written> all;
  context.commits().for_each(context.last_serial(), [&](const Commit& commit) {
    const Owner owner = owner_of(commit, labels);
    const json::View record = graph::record_written_by(context, commit);
    all.try_emplace(
        commit.metadata,
        Written{owner, false, !record["ns"] && record["metadata"]["source"].text() == "input"});
    for (const Change& change : commit.changes) {
      if (const auto* it = std::get_if<MessageChange>(&change); it && it->message)
        all.try_emplace(it->message->value, Written{owner, true});
      if (const auto* it = std::get_if<FactChange>(&change); it && it->fact)
        all.try_emplace(it->fact->value, Written{owner, true});
    }
  });
  read_all_notes(context, [&](Serial, Serial, const Note& note) {
    const json::View structure(context.values().text(note.structure));
    const bool is_answer = structure["task"].text() == kCallersTask;
    all.try_emplace(note.content, Written{owner_of(note.labels, labels), is_answer, is_answer});
    return true;
  });
  all.erase(ValueId::kNone);
  return all;
}

}  // namespace

Owner owner_of(const std::vector<LabelId>& named, const std::vector<LabelId>& persons_labels) {
  if (named.empty()) return Owner::kUnknown;
  const auto is_persons = [&](const LabelId& it) {
    return std::ranges::count(persons_labels, it) > 0;
  };
  return std::ranges::all_of(named, is_persons) ? Owner::kPerson : Owner::kOthers;
}

Owner owner_of(const Commit& commit, const std::vector<LabelId>& persons_labels) {
  // A trim has added the changes of other commits to a sealed one.
  return commit.seal ? Owner::kUnknown : owner_of(commit.labels, persons_labels);
}

Authorship::Authorship(Context& context, const std::vector<LabelId>& persons_labels) {
  const std::map<ValueId, Written> all = all_written(context, persons_labels);
  std::unordered_set<size_t> seen;
  context.values().for_each_stored([&](ValueId id, const Value& value) {
    const auto found = all.find(id);
    if (found == all.end() || value.gone()) return;
    const auto [owner, is_said, is_input] = found->second;
    const bool is_persons = owner == Owner::kPerson;
    bool has_part = false;
    for_each_leaf("", json::View(value.bytes), [&, is_input = is_input](size_t leaf) {
      if ((seen.insert(leaf).second || is_input) && is_persons) persons_.insert(leaf);
      has_part = has_part || persons_.contains(leaf);
    });
    if (has_part && is_persons) written_.insert(id);
    if (has_part && is_persons && is_said) said_.push_back(id);
  });
}

std::string Authorship::part_of(ValueId id, std::string_view json) const {
  return written_.contains(id) ? part_of("", json::View(json)) : "";
}

std::string Authorship::part_of(std::string_view key, json::View value) const {
  if (value.is_array()) {
    json::Array part;
    for (const json::View each : value.elements()) {
      if (const std::string own = part_of(key, each); !own.empty()) part.add(json::Raw{own});
    }
    return part.empty() ? "" : part.json();
  }
  if (!value.is_object())
    return persons_.contains(hash_of_leaf(key, value)) ? std::string(value.raw()) : "";
  json::Object part;
  for (const auto& [name, each] : value.members()) {
    if (!is_bookkeeping(name)) part.add_if_any(name, json::Raw{part_of(name, each)});
  }
  if (part.empty()) return "";
  return json::Object()
      .add_if_any("role", json::Raw{value["role"].raw()})
      .add_members(part.json())
      .json();
}

}  // namespace ctxvc
