#include "messages/write/tools.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/text.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

constexpr std::string_view kNoParameters = R"({"type":"object","properties":{}})";

// Gemini's own schemas spell their types in capitals.
std::string with_plain_types(json::View schema) {
  std::string_view previous;
  return json::with_strings(schema.raw(), [&](std::string_view spelled) {
    const bool is_type =
        std::exchange(previous, spelled) == R"("type")" &&
        is_among(spelled, {R"("OBJECT")", R"("ARRAY")", R"("STRING")", R"("NUMBER")",
                           R"("INTEGER")", R"("BOOLEAN")", R"("NULL")"});
    return is_type ? std::optional(ascii_lower(spelled)) : std::nullopt;
  });
}

Tool function_tool(json::View function, std::optional<Format> origin, json::View given) {
  json::Fields fields(function);
  json::View schema = fields.take_any({"parameters", "input_schema", "inputSchema",
                                       "parametersJsonSchema", "parameters_json_schema"});
  // Bedrock and the AI SDK wrap it.
  for (const std::string_view key : {"json", "jsonSchema"}) {
    if (schema[key].is_object()) schema = schema[key];
  }
  return {.name = fields["name"].text(),
          .description = fields["description"].text(),
          .schema = schema["type"] ? with_plain_types(schema)
                    : schema.members().empty()
                        ? std::string(kNoParameters)
                        : json::Object().add("type", "object").add_members(schema.raw()).json(),
          .is_strict = fields["strict"].is_true(),
          .origin = origin,
          .given = std::string(given.raw())};
}

void read_tool(json::View given, std::vector<Tool>& out) {
  json::Fields fields(given);
  const std::string type = fields["type"].text();
  const auto add_own = [&](std::string name, Format origin, std::string json) {
    out.push_back({.name = std::move(name), .origin = origin, .given = std::move(json)});
  };
  if (fields["function"])
    return out.push_back(function_tool(fields["function"], Format::kOpenai, given));
  if (fields["toolSpec"])
    return out.push_back(function_tool(fields["toolSpec"], std::nullopt, given));
  if (fields["input_schema"]) return out.push_back(function_tool(given, Format::kAnthropic, given));
  if (type == "function") return out.push_back(function_tool(given, Format::kResponses, given));
  if (type.empty() && fields["name"])
    return out.push_back(function_tool(given, std::nullopt, given));
  if (!type.empty()) {
    // Anthropic's own tools have a date in their type.
    const bool is_dated =
        type.size() > 9 && std::ranges::all_of(type.substr(type.size() - 8), absl::ascii_isdigit);
    const Format origin = fields["custom"]                    ? Format::kOpenai
                          : is_dated || type == "mcp_toolset" ? Format::kAnthropic
                                                              : Format::kResponses;
    return add_own(fields["name"] ? fields["name"].text() : type, origin, std::string(given.raw()));
  }
  for (const json::View each :
       fields.take_any({"functionDeclarations", "function_declarations"}).elements()) {
    out.push_back(function_tool(each, Format::kGemini, each));
  }
  const std::string others = fields.rest();
  for (const auto& [key, value] : json::View(others).members()) {
    if (key == "cachePoint") continue;
    add_own(value.is_object() ? key : "", Format::kGemini,
            json::Object().add(key, json::Raw{value.raw()}).json());
  }
}

std::string written_tool(const Tool& tool, Format format) {
  json::Object out;
  if (format == Format::kResponses) out.add("type", "function");
  // The chat template of gpt-oss fails without a description.
  out.add("name", identifier(tool.name)).add("description", tool.description);
  constexpr std::array kSchemaKeys = {"inputSchema", "parameters",           "input_schema",
                                      "parameters",  "parametersJsonSchema", "inputSchema"};
  out.add(kSchemaKeys.at(static_cast<size_t>(format)), json::Raw{tool.schema});
  // In the Responses API, a tool is strict unless it says otherwise.
  if (format == Format::kResponses || (tool.is_strict && format == Format::kOpenai)) {
    out.add("strict", tool.is_strict);
  }
  return (format == Format::kOpenai ? json::Object().add("type", "function").add("function", out)
                                    : out)
      .json();
}

}  // namespace

std::vector<Tool> read_tools(json::View list) {
  if (!list.is_array()) refuse("`tools` is {}; give a list of definitions", describe(list.type()));
  std::vector<Tool> tools;
  size_t index = 0;
  for (const json::View given : list.elements()) {
    const size_t known = tools.size();
    read_tool(given, tools);
    const auto has_no_name = [](const Tool& tool) { return tool.name.empty(); };
    if (given.members().empty() ||
        std::ranges::any_of(std::span(tools).subspan(known), has_no_name)) {
      refuse(
          "tools[{}] has no name; give a definition as OpenAI, Anthropic, Gemini, Bedrock or MCP "
          "has it",
          index);
    }
    ++index;
  }
  return tools;
}

Converted write_tools(json::View list, Format format) {
  Converted converted;
  json::Array tools;
  json::Array declarations;  // Gemini has all functions in one tool.
  const std::vector<Tool> given = read_tools(list);
  std::unordered_set<std::string> names;
  for (const Tool& tool : given) names.insert(tool.name);
  for (const Tool& tool : given) {
    if (const std::string name = identifier(tool.name);
        name != tool.name && tool.origin != format && !tool.schema.empty()) {
      const bool is_free = names.insert(name).second;
      converted.warnings.push_back(
          fmt::format("the tool {} is {}: {} takes only letters, digits, _ and - in a name",
                      in_quotes(tool.name), is_free ? "sent as " + in_quotes(name) : "not sent",
                      name_of(format)));
      if (!is_free) continue;
    }
    json::Array& out = format == Format::kGemini && !tool.schema.empty() ? declarations : tools;
    if (tool.origin == format) {
      out.add(json::Raw{tool.given});
    } else if (!tool.schema.empty()) {
      out.add(json::Raw{written_tool(tool, format)});
    } else {
      converted.warnings.push_back(fmt::format("the tool {} is not sent: only {} has it",
                                               in_quotes(tool.name), name_of(*tool.origin)));
    }
  }
  if (!declarations.empty()) tools.add(json::Object().add("functionDeclarations", declarations));
  if (!tools.empty()) converted.json = json::with_whole_characters(tools.json());
  return converted;
}

}  // namespace ctxvc::messages
