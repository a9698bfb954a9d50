#include "rpc/mcp/tool.h"

#include <algorithm>
#include <cmath>

#include "base/json_writer.h"
#include "base/text.h"

namespace ctxvc::mcp {
namespace {

Object schema_of(const Parameter& parameter) {
  Object schema;
  if (parameter.type == json::Type::kNumber) {
    schema.add("type", "integer").add("minimum", 1);
  } else {
    schema.add("type", parameter.type == kFlag ? "boolean" : "string");
  }
  schema.add_if_any("enum", json::Array::of(parameter.choices));
  return schema.add_if_any("description", parameter.description);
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
  json::Array required;
  for (const Parameter& parameter : parameters) {
    properties.add(parameter.name, schema_of(parameter));
    if (parameter.required) required.add(parameter.name);
  }
  Object schema;
  schema.add_if_any("type", "object").add("properties", properties).add("required", required);
  Object hints;
  hints.add("readOnlyHint", effect == Effect::kReads)
      .add("destructiveHint", effect == Effect::kRemoves)
      .add("idempotentHint", effect != Effect::kAdds)
      .add("openWorldHint", false);
  return Object()
      .add_if_any("name", name)
      .add_if_any("title", title)
      .add_if_any("description", description)
      .add("inputSchema", schema.add("additionalProperties", false))
      .add("annotations", hints);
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
