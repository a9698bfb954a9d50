#include "messages/write/settings.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/json_fields.h"
#include "base/text.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

// A setting's name in each format after `xml`, in their order. A dot leads into an object. Empty
// where the format has no such setting.
using Names = std::array<std::string_view, 5>;

constexpr Names kStop = {"stop", "stop_sequences", "", "stopSequences", "stopSequences"};
constexpr Names kToolChoice = {"tool_choice", "tool_choice", "tool_choice",
                               "toolConfig.functionCallingConfig", "toolChoice"};
constexpr Names kOutput = {"response_format", "output_config.format", "text.format",
                           "responseJsonSchema", ""};
// Anthropic's current models take no temperature, top_p or top_k.
constexpr Names kSettings[] = {
    {"model", "model", "model", "model", "model"},
    {"max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens",
     "maxOutputTokens"},
    {"temperature", "", "temperature", "temperature", "temperature"},
    {"top_p", "", "top_p", "topP", "topP"},
    {"", "", "", "topK", "topK"},
    {"seed", "", "", "seed", "seed"},
    {"presence_penalty", "", "", "presencePenalty", "presencePenalty"},
    {"frequency_penalty", "", "", "frequencyPenalty", "frequencyPenalty"},
    {"parallel_tool_calls", "", "parallel_tool_calls", "", ""},
    {"reasoning_effort", "output_config.effort", "reasoning.effort", "", ""},
    kStop,
    kToolChoice,
    kOutput};

// Members that only one format has.
std::optional<Format> format_of_settings(const json::Fields& settings) {
  const auto has = [&](json::Fields::Keys keys) {
    return std::ranges::any_of(keys, [&](std::string_view key) { return bool(settings[key]); });
  };
  if (has({"thinking", "stop_sequences", "output_config"}) ||
      is_among(settings["tool_choice"]["type"].text(), {"auto", "any", "tool", "none"})) {
    return Format::kAnthropic;
  }
  if (has({"max_completion_tokens", "response_format", "reasoning_effort", "stop", "n",
           "logit_bias"}) ||
      settings["tool_choice"]["function"]) {
    return Format::kOpenai;
  }
  if (has({"max_output_tokens", "reasoning", "text", "include", "truncation"}))
    return Format::kResponses;
  if (has({"generationConfig", "toolConfig", "thinkingConfig", "safetySettings",
           "responseMimeType"})) {
    return Format::kGemini;
  }
  return has({"providerOptions", "toolChoice"}) ? std::optional(Format::kAiSdk) : std::nullopt;
}

std::string converted_tool_choice(json::View given, Format format) {
  std::string name;
  const std::vector<json::View> allowed = given["allowedFunctionNames"].elements();
  for (const json::View each : {given["name"], given["function"]["name"], given["toolName"],
                                allowed.size() == 1 ? allowed[0] : json::View()}) {
    if (each.is_string()) name = identifier(each.text());
  }
  std::string mode =
      ascii_lower((given.is_string() ? given : given[given["mode"] ? "mode" : "type"]).text());
  if (mode == "any" || !name.empty()) mode = "required";
  if (!is_among(mode, {"auto", "none", "required"})) return "";
  json::Object out;
  if (format == Format::kGemini) {
    out.add("mode", mode == "required" ? "ANY" : mode == "auto" ? "AUTO" : "NONE");
    if (!name.empty()) out.add("allowedFunctionNames", json::Array().add(name));
  } else if (format == Format::kAnthropic) {
    out.add("type", !name.empty()        ? "tool"
                    : mode == "required" ? "any"
                                         : mode)
        .add_if_any("name", name);
  } else if (name.empty()) {
    return json::quote(mode);
  } else if (format == Format::kOpenai) {
    out.add("type", "function").add("function", json::Object().add("name", name));
  } else {
    const bool is_responses = format == Format::kResponses;
    out.add("type", is_responses ? "function" : "tool")
        .add(is_responses ? "name" : "toolName", name);
  }
  return out.json();
}

std::string converted_output(json::View given, bool is_bare_schema, Format format) {
  const json::View holder = given["json_schema"] ? given["json_schema"] : given;
  const json::Raw schema{(is_bare_schema ? given : holder["schema"]).raw()};
  if (schema.json.empty() || format == Format::kGemini) return std::string(schema.json);
  json::Object out = json::Object().add("type", "json_schema");
  if (format == Format::kAnthropic) return out.add("schema", schema).json();
  json::Object inner;
  inner.add("name", holder["name"].is_string() ? holder["name"].text() : "output")
      .add("schema", schema);
  inner.add_if_any("strict", holder["strict"].is_true());
  return (format == Format::kOpenai ? out.add("json_schema", inner) : out.add_members(inner.json()))
      .json();
}

// Collects members by their dotted names.
class SettingsWriter {
 public:
  SettingsWriter(Format format, bool is_foreign) : format_(format), is_foreign_(is_foreign) {}

  void convert(const std::string& name, json::View value) {
    // Gemini's REST form and Bedrock keep most settings in an object of their own.
    const bool is_wrapper = is_among(name, {"generationConfig", "inferenceConfig"});
    if (name == "maxTokens" || name == "top_k")
      return convert(name == "top_k" ? "topK" : "maxOutputTokens", value);
    if (is_wrapper || (is_among(name, {"output_config", "reasoning", "text", "toolConfig"}) &&
                       value.is_object())) {
      for (const auto& [key, inner] : value.members())
        convert(is_wrapper ? key : fmt::format("{}.{}", name, key), inner);
      return;
    }
    const auto* row = std::ranges::find_if(
        kSettings, [&](const Names& it) { return std::ranges::count(it, name) > 0; });
    const std::string_view target =
        row == std::end(kSettings) ? "" : row->at(static_cast<size_t>(format_) - 1);
    std::string json(value.raw());
    if (!target.empty() && *row == kStop && value.is_string())
      json = json::Array().add(json::Raw{json}).json();
    if (!target.empty() && *row == kToolChoice) json = converted_tool_choice(value, format_);
    if (!target.empty() && *row == kOutput)
      json = converted_output(value, name == "responseJsonSchema", format_);
    if (!target.empty() && !json.empty()) {
      // Servers that copy OpenAI know only the older name.
      const bool keeps_name = format_ == Format::kOpenai && name == "max_tokens" && !is_foreign_;
      add(keeps_name ? name : target, json);
      if (target == "responseJsonSchema") add("responseMimeType", R"("application/json")");
    } else if (!is_foreign_ &&
               (row == std::end(kSettings) || is_among(name, {"temperature", "top_p"}))) {
      add(name, value.raw());
    } else {
      converted_.warnings.push_back(
          fmt::format("the setting {} is not sent: ctxvc can't convert it for {}", in_quotes(name),
                      name_of(format_)));
    }
  }

  Converted finish() && {
    for (const auto& [name, members] : nested_) top_.add(name, members);
    if (!top_.empty()) converted_.json = top_.json();
    return std::move(converted_);
  }

 private:
  void add(std::string_view name, std::string_view json) {
    const size_t dot = name.find('.');
    (dot == name.npos ? top_ : nested_[std::string(name.substr(0, dot))])
        .add(name.substr(dot + 1), json::Raw{json});
  }

  Format format_;
  bool is_foreign_;
  json::Object top_;
  std::map<std::string, json::Object> nested_;
  Converted converted_;
};

}  // namespace

Converted write_settings(json::View settings, Format format) {
  const std::optional<Format> origin = format_of_settings(json::Fields(settings));
  if (format == Format::kXml || origin == format) return {std::string(settings.raw())};
  SettingsWriter writer(format, origin.has_value());
  for (const auto& [name, value] : settings.members()) writer.convert(name, value);
  return std::move(writer).finish();
}

}  // namespace ctxvc::messages
