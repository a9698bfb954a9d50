#include <set>

#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {
namespace {

std::string read_unique_name(const yaml::Node& item, std::set<std::string>& taken) {
  const yaml::Node& name = item.at("name");
  if (!taken.insert(read_name(name)).second) name.refuse("this name is taken; choose another");
  return name.text();
}

// A key that is given with nothing after it is refused, since ignoring it changes the meaning.
std::optional<Condition> optional_condition(Reader& reader, const yaml::Node& item,
                                            std::string_view key) {
  for (const yaml::Node& entry : item.entries()) {
    if (entry.key() == key) return read_condition(reader, entry);
  }
  return std::nullopt;
}

}  // namespace

void read_rules(Reader& reader, const yaml::Node& section) {
  Policy& policy = reader.policy;
  std::set<std::string> names;
  for (const yaml::Node& item : section.items()) {
    item.allow_keys({"name", "when", "forbid", "require", "message"});
    const yaml::Node* forbid = item.find("forbid");
    const yaml::Node* require = item.find("require");
    if ((forbid == nullptr) == (require == nullptr)) {
      item.refuse("a rule has either `forbid` or `require`; give exactly one");
    }
    Rule rule{read_unique_name(item, names), optional_condition(reader, item, "when"),
              read_condition(reader, forbid != nullptr ? *forbid : *require), forbid != nullptr,
              optional_text(item, "message")};
    for (const std::string& key : rule.condition.keys()) {
      policy.by_key[key].rules.push_back(policy.rules.size());
    }
    policy.rules.push_back(std::move(rule));
  }
}

void read_holds(Reader& reader, const yaml::Node& section) {
  Policy& policy = reader.policy;
  std::set<std::string> names;
  for (const yaml::Node& item : section.items()) {
    item.allow_keys({"name", "when", "until", "blocks", "message"});
    Hold hold{read_unique_name(item, names), read_condition(reader, item.at("when")),
              read_condition(reader, item.at("until")), optional_condition(reader, item, "blocks"),
              optional_text(item, "message")};
    if (hold.blocks) {
      for (const std::string& key : hold.blocks->keys()) {
        policy.by_key[key].holds.push_back(policy.holds.size());
      }
    }
    policy.holds.push_back(std::move(hold));
  }
}

}  // namespace ctxvc::policy
