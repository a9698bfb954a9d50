#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "messages/read/shapes.h"

namespace ctxvc::messages {

namespace {

using json::Fields;
using json::View;
using Kind = Part::Kind;

bool is_anthropics_own(std::string_view type) {
  return type.ends_with("_tool_use") || type.ends_with("_tool_result") ||
         is_among(type, {"search_result", "container_upload", "compaction", "tool_reference",
                         "fallback"});
}

bool is_text_block(const Fields& block, std::string_view type) {
  return block["text"].is_string() && (type.empty() || type.ends_with("text"));
}

// Keeps the block's other members for the format that it came in.
void keep_rest(Fields& block, std::optional<Format> origin, Part& part) {
  part.origin = origin;
  if (const View mark = block.take("cache_control"); mark.is_object())
    part.cache_mark = text_of(mark);
  // LangChain leaves these in a block that it has put together from a stream.
  block.take_any({"index", "partial_json"});
  const auto nulls = origin == Format::kAnthropic ? Fields::Nulls::kKeep : Fields::Nulls::kDrop;
  if (origin) part.extra = json::with_whole_characters(block.rest(nulls));
}

void sign(Part& part, View signature, Format signer) {
  if (signature.text().empty()) return;
  part.signature = text_of(signature);
  part.signer = signer;
}

// The AI SDK wraps a result in an object that says what it is.
void read_ai_sdk_output(View output, Part& result) {
  const std::string type = output["type"].text();
  const View value = output["value"];
  result.is_error = result.is_error || type.starts_with("error") || type == "execution-denied";
  read_result_content(value                        ? value
                      : type == "execution-denied" ? output["reason"]
                                                   : output,
                      result);
  const bool is_wrapped = value || type == "execution-denied";
  result.content =
      is_wrapped && type != "text" && result.attachments.empty() ? text_of(output) : "";
}

class BlockReader {
 public:
  BlockReader(Speaker speaker, std::optional<Format> format, PartList& out)
      : speaker_(speaker), format_(format), out_(out) {}

  void read(View block) {
    if (!block || block.type() == json::Type::kNull) return;
    if (block.is_string()) return out_.push_back({.speaker = speaker_, .text = text_of(block)});
    Fields fields(block);
    const std::string type = fields.take("type").text();
    std::optional<Part> part =
        type.empty() ? bedrock_block(fields) : typed_block(block, fields, type);
    if (!part && is_text_block(fields, type)) part = text_block(fields);
    if (part) return out_.push_back(std::move(*part));
    if (fields["cachePoint"]) return;
    if (auto attachment = read_attachment(block)) {
      return out_.push_back(attachment_part(std::move(*attachment), speaker_));
    }
    // A provider may have added this kind of block since we were written.
    const bool is_misplaced =
        is_among(type, {"text", "tool_use", "tool_result", "tool-call", "tool-result", "thinking",
                        "redacted_thinking", "reasoning"});
    const bool goes_back = !type.empty() && !is_misplaced && speaker_ != Speaker::kSystem &&
                           format_ && format_ != Format::kOpenai;
    out_.push_back(goes_back ? opaque_part(block, type, *format_, speaker_)
                             : unread_part(block, speaker_));
    out_.back().is_unread = true;
  }

 private:
  Part text_block(Fields& block) const {
    Part part{.speaker = speaker_, .text = text_of(block.take("text"))};
    read_provider_options(block["providerOptions"], part);
    // OpenAI's replies are never lists of blocks.
    const Format likely = speaker_ == Speaker::kAssistant ? Format::kAnthropic : Format::kOpenai;
    // LangChain's own members of a text block.
    if (format_ != Format::kResponses) block.take_any({"id", "annotations", "extras"});
    keep_rest(block, format_.value_or(likely), part);
    return part;
  }

  std::optional<Part> typed_block(View block, Fields& fields, const std::string& type) const {
    const bool is_model = speaker_ == Speaker::kAssistant;
    if (speaker_ == Speaker::kSystem && type != "document") return std::nullopt;
    if (is_anthropics_own(type)) return opaque_part(block, type, Format::kAnthropic, speaker_);
    if (type.starts_with("tool-approval") || fields["providerExecuted"].is_true() ||
        (is_model && type == "tool-result")) {
      return opaque_part(block, type, Format::kAiSdk, speaker_);
    }
    if (is_among(type, {"tool_result", "tool-result"})) {
      return result_block(fields, type);
    }
    if (is_model && is_among(type, {"tool_use", "tool-call", "tool_call", "function_call"})) {
      return call_block(fields, type);
    }
    if (is_model && is_among(type, {"thinking", "redacted_thinking", "reasoning"})) {
      return reasoning_block(fields, type);
    }
    const View source = fields["source"];
    const bool is_text_document =
        type == "document" && is_among(source["type"].text(), {"text", "content"});
    if (!is_text_document && type != "refusal") return std::nullopt;
    Part part{.speaker = speaker_, .origin = is_text_document ? Format::kAnthropic : format_};
    for (const View text : {fields["refusal"], source["data"], source["content"]}) {
      if (text) read_result_content(text, part);
    }
    part.content.clear();
    part.is_whole = part.origin && part.attachments.empty();
    part.cache_mark = text_of(fields.take("cache_control"));
    if (part.is_whole) {
      part.extra = json::Object()
                       .add("type", type)
                       .add_members(json::with_whole_characters(fields.rest()))
                       .json();
    }
    return part;
  }

  static Part call_block(Fields& block, std::string_view type) {
    Part part{.kind = Kind::kCall, .speaker = Speaker::kAssistant};
    part.text = text_of(block.take_any({"input", "args", "arguments"}));
    part.name = text_of(block.take_any({"name", "toolName"}));
    part.id = text_of(block.take_any({"toolCallId", "call_id", "id"}));
    // A block that was streamed has its arguments only here.
    if (const std::string streamed = text_of(block["partial_json"]);
        !streamed.empty() && is_among(part.text, {"", "{}"})) {
      part.text = streamed;
    }
    read_provider_options(block["providerOptions"], part);
    if (type == "tool_use") keep_rest(block, Format::kAnthropic, part);
    if (type == "tool-call") keep_rest(block, Format::kAiSdk, part);
    return part;
  }

  static Part result_block(Fields& block, std::string_view type) {
    Part part{.kind = Kind::kResult, .speaker = Speaker::kTool};
    part.name = text_of(block.take_any({"toolName", "name"}));
    part.id = text_of(block.take_any({"tool_use_id", "toolCallId", "tool_call_id"}));
    part.is_error = block["is_error"].is_true() || block.take("isError").is_true();
    if (part.is_error) block.take("is_error");
    if (const View output = block.take("output")) {
      read_ai_sdk_output(output, part);
    } else {
      read_result_content(block.take_any({"content", "result"}), part);
      if (type != "tool_result") part.content.clear();
    }
    keep_rest(block, type == "tool_result" ? Format::kAnthropic : Format::kAiSdk, part);
    return part;
  }

  Part reasoning_block(Fields& block, std::string_view type) const {
    Part part{.kind = Kind::kReasoning, .speaker = Speaker::kAssistant};
    part.is_redacted = type == "redacted_thinking";
    const View text = block.take_any({"thinking", "reasoning", "text"});
    read_result_content(text, part);  // Mistral's is a list of blocks.
    part.content.clear();
    for (const View each : block["summary"].elements()) part.add_line(text_of(each["text"]));
    sign(part, block.take_any({"signature", "data"}), Format::kAnthropic);
    sign(part, block.take("extras")["signature"], Format::kAnthropic);
    read_provider_options(block["providerOptions"], part);
    if (type != "reasoning") keep_rest(block, Format::kAnthropic, part);
    if (type == "reasoning" && format_ == Format::kAiSdk) keep_rest(block, format_, part);
    return part;
  }

  std::optional<Part> bedrock_block(const Fields& block) const {
    if (const View use = block["toolUse"]; use && speaker_ == Speaker::kAssistant) {
      return Part{.kind = Kind::kCall,
                  .speaker = Speaker::kAssistant,
                  .text = text_of(use["input"]),
                  .name = text_of(use["name"]),
                  .id = text_of(use["toolUseId"])};
    }
    if (const View result = block["toolResult"]; result && speaker_ != Speaker::kSystem) {
      Part part{.kind = Kind::kResult, .speaker = Speaker::kTool};
      part.id = text_of(result["toolUseId"]);
      part.is_error = result["status"].text() == "error";
      read_result_content(result["content"], part);
      return part;
    }
    const View reasoning = block["reasoningContent"];
    if (!reasoning || speaker_ != Speaker::kAssistant) return std::nullopt;
    Part part{.kind = Kind::kReasoning, .speaker = Speaker::kAssistant};
    part.text = text_of(reasoning["reasoningText"]["text"]);
    sign(part, reasoning["redactedContent"], Format::kAnthropic);
    part.is_redacted = part.signer.has_value();
    sign(part, reasoning["reasoningText"]["signature"], Format::kAnthropic);
    return part;
  }

  Speaker speaker_;
  std::optional<Format> format_;
  PartList& out_;
};

// Whether this is a block of content, rather than a piece of a tool's own data.
bool is_result_block(View block) {
  const Fields fields(block);
  const std::string type = fields["type"].text();
  if (type.empty() && block.members().size() != 1) return false;
  const std::optional<Attachment> file = read_attachment(block);
  return is_text_block(fields, type) || fields["json"] || is_anthropics_own(type) ||
         (file &&
          (type == "document" || file->source != Attachment::Source::kBase64 ||
           !file->data.empty()) &&
          (type != "file" || !file->info.type.empty() || file->origin));
}

}  // namespace

std::string text_of(View value) {
  if (!value || value.type() == json::Type::kNull) return "";
  return value.is_string() ? whole_characters(value.text())
                           : json::with_whole_characters(value.raw());
}

Part unread_part(View value, Speaker speaker) {
  return {.speaker = speaker, .text = text_of(value), .is_unread = true};
}

Part opaque_part(View block, std::string type, Format origin, Speaker speaker) {
  // A provider's own work can be long, and has been used already. What a caller gives is the point.
  const size_t bytes_max = speaker == Speaker::kAssistant ? 4000 : SIZE_MAX;
  Part part{.kind = Kind::kOpaque, .speaker = speaker, .name = std::move(type), .origin = origin};
  Fields fields(block);
  fields.take_any({"index", "partial_json"});
  part.cache_mark = text_of(fields.take("cache_control"));
  part.extra = json::with_whole_characters(
      fields.rest(origin == Format::kAnthropic ? Fields::Nulls::kKeep : Fields::Nulls::kDrop));
  part.is_whole = true;
  fields.take_any({"type", "id", "tool_use_id", "call_id", "status"});
  const std::string readable =
      json::with_strings(json::with_whole_characters(fields.rest()), [](std::string_view spelled) {
        const bool is_hidden =
            is_sealed(spelled) || spelled.find(kBase64Placeholder) != spelled.npos;
        return is_hidden ? std::optional<std::string>(R"("…")") : std::nullopt;
      });
  part.text = fmt::format("[{} {}{}]", part.name, utf8_prefix(readable, bytes_max),
                          readable.size() > bytes_max ? "…" : "");
  return part;
}

Part attachment_part(Attachment attachment, Speaker speaker) {
  Part part{.speaker = speaker};
  Fields rest((View(attachment.extra)));
  part.cache_mark = text_of(rest.take("cache_control"));
  attachment.extra = rest.rest();
  part.attachments.push_back(std::move(attachment));
  return part;
}

void read_result_content(View content, Part& result) {
  const std::vector<View> blocks = content.elements();
  if (std::ranges::none_of(blocks, is_result_block)) {
    result.text = text_of(content);
    return;
  }
  for (const View block : blocks) {
    const Fields fields(block);
    const View plain =
        fields["source"]["type"].text() == "text" ? fields["source"]["data"] : View();
    if (is_text_block(fields, fields["type"].text())) {
      result.add_line(text_of(fields["text"]));
    } else if (auto attachment = plain ? std::nullopt : read_attachment(block)) {
      result.attachments.push_back(std::move(*attachment));
    } else {
      result.add_line(text_of(plain ? plain : fields["json"] ? fields["json"] : block));
    }
  }
  if (result.attachments.empty()) result.content = text_of(content);
}

void read_provider_options(View options, Part& part) {
  if (!options) return;
  part.cache_mark = text_of(options["anthropic"]["cacheControl"]);
  if (part.kind == Kind::kReasoning) {
    for (const std::string_view provider : {"anthropic", "bedrock"}) {
      sign(part, options[provider]["signature"], Format::kAnthropic);
      sign(part, options[provider]["redactedData"], Format::kAnthropic);
      part.is_redacted = part.is_redacted || options[provider]["redactedData"].is_string();
    }
  }
  sign(part, options["google"]["thoughtSignature"], Format::kGemini);
}

std::optional<Format> format_of_blocks(View content) {
  for (const View each : content.elements()) {
    const Fields block(each);
    const std::string type = block["type"].text();
    if (is_among(type, {"input_text", "output_text", "input_image", "input_file"})) {
      return Format::kResponses;
    }
    if (type.starts_with("tool-") || block["providerOptions"] ||
        (type == "reasoning" && block["text"])) {
      return Format::kAiSdk;
    }
    if (is_among(type, {"tool_use", "tool_result", "thinking", "redacted_thinking"}) ||
        is_anthropics_own(type) || block["citations"] || block["cache_control"]) {
      return Format::kAnthropic;
    }
  }
  return std::nullopt;
}

void read_blocks(View content, Speaker speaker, std::optional<Format> format, PartList& out) {
  BlockReader reader(speaker, format, out);
  if (!content.is_array()) return reader.read(content);
  for (const View block : content.elements()) reader.read(block);
}

Part read_listed_call(View call) {
  Fields fields(call);
  const View function = fields.take_any({"function", "custom"});
  const Fields body(function.is_object() ? function : call);
  Part part{.kind = Kind::kCall, .speaker = Speaker::kAssistant};
  for (const std::string_view key : {"arguments", "input", "args"}) {
    if (part.text.empty()) part.text = text_of(body[key]);
  }
  part.name = text_of(body["name"]);
  part.id = text_of(fields.take_any({"call_id", "id"}));
  sign(part, fields["extra_content"]["google"]["thought_signature"], Format::kGemini);
  sign(part, fields["provider_specific_fields"]["thought_signature"], Format::kGemini);
  // LiteLLM keeps Gemini's signature in the id.
  constexpr std::string_view kThought = "__thought__";
  if (const size_t at = part.id.find(kThought); at != std::string::npos) {
    part.signature = part.id.substr(at + kThought.size());
    part.signer = Format::kGemini;
  }
  if (!function.is_object()) return part;
  part.is_whole = fields.take("type").text() == "custom";
  keep_rest(fields, Format::kOpenai, part);
  if (part.is_whole) part.extra = text_of(call);
  return part;
}

}  // namespace ctxvc::messages
