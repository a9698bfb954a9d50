#include "base/text.h"
#include "messages/read/shapes.h"

namespace ctxvc::messages {

namespace {

// A message may hold several steps of the model. Each step's results follow all of its calls.
class UiReader {
 public:
  UiReader(Speaker speaker, PartList& out) : speaker_(speaker), out_(out) {}

  void read(json::View block) {
    const json::Fields fields(block);
    const std::string type = fields["type"].text();
    if (speaker_ == Speaker::kAssistant &&
        (type.starts_with("tool-") || is_among(type, {"tool", "dynamic-tool"}))) {
      return type == "tool-invocation" ? read_tool(json::Fields(fields["toolInvocation"]), "")
                                       : read_tool(fields, type);
    }
    end_step();
    if (is_among(type, {"text", "reasoning"}) && (fields["text"] || fields["reasoning"])) {
      if (fields["ignored"].is_true()) return;
      Part part{.speaker = speaker_,
                .text = text_of(fields[fields["text"] ? "text" : "reasoning"])};
      if (type == "reasoning" && speaker_ == Speaker::kAssistant)
        part.kind = Part::Kind::kReasoning;
      add(std::move(part), fields);
    } else if (auto attachment = read_attachment(block)) {
      out_.push_back(attachment_part(std::move(*attachment), speaker_));
    } else if (!is_for_display(type)) {
      out_.push_back(unread_part(block, speaker_));
    }
  }

  // `type` may hold the tool's name.
  void read_tool(const json::Fields& block, std::string_view type) {
    // OpenCode keeps the input and the output in `state`, which in the AI SDK is only a word.
    const json::View state = block["state"];
    const auto member = [&](json::Fields::Keys keys) {
      for (const std::string_view key : keys) {
        if (const json::View value = state.is_object() ? state[key] : block[key]) return value;
      }
      return json::View();
    };
    Part call{.kind = Part::Kind::kCall, .speaker = Speaker::kAssistant};
    call.text = text_of(member({"input", "args", "rawInput"}));
    call.name = type.starts_with("tool-") ? std::string(type.substr(type.find('-') + 1))
                                          : text_of(block[block["tool"] ? "tool" : "toolName"]);
    call.id = text_of(block[block["callID"] ? "callID" : "toolCallId"]);

    Part result{
        .kind = Part::Kind::kResult, .speaker = Speaker::kTool, .name = call.name, .id = call.id};
    const json::View error = member({"errorText", "error"});
    const json::View output = member({"output", "result"});
    result.is_error = error || state.text() == "output-denied";
    read_result_content(error ? error : output, result);
    if (result.is_error && result.text.empty()) result.text = "The call was denied.";
    for (const json::View file : member({"attachments"}).elements()) {
      if (auto attachment = read_attachment(file))
        result.attachments.push_back(std::move(*attachment));
    }
    add(std::move(call), block);
    if (output || result.is_error || state.text() == "output-available") {
      results_.push_back(std::move(result));
    }
  }

  void end_step() {
    std::ranges::move(results_, std::back_inserter(out_));
    results_.clear();
  }

 private:
  // Parts that the model never sees.
  static bool is_for_display(std::string_view type) {
    return type.starts_with("step-") || type.starts_with("source") || type.starts_with("data-") ||
           is_among(type, {"snapshot", "patch", "agent", "retry", "compaction", "subtask"});
  }

  void add(Part part, const json::Fields& block) {
    for (const std::string_view key : {"providerMetadata", "callProviderMetadata", "metadata"}) {
      read_provider_options(block[key], part);
    }
    out_.push_back(std::move(part));
  }

  Speaker speaker_;
  PartList& out_;
  PartList results_;
};

}  // namespace

void read_ui_parts(json::View parts, Speaker speaker, PartList& out) {
  UiReader reader(speaker, out);
  for (const json::View part : parts.elements()) reader.read(part);
  reader.end_step();
}

void read_tool_invocations(json::View invocations, PartList& out) {
  UiReader reader(Speaker::kAssistant, out);
  for (const json::View each : invocations.elements()) reader.read_tool(json::Fields(each), "");
  reader.end_step();
}

}  // namespace ctxvc::messages
