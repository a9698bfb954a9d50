#include "rpc/mcp/tool.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace ctxvc::mcp {
namespace {

Object schema_of(const Parameter& parameter) {
  Object schema;
  if (parameter.type == kText) schema.text("type", "string");
  if (parameter.type == kFlag) schema.text("type", "boolean");
  if (parameter.type == json::Type::kNumber) schema.text("type", "integer").number("minimum", 1);
  if (!parameter.choices.empty()) {
    std::vector<std::string> quoted(parameter.choices.size());
    std::ranges::transform(parameter.choices, quoted.begin(), json::quote);
    schema.array("enum", quoted);
  }
  return schema.text("description", parameter.description);
}

void check_value(const Parameter& parameter, json::View value) {
  if (value && parameter.type == json::Type::kAbsent) return;
  if (!value || value.type() == json::Type::kNull || value.raw() == R"("")") {
    if (parameter.required) refuse("`{}` is missing. {}", parameter.name, parameter.description);
    return;
  }
  if (value.type() != parameter.type) {
    refuse("`{}` must be {}, but it is {}", parameter.name, json::describe(parameter.type),
           json::describe(value.type()));
  }
  if (const auto number = value.number(); number && *number != std::floor(*number)) {
    refuse("`{}` must be a whole number", parameter.name);
  }
  if (!parameter.choices.empty() &&
      std::ranges::count(parameter.choices, ascii_lower(value.text())) == 0) {
    refuse("`{}` can't be {}; {}", parameter.name, in_quotes(value.text()),
           suggest(value.text(), parameter.choices));
  }
}

}  // namespace

Parameter context_parameter() {
  return {"context", kText, "The context's name. Leave it out to use the default one."};
}

Parameter rev_parameter() {
  return {"rev", kText,
          "A branch, a commit id, `main~2` (two writes back), `turn:16` or "
          "`time:2026-05-01T09:00:00Z`. Leave it out for the present."};
}

Parameter limit_parameter() {
  return {"limit", json::Type::kNumber, "The most entries to return, up to 100."};
}

Parameter cursor_parameter() {
  return {"cursor", kText, "From a partial reply, to get its next part. Keep the other arguments."};
}

Object Tool::describe() const {
  Object properties;
  std::vector<std::string> required;
  for (const Parameter& parameter : parameters) {
    properties.object(parameter.name, schema_of(parameter));
    if (parameter.required) required.push_back(json::quote(parameter.name));
  }
  Object schema;
  schema.text("type", "object").object("properties", properties).array("required", required);
  Object hints;
  hints.flag("readOnlyHint", effect == Effect::kReads)
      .flag("destructiveHint", effect == Effect::kRemoves)
      .flag("idempotentHint", effect != Effect::kAdds)
      .flag("openWorldHint", false);
  return Object()
      .text("name", name)
      .text("title", title)
      .text("description", description)
      .object("inputSchema", schema.flag("additionalProperties", false))
      .object("annotations", hints);
}

void Tool::check(json::View arguments) const {
  std::vector<std::string_view> names(parameters.size());
  std::ranges::transform(parameters, names.begin(), &Parameter::name);
  for (const json::Member& member : arguments.members()) {
    if (std::ranges::count(names, member.key) > 0) continue;
    refuse("`{}` has no argument {}; {}", name, in_quotes(member.key), suggest(member.key, names));
  }
  for (const Parameter& parameter : parameters) check_value(parameter, arguments[parameter.name]);
}

}  // namespace ctxvc::mcp
