#include "engine/context/policy/parse/reader.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/limits.h"
#include "base/text.h"
#include "engine/context/policy/fit.h"

namespace ctxvc::policy {

Pattern Patterns::read(const yaml::Node& node) {
  // Most patterns fit the small allowance. Repeated Unicode classes need the large one.
  constexpr std::array kAllowancesBytes = {limits::kMiB / 8, 4 * limits::kMiB};
  constexpr size_t kBudgetBytes = 64 * limits::kMiB;
  if (node.is_list() || node.is_map()) node.refuse("expected a pattern; put it in single quotes");
  const std::string& text = node.text();
  if (const auto found = compiled_.find(text); found != compiled_.end()) return found->second;
  RE2::Options options(RE2::Quiet);
  for (const size_t allowance : kAllowancesBytes) {
    if (spent_bytes_ + allowance > kBudgetBytes) {
      node.refuse("the patterns need over the limit of 64 MiB; use fewer or simpler ones");
    }
    options.set_max_mem(static_cast<int64_t>(allowance));
    const auto compiled = std::make_shared<const RE2>(text, options);
    if (compiled->error_code() == RE2::ErrorPatternTooLarge) continue;
    if (!compiled->ok()) {
      node.refuse(
          fmt::format("not an RE2 pattern ({}); mend it, with no lookaround or backreference",
                      in_quotes(compiled->error())));
    }
    spent_bytes_ += allowance;
    return compiled_.emplace(text, compiled).first->second;
  }
  node.refuse("the pattern needs over the limit of 4 MiB; use smaller repeat counts");
}

const std::string& checked_name(const yaml::Node& place, const std::string& name) {
  if (name.empty() || name.size() > limits::kNameBytesMax) {
    place.refuse(fmt::format("a name must have from 1 to {} bytes", limits::kNameBytesMax));
  }
  return name;
}

std::string optional_text(const yaml::Node& map, std::string_view key) {
  const yaml::Node* node = map.find(key);
  return node != nullptr ? node->text() : "";
}

Duration read_positive_duration(const yaml::Node& node) {
  const Duration duration = node.duration();
  if (duration <= Duration::zero()) node.refuse("must be longer than zero; write it like 30m");
  return duration;
}

std::string read_value(const yaml::Node& node, const Field* field) {
  std::string json = node.to_json();
  const json::View value(json);
  if (const auto found = field != nullptr ? misfit(*field, value) : std::nullopt) {
    const bool bare = field->type == FieldType::kString && !value.is_string();
    node.refuse(fmt::format("{} can never be {}: it must {}{}", in_quotes(field->key),
                            abridge(json), found->demand, bare ? "; put it in quotes" : ""));
  }
  return json;
}

ValueSet read_values(const yaml::Node& node, const Field* field) {
  ValueSet values;
  for (const yaml::Node& item : node.items()) values.add(read_value(item, field));
  if (values.empty()) node.refuse("the list is empty; give at least one value");
  return values;
}

void add_bound(std::vector<Bound>& bounds, const yaml::Node* node, Bound bound) {
  if (node == nullptr) return;
  bound.number = node->to_json();
  const json::View number(bound.number);
  if (number.type() != json::Type::kNumber) {
    node->refuse(fmt::format("{} is not a number; write it like 12 or 0.5", abridge(bound.number)));
  }
  for (const Bound& other : bounds) {
    if (other.lower == bound.lower) continue;
    if (other.admits(number) && bound.admits(json::View(other.number))) continue;
    node->refuse(
        fmt::format("no number is {} and {}; widen the range", other.describe(), bound.describe()));
  }
  bounds.push_back(std::move(bound));
}

size_t count_within(const yaml::Node& map, std::string_view key, size_t least, size_t most,
                    size_t otherwise) {
  const yaml::Node* node = map.find(key);
  if (node == nullptr) return otherwise;
  if (node->count() < least || node->count() > most) {
    node->refuse(fmt::format("must be from {} to {}", least, most));
  }
  return node->count();
}

void mix(size_t& fingerprint, const std::string& text) {
  fingerprint = std::hash<std::string>()(fmt::format("{} {}", fingerprint, text));
}

}  // namespace ctxvc::policy
