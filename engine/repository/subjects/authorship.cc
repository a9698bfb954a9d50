#include "engine/repository/subjects/authorship.h"

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "engine/repository/graph/checkpoint.h"

namespace ctxvc {
namespace {

using Written = Authorship::Written;
using Kind = Written::Kind;

// Where a value lies within a channel.
struct Place {
  std::string path;  // The channel and the keys, without the positions in lists.
  bool is_in_list = false;
  bool is_in_message = false;
};

struct Leaf {
  size_t text;
  size_t text_at_place;
  const Place& place;
  bool is_given;  // The caller gave it, as input or as an answer.
};
using LeafTest = std::function<bool(const Leaf&)>;

// The value with only the leaves that pass the test, which sees each of them. Empty if none does.
std::string filtered(json::View value, Place place, bool is_given, const LeafTest& test) {
  if (!value || value.raw() == "null" || value.raw() == R"("")") return "";
  if (value.is_array()) {
    place.is_in_list = true;
    json::Array kept;
    for (const json::View each : value.elements()) {
      if (const std::string part = filtered(each, place, is_given, test); !part.empty())
        kept.add(json::Raw{part});
    }
    return kept.empty() ? "" : kept.json();
  }
  if (!value.is_object()) {
    const std::hash<std::string> hash;
    const size_t at_place = hash(place.path + '\0' + std::string(value.raw()));
    // A number or a flag means something only in its place.
    const size_t text = value.is_string() ? hash(value.text()) : at_place;
    return test({text, at_place, place, is_given}) ? std::string(value.raw()) : "";
  }
  const bool is_message = value["role"].is_string() && (value["content"] || value["tool_calls"]);
  place.is_in_message = place.is_in_message || is_message;
  json::Object kept;
  for (const auto& [name, each] : value.members()) {
    // These say what an object is, and nothing of a person. A message's copy may get a new id.
    if (is_among(name, {"$", "$s"}) ||
        (place.is_in_message && is_among(name, {"role", "type", "id", "tool_call_id"})))
      continue;
    Place inner = place;
    inner.path += '\0' + std::string(name);
    kept.add_if_any(name, json::Raw{filtered(each, std::move(inner), is_given, test)});
  }
  if (kept.empty()) return "";
  return json::Object()
      .add_if_any("role", json::Raw{is_message ? value["role"].raw() : ""})
      .add_members(kept.json())
      .json();
}

std::string filtered(json::View value, const Written& written, const LeafTest& test) {
  if (written.kind != Kind::kTaskWrites && written.kind != Kind::kCallersWrites) {
    const Place place{written.kind == Kind::kChannel ? written.channels[0] : "", false,
                      written.kind == Kind::kMessage};
    return filtered(value, place, written.kind == Kind::kInput, test);
  }
  json::Array kept;
  const std::vector<json::View> writes = value.elements();
  for (size_t i = 0; i < std::min(writes.size(), written.channels.size()); ++i) {
    const std::string& channel = written.channels[i];
    // A `Send` often carries a copy of the whole state.
    if (channel == "__pregel_tasks") continue;
    const bool is_given = written.kind == Kind::kCallersWrites && channel == "__resume__";
    const Place place{channel, /*is_in_list=*/channel.starts_with("__")};
    if (const std::string part = filtered(writes[i], place, is_given, test); !part.empty())
      kept.add(json::Raw{part});
  }
  return kept.empty() ? "" : kept.json();
}

Written written_by_task(Context& context, const ValueUse& use) {
  const json::View structure(context.values().text(use.note->structure));
  Written written{
      structure["task"].text() == graph::kCallersTask ? Kind::kCallersWrites : Kind::kTaskWrites,
      use.owner};
  for (const json::View each : structure["channels"].elements())
    written.channels.push_back(each.text());
  return written;
}

bool is_runs_input(Context& context, const Commit& commit) {
  const json::View record = graph::record_written_by(context, commit);
  return !record["ns"] && record["metadata"]["source"].text() == "input";
}

std::map<ValueId, Written> all_written(Context& context, const std::vector<LabelId>& labels) {
  std::map<ValueId, Written> all;
  for_each_value_use(context, labels, [&](ValueId id, const ValueUse& it) {
    if (it.kind == ValueUse::Kind::kMetadata && is_runs_input(context, *it.commit))
      all.try_emplace(id, Written{Kind::kInput, it.owner});
    if (it.kind == ValueUse::Kind::kMessage) all.try_emplace(id, Written{Kind::kMessage, it.owner});
    if (it.kind == ValueUse::Kind::kFact)
      all.try_emplace(id, Written{Kind::kChannel, it.owner, {std::string(it.key)}});
    if (it.kind == ValueUse::Kind::kNote) all.try_emplace(id, written_by_task(context, it));
  });
  return all;
}

}  // namespace

Authorship::Authorship(Context& context, const std::vector<LabelId>& persons_labels) {
  const std::map<ValueId, Written> all = all_written(context, persons_labels);
  std::unordered_set<size_t> texts_seen;
  std::unordered_set<size_t> leaves_seen;
  std::unordered_set<size_t> unmixed;  // The person's texts that replaced nobody else's.
  std::unordered_set<std::string> others_places;
  std::unordered_set<size_t> given;
  // For each channel, the leaves of its last value: from `text_at_place` to `text`.
  std::map<std::string, std::unordered_map<size_t, size_t>> last_leaves;
  // A list has no places that tell an added element from one that replaces another. So if a channel
  // loses a leaf of someone else's, all that it gains at once may have been made from that.
  const auto disown_replacements = [&](const auto& before, const auto& after) {
    const auto is_others_and_lost = [&](const auto& it) {
      return !after.contains(it.first) && !persons_leaves_.contains(it.first);
    };
    if (std::ranges::none_of(before, is_others_and_lost)) return;
    for (const auto& [text_at_place, text] : after) {
      if (before.contains(text_at_place) || given.contains(text)) continue;
      persons_leaves_.erase(text_at_place);
      unmixed.erase(text);
    }
  };
  Values& values = context.values();
  values.for_each_stored([&](ValueId id, const Value& stored) {
    const auto found = all.find(id);
    if (found == all.end() || stored.gone()) return;
    const Written& written = found->second;
    const bool is_persons = written.owner == Owner::kPerson;
    std::unordered_map<size_t, size_t> leaves;
    const auto learn = [&](const Leaf& leaf) {
      leaves.emplace(leaf.text_at_place, leaf.text);
      const bool is_new = texts_seen.insert(leaf.text).second;
      const bool is_new_here = leaves_seen.insert(leaf.text_at_place).second;
      const bool can_replace = !leaf.place.is_in_list && !leaf.place.is_in_message;
      if (!is_persons) {
        if (is_new_here && can_replace) others_places.insert(leaf.place.path);
        return false;
      }
      if (is_new || leaf.is_given) persons_texts_.insert(leaf.text);
      if (is_new && (written.kind == Kind::kCallersWrites || leaf.is_given))
        given.insert(leaf.text);
      if (is_new &&
          (given.contains(leaf.text) || !can_replace || !others_places.contains(leaf.place.path)))
        unmixed.insert(leaf.text);
      if (is_new_here && unmixed.contains(leaf.text)) persons_leaves_.insert(leaf.text_at_place);
      return persons_texts_.contains(leaf.text);
    };
    const std::optional<Value> shown = values.as_if_erased(id, stored);
    const bool has_part =
        !filtered(json::View((shown ? *shown : stored).bytes), written, learn).empty();
    if (written.kind == Kind::kChannel) {
      auto& last = last_leaves[written.channels[0]];
      disown_replacements(last, leaves);
      last = std::move(leaves);
    }
    if (!has_part) return;
    persons_values_.emplace(id, written);
    // The other two kinds are copies on their way into a message or a channel.
    if (written.kind != Kind::kInput && written.kind != Kind::kTaskWrites)
      contributions_.push_back(id);
  });
}

std::string Authorship::part_of(ValueId id, std::string_view json) const {
  const auto found = persons_values_.find(id);
  if (found == persons_values_.end()) return "";
  const Kind kind = found->second.kind;
  return filtered(json::View(json), found->second, [&](const Leaf& leaf) {
    if (leaf.is_given) return true;
    return kind == Kind::kMessage ? persons_texts_.contains(leaf.text)
                                  : persons_leaves_.contains(leaf.text_at_place);
  });
}

size_t Authorship::memory_bytes() const {
  return 40 * (persons_texts_.size() + persons_leaves_.size()) + 128 * persons_values_.size();
}

}  // namespace ctxvc
