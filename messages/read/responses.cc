#include "base/json.h"
#include "base/text.h"
#include "messages/read/shapes.h"

namespace ctxvc::messages {

namespace {

// Calls that the caller must answer. The provider runs any other by itself.
bool needs_output(std::string_view type, const json::Fields& item) {
  return type.ends_with("_call") && (item["call_id"] || type == "function_call") &&
         item["execution"].text() != "server";
}

void keep_for_responses(const json::Fields& item, Part& part) {
  part.origin = Format::kResponses;
  part.extra = json::with_whole_characters(item.rest());
}

Part call_item(json::Fields& item, const std::string& type) {
  Part part{.kind = Part::Kind::kCall, .speaker = Speaker::kAssistant};
  part.is_whole = type != "function_call";
  if (part.is_whole) keep_for_responses(item, part);
  part.text = text_of(item.take_any({"arguments", "input", "action", "actions", "operation"}));
  part.name = item["name"] ? text_of(item.take("name")) : type.substr(0, type.rfind("_call"));
  part.id = text_of(item["call_id"] ? item.take("call_id") : item["id"]);
  item.take("type");
  if (!part.is_whole) keep_for_responses(item, part);
  return part;
}

Part output_item(json::Fields& item, const std::string& type) {
  Part part{.kind = Part::Kind::kResult, .speaker = Speaker::kTool, .name = text_of(item["name"])};
  part.id = text_of(item["call_id"] ? item.take("call_id") : item["id"]);
  part.is_error = item["status"].text() == "failed";
  const json::View output = type == "tool_search_output" ? item["tools"] : item.take("output");
  if (type == "shell_call_output") {
    for (const json::View each : output.elements()) {
      part.add_line(text_of(each["stdout"]));
      part.add_line(text_of(each["stderr"]));
      part.is_error = part.is_error || each["outcome"]["exit_code"].raw() != "0";
    }
    part.content = text_of(output);
  } else if (auto screenshot = output.is_object() ? read_attachment(output) : std::nullopt) {
    part.attachments.push_back(std::move(*screenshot));
  } else {
    read_result_content(output, part);
  }
  keep_for_responses(item, part);
  part.is_whole = type == "tool_search_output";
  return part;
}

}  // namespace

std::optional<Part> read_responses_item(json::View given) {
  json::Fields item(given);
  const std::string type = item["type"].text();
  if (type == "reasoning") {
    Part part{.kind = Part::Kind::kReasoning, .speaker = Speaker::kAssistant, .is_whole = true};
    for (const std::string_view key : {"summary", "content"}) {
      for (const json::View each : item[key].elements()) part.add_line(text_of(each["text"]));
    }
    keep_for_responses(item, part);
    return part;
  }
  if (needs_output(type, item)) return call_item(item, type);
  if (type.ends_with("_call_output") ||
      (type == "tool_search_output" && item["call_id"] && item["execution"].text() != "server")) {
    return output_item(item, type);
  }
  const bool is_callers =
      is_among(type, {"mcp_approval_response", "compaction_trigger", "agent_message"});
  if (!is_callers && !type.ends_with("_call") && !type.starts_with("mcp_") &&
      !is_among(type, {"compaction", "item_reference", "tool_search_output", "program",
                       "program_output", "additional_tools"})) {
    return std::nullopt;
  }
  return opaque_part(given, type, Format::kResponses,
                     is_callers ? Speaker::kUser : Speaker::kAssistant);
}

}  // namespace ctxvc::messages
