#include "engine/policy/parse/reader.h"

namespace ctxvc::policy {

Policy parse(std::string_view yaml, const std::string& name) {
  const auto root = yaml::Node::parse(yaml, name);
  root.allow_keys({"fields", "kinds", "tasks", "rules", "holds", "detect", "render", "compaction",
                   "learn", "sources", "anchors", "breaker"});
  Reader reader;
  const auto read = [&](std::string_view key, void (*read_section)(Reader&, const yaml::Node&)) {
    if (const yaml::Node* section = root.find(key)) read_section(reader, *section);
  };
  // A section that switches a job on does so even if it is bare.
  const auto switch_on = [&](std::string_view key, auto read_section) {
    for (const yaml::Node& section : root.entries()) {
      if (section.key() == key) read_section(reader, section);
    }
  };
  read("kinds", read_kinds);
  read("fields", read_fields);
  read("tasks", read_tasks);
  read("tasks", read_entry_effects);
  read("fields", read_requirements);
  read("rules", read_rules);
  read("holds", read_holds);
  switch_on("breaker", read_breaker);
  read("detect", read_detect);
  read("render", read_render);
  switch_on("compaction", read_compaction);
  read("learn", read_learning);
  read("sources", read_sources);
  switch_on("anchors", read_anchors);
  return std::move(reader.policy);
}

}  // namespace ctxvc::policy
