#include "engine/context/policy/parse/parse.h"

#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {

Policy parse(std::string_view yaml, const std::string& name, std::span<const Section> added) {
  const auto root = yaml::Node::parse(yaml, name);
  std::vector<std::string_view> keys = {"fields", "kinds",  "tasks", "rules",
                                        "holds",  "detect", "render"};
  for (const Section& section : added) keys.push_back(section.key);
  root.allow_keys(keys);

  Reader reader;
  const auto read = [&](std::string_view key, void (*read_section)(Reader&, const yaml::Node&)) {
    if (const yaml::Node* section = root.find(key)) read_section(reader, *section);
  };
  read("kinds", read_kinds);
  read("fields", read_fields);
  read("tasks", read_tasks);
  read("tasks", read_entry_effects);
  read("fields", read_requirements);
  read("rules", read_rules);
  read("holds", read_holds);
  read("detect", read_detect);
  read("render", read_render);
  for (const yaml::Node& node : root.entries()) {
    const auto section = std::ranges::find(added, node.key(), &Section::key);
    if (section != added.end()) section->read(reader, node);
  }
  return std::move(reader.policy);
}

}  // namespace ctxvc::policy
