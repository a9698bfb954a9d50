// Gemini's generateContent.

#include <absl/strings/ascii.h>

#include <utility>

#include "base/text.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

bool adapt_for_gemini(Part& part) {
  part.leave_out_attachments([&](const Attachment& attachment) -> std::string {
    if (part.speaker == Speaker::kSystem) return "gemini takes no attachment in a system message";
    return refusal_of(attachment, {Format::kGemini,
                                   {"image/png", "image/jpeg", "image/webp", "image/heic",
                                    "application/pdf", "audio/", "video/"},
                                   19'000'000});
  });
  if (part.signer != Format::kGemini) part.signature.clear();
  if (part.kind == Part::Kind::kCall) part.text = arguments_as_object(part.text);
  if (part.kind == Part::Kind::kText) part.name.clear();
  if (part.kind == Part::Kind::kCall && part.origin != Format::kGemini) {
    part.name = identifier(part.name);
    if (!absl::ascii_isalpha(part.name[0])) part.name[0] = '_';
    part.id.clear();  // Vertex AI refuses an id that it didn't give.
  }
  return part.kind != Part::Kind::kReasoning || part.origin == Format::kGemini;
}

class GeminiContents {
 public:
  explicit GeminiContents(const Request& request) : request_(request) {}

  std::vector<std::string> write() && {
    const FoldedHistory history(request_);
    std::vector<std::string> contents;
    for (size_t first = 0, end = 0; first < history.entries.size(); first = end) {
      const Speaker speaker = history.entries[first].part->speaker;
      json::Array parts;
      // Gemini 3 wants the first call of each step of the current turn signed.
      must_sign_ = first >= history.current_turn;
      for (; end < history.entries.size() && history.entries[end].part->speaker == speaker; ++end) {
        add(*history.entries[end].part, parts);
      }
      const std::string_view role = speaker == Speaker::kAssistant ? "model" : "user";
      contents.push_back(json::Object().add("role", role).add("parts", parts).json());
    }
    return contents;
  }

 private:
  void add_attachments(const Part& part, json::Array& parts) const {
    for (const Attachment& attachment : part.attachments) {
      const std::string& type = attachment.info.type;
      json::Object file;
      file.add_if_any("mimeType", type == "image/*"     ? "image/jpeg"
                                  : type.ends_with('*') ? ""
                                                        : type);
      file.add(attachment.has_bytes() ? "data" : "fileUri",
               attachment.has_bytes() ? attachment.base64() : attachment.data);
      json::Object block;
      block.add(attachment.has_bytes() ? "inlineData" : "fileData", file)
          .add_members(attachment.extra);
      parts.add(block);
    }
  }

  json::Object response_of(const Part& result) {
    const Part& call = *calls_.at(answered_++);
    json::Object out;
    out.add_if_any("id", call.id).add("name", call.name);
    if (result.content.empty()) {
      out.add("response", json::Object().add(result.is_error ? "error" : "output", result.text));
    } else {
      out.add("response", json::Raw{result.content});
    }
    json::Array files;
    add_attachments(result, files);
    return out.add_if_any("parts", files);
  }

  void add(const Part& part, json::Array& parts) {
    json::Object block;
    std::string_view signature = part.signature;
    if (part.kind == Part::Kind::kCall) {
      calls_.push_back(&part);
      block.add("functionCall", json::Object()
                                    .add_if_any("id", part.id)
                                    .add("name", part.name)
                                    .add("args", json::Raw{part.text}));
      // A call that Gemini itself left unsigned comes from a model that wants no signature.
      if (std::exchange(must_sign_, false) && signature.empty() && part.origin != Format::kGemini) {
        signature = kNoThoughtSignature;
      }
    } else if (part.kind == Part::Kind::kResult) {
      block.add("functionResponse", response_of(part));
    } else if (!part.is_whole && (!part.text.empty() || !signature.empty())) {
      block.add("text", part.text).add_if_any("thought", part.kind == Part::Kind::kReasoning);
    }
    block.add_if_any("thoughtSignature", signature);
    if (!block.empty() || part.is_whole) parts.add(block.add_members(part.extra));
    if (part.kind == Part::Kind::kText) add_attachments(part, parts);
  }

  const Request& request_;
  std::vector<const Part*> calls_;
  size_t answered_ = 0;
  bool must_sign_ = false;
};

Written write_gemini(const Request& request) {
  Written written{.messages = GeminiContents(request).write()};
  if (const std::string system = joined_text(request.system, "\n\n"); !system.empty()) {
    written.system =
        json::Object().add("parts", json::Array().add(json::Object().add("text", system))).json();
  }
  return written;
}

}  // namespace

Writer gemini_writer() {
  return {Format::kGemini, adapt_for_gemini, write_gemini, gemini_tokens, true, true};
}

}  // namespace ctxvc::messages
