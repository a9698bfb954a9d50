#include "engine/context/policy/parse/reader.h"

namespace ctxvc::policy {

std::optional<size_t> optional_tokens(const yaml::Node& map, std::string_view key) {
  const yaml::Node* node = map.find(key);
  if (node == nullptr) return std::nullopt;
  if (node->count() == 0) node->refuse("must be at least one token; leave it out for no cap");
  return node->count();
}

void read_render(Reader& reader, const yaml::Node& section) {
  Rendering& rules = reader.policy.rendering;
  section.allow_keys({"budget", "layer_tokens", "field_tokens", "result_tokens", "tool_fields",
                      "mask", "window", "recall", "recall_from", "recall_tokens"});
  for (const yaml::Node& entry : section.entries()) {
    if (entry.key() == "window") read_window(reader, entry);  // Even with no value.
  }
  rules.budget = optional_tokens(section, "budget").value_or(rules.budget);
  rules.field_tokens = optional_tokens(section, "field_tokens");
  rules.result_tokens = optional_tokens(section, "result_tokens");
  rules.recall_tokens = optional_tokens(section, "recall_tokens");
  if (const yaml::Node* recall = section.find("recall")) rules.recalls = recall->boolean();
  if (const yaml::Node* from = section.find("recall_from")) rules.recall_from = read_name(*from);
  if (const yaml::Node* layers = section.find("layer_tokens")) {
    layers->allow_keys({"session", "task", "knowledge"});
    for (const Layer layer : {Layer::kSession, Layer::kTask, Layer::kKnowledge}) {
      rules.layer_tokens.at(raw(layer)) = optional_tokens(*layers, name_of(layer));
    }
  }
  if (const yaml::Node* tools = section.find("tool_fields")) {
    for (const yaml::Node& tool : tools->entries()) {
      if (tool.items().empty()) tool.refuse("the list is empty; name the fields to keep");
      for (const yaml::Node& name : tool.items()) {
        rules.tool_fields[tool.key()].push_back(read_name(name));
      }
    }
  }
  if (const yaml::Node* mask = section.find("mask")) {
    for (const yaml::Node& name : mask->items()) {
      rules.mask.set(raw(read_enum(name, privacy::Detector::kNationalId)));
    }
  }
}

}  // namespace ctxvc::policy
