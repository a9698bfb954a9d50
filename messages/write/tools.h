#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_view.h"
#include "messages/format.h"

namespace ctxvc::messages {

// JSON that has been converted to a format, with a sentence for each thing that was lost.
struct Converted {
  std::string json;  // Empty if nothing is left.
  std::vector<std::string> warnings;
};

// One definition of a tool, from any provider's or framework's shape.
struct Tool {
  std::string name;  // For a tool that a provider runs by itself, its type.
  std::string description;
  std::string schema;  // JSON Schema. Empty for a provider's own tool.
  bool is_strict = false;

  std::optional<Format> origin;
  std::string given;  // The definition as it came.
};

// Throws kInvalid, with the place, unless `list` is a list of definitions that we know.
std::vector<Tool> read_tools(json::View list);

// A definition goes back to its own format as it came. For `xml` and `ai-sdk`, each has `name`,
// `description` and `inputSchema`.
Converted write_tools(json::View list, Format format);

}  // namespace ctxvc::messages
