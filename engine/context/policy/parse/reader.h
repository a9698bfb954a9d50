#pragma once

#include "base/yaml.h"
#include "engine/context/policy/policy.h"

// The parts of `policy::parse`, one for each section of the YAML. Each throws kInvalid with the
// line of the mistake.
namespace ctxvc::policy {

// Compiles one policy's patterns within one budget of memory.
class Patterns {
 public:
  Pattern read(const yaml::Node& node);

 private:
  std::map<std::string, Pattern> compiled_;
  size_t spent_bytes_ = 0;
};

// A policy as far as it has been read.
struct Reader {
  Policy policy;
  Patterns patterns;
};

// Listed in the order in which they run: each relies on what the earlier ones declare.
void read_kinds(Reader& reader, const yaml::Node& section);
void read_fields(Reader& reader, const yaml::Node& section);
void read_tasks(Reader& reader, const yaml::Node& section);
void read_entry_effects(Reader& reader, const yaml::Node& tasks_section);
void read_requirements(Reader& reader, const yaml::Node& fields_section);
void read_rules(Reader& reader, const yaml::Node& section);
void read_holds(Reader& reader, const yaml::Node& section);
void read_detect(Reader& reader, const yaml::Node& section);
void read_render(Reader& reader, const yaml::Node& section);
void read_window(Reader& reader, const yaml::Node& section);

Condition read_condition(Reader& reader, const yaml::Node& node);

// Returns `name` if it is valid as a key. Otherwise throws kInvalid with the line of `place`.
const std::string& checked_name(const yaml::Node& place, const std::string& name);
inline const std::string& read_name(const yaml::Node& node) {
  return checked_name(node, node.text());
}
// Empty if `map` has no such key.
std::string optional_text(const yaml::Node& map, std::string_view key);
// Reads a whole number from `least` to `most`. Returns `otherwise` if `map` has no such key.
size_t count_within(const yaml::Node& map, std::string_view key, size_t least, size_t most,
                    size_t otherwise);
// Adds `text` to a hash by which caches tell two policies' word lists apart.
void mix(size_t& fingerprint, const std::string& text);
Duration read_positive_duration(const yaml::Node& node);
// Empty if `map` has no such key.
std::optional<size_t> optional_tokens(const yaml::Node& map, std::string_view key);
// Returns the node's value as JSON. The value must fit `field`, unless that is null.
std::string read_value(const yaml::Node& node, const Field* field);
// Reads one value, or a list of values that is not empty.
ValueSet read_values(const yaml::Node& node, const Field* field);
// Adds the bound at `node`, unless `node` is null. Refuses a bound that leaves the range empty.
void add_bound(std::vector<Bound>& bounds, const yaml::Node* node, Bound bound);

// The member of an enum, from 0 to `last`, whose `name_of` is the node's text.
template <typename Enum>
Enum read_enum(const yaml::Node& node, Enum last) {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(last); ++i) names.push_back(name_of(static_cast<Enum>(i)));
  return static_cast<Enum>(node.choice(names));
}

}  // namespace ctxvc::policy
