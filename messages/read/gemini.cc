#include <absl/strings/ascii.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "messages/read/shapes.h"

namespace ctxvc::messages {

namespace {

// Google's Python SDK writes its fields in snake_case, with a null for each that is not set.
std::string in_camel_case(json::View object) {
  json::Object out;
  for (auto [key, value] : object.members()) {
    if (value.type() == json::Type::kNull) continue;
    for (size_t at = 0; (at = key.find('_', at + 1)) < key.size() - 1;) {
      key.replace(at, 2, 1, absl::ascii_toupper(key[at + 1]));
    }
    out.add(key, json::Raw{value.raw()});
  }
  return json::with_whole_characters(out.json());
}

Part gemini_call(json::View call) {
  return {.kind = Part::Kind::kCall,
          .speaker = Speaker::kAssistant,
          .text = text_of(call["args"]),
          .name = text_of(call["name"]),
          .id = text_of(call["id"])};
}

Part gemini_result(json::View result) {
  Part part{.kind = Part::Kind::kResult,
            .speaker = Speaker::kTool,
            .name = text_of(result["name"]),
            .id = text_of(result["id"])};
  const json::View response = result["response"];
  const std::vector<json::Member> members = response.members();
  // The API wants an object, so callers wrap a text in one.
  const bool is_wrapped =
      members.size() == 1 && is_among(members[0].key, {"output", "result", "content", "error"});
  part.text = text_of(is_wrapped ? members[0].value : response);
  part.is_error = is_wrapped && members[0].key == "error";
  if (response.is_object()) part.content = text_of(response);
  for (const json::View each : result["parts"].elements()) {
    if (auto attachment = read_attachment(each)) part.attachments.push_back(std::move(*attachment));
  }
  return part;
}

Part gemini_part(json::View given, Speaker speaker) {
  if (given.is_string()) return {.speaker = speaker, .text = text_of(given)};
  const std::string json = in_camel_case(given);
  json::Fields fields((json::View(json)));
  const bool is_model = speaker == Speaker::kAssistant;
  Part part{.speaker = speaker};
  if (fields["functionCall"] && is_model) {
    part = gemini_call(fields.take("functionCall"));
  } else if (fields["functionResponse"] && speaker != Speaker::kSystem) {
    part = gemini_result(fields.take("functionResponse"));
  } else if (fields["text"].is_string()) {
    part.text = text_of(fields.take("text"));
    if (fields.take("thought").is_true() && is_model) part.kind = Part::Kind::kReasoning;
  } else if (auto attachment = read_attachment(json::View(json))) {
    return attachment_part(std::move(*attachment), speaker);
  } else if (const auto members = json::View(json).members(); !members.empty() && is_model) {
    return opaque_part(json::View(json), members[0].key, Format::kGemini, speaker);
  } else {
    return unread_part(given, speaker);
  }
  part.signature = text_of(fields.take("thoughtSignature"));
  if (!part.signature.empty()) part.signer = Format::kGemini;
  part.origin = Format::kGemini;
  part.extra = fields.rest();
  return part;
}

}  // namespace

void read_gemini_parts(json::View parts, Speaker speaker, PartList& out) {
  if (parts && !parts.is_array()) return out.push_back(gemini_part(parts, speaker));
  for (const json::View each : parts.elements()) out.push_back(gemini_part(each, speaker));
}

PartList read_gemini_cli_reply(const json::Fields& message) {
  Part thoughts{.kind = Part::Kind::kReasoning, .speaker = Speaker::kAssistant};
  for (const json::View thought : message["thoughts"].elements()) {
    thoughts.add_line(text_of(thought["subject"]));
    thoughts.add_line(text_of(thought["description"]));
  }
  PartList parts = {std::move(thoughts)};
  read_gemini_parts(message["content"], Speaker::kAssistant, parts);
  // The content may repeat the calls.
  if (message["toolCalls"]) {
    std::erase_if(parts, [](const Part& part) { return part.kind == Part::Kind::kCall; });
  }
  PartList results;
  for (const json::View call : message["toolCalls"].elements()) {
    parts.push_back(gemini_call(call));
    if (!call["result"] || call["result"].type() == json::Type::kNull) continue;
    PartList pieces;
    read_gemini_parts(call["result"], Speaker::kUser, pieces);
    Part& result = results.emplace_back(Part{.kind = Part::Kind::kResult,
                                             .speaker = Speaker::kTool,
                                             .name = parts.back().name,
                                             .id = parts.back().id,
                                             .is_error = call["status"].text() == "error"});
    for (Part& piece : pieces) {
      // Some versions record the results of all parallel calls with each of them.
      if (piece.kind == Part::Kind::kResult && !piece.id.empty() && piece.id != result.id) continue;
      result.add_line(piece.text);
      std::ranges::move(piece.attachments, std::back_inserter(result.attachments));
    }
  }
  std::ranges::move(results, std::back_inserter(parts));
  return parts;
}

}  // namespace ctxvc::messages
