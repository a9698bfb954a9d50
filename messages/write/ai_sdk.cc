// The Vercel AI SDK's `ModelMessage`s.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/text.h"
#include "messages/speaker.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

bool adapt_for_ai_sdk(Part& part) {
  part.leave_out_attachments([&](const Attachment& attachment) -> std::string {
    if (part.speaker == Speaker::kSystem) return "ai-sdk takes no attachment in a system message";
    return refusal_of(attachment, {Format::kAiSdk, {""}, 20'000'000});
  });
  if (part.kind == Part::Kind::kCall) {
    part.name = identifier(part.name);
    part.text = arguments_as_object(part.text);
  }
  if (part.kind == Part::Kind::kText) part.name.clear();
  if (part.origin != Format::kAiSdk && !part.signature.empty()) {
    const bool is_googles = part.signer == Format::kGemini;
    const auto own = json::Object().add(is_googles         ? "thoughtSignature"
                                        : part.is_redacted ? "redactedData"
                                                           : "signature",
                                        part.signature);
    part.extra =
        json::Object()
            .add("providerOptions", json::Object().add(is_googles ? "google" : "anthropic", own))
            .json();
    part.signature.clear();
  }
  return part.kind != Part::Kind::kReasoning || !part.text.empty() || !part.extra.empty();
}

// The ids of the calls that the history ends by approving or denying. The SDK supplies their
// results itself, provided that they have none yet and that the answers are in the last message.
std::unordered_set<std::string> calls_just_decided(std::span<const Entry> history) {
  std::unordered_set<std::string> approvals;
  std::unordered_set<std::string> calls;
  bool is_at_end = true;
  for (auto entry = history.rbegin(); entry != history.rend(); ++entry) {
    const Part& part = *entry->part;
    is_at_end = is_at_end && (part.speaker == Speaker::kTool || part.is_aside);
    if (!is_at_end && approvals.empty()) break;
    if (part.kind != Part::Kind::kOpaque) continue;
    const json::View block(part.extra);
    if (is_at_end && part.name == "tool-approval-response") {
      approvals.insert(block["approvalId"].text());
    } else if (part.name == "tool-approval-request" &&
               approvals.erase(block["approvalId"].text())) {
      calls.insert(block["toolCallId"].text());
    }
  }
  return calls;
}

class AiSdkMessages {
 public:
  explicit AiSdkMessages(const Request& request)
      : request_(request), decided_(calls_just_decided(request.history)) {}

  std::vector<std::string> write() && {
    std::vector<std::string> messages;
    if (!request_.system.empty())
      messages.push_back(plain_message("system", joined_text(request_.system, "\n\n")));
    const FoldedHistory history(request_);
    const std::vector<std::span<const Entry>> runs = runs_of(history.entries);
    for (const std::span<const Entry> run : runs) messages.push_back(message_of(run));
    // News about the facts goes before the step and its approvals, so that those stay last.
    if (!decided_.empty() && runs.back()[0].part->is_aside)
      std::rotate(messages.end() - 3, messages.end() - 1, messages.end());
    return messages;
  }

 private:
  std::string message_of(std::span<const Entry> run) {
    constexpr std::array kRoles = {"system", "user", "assistant", "tool"};
    json::Object message;
    message.add("role", kRoles.at(static_cast<size_t>(run[0].part->speaker)));
    if (std::ranges::all_of(run, [](const Entry& it) {
          return it.part->kind == Part::Kind::kText && it.part->attachments.empty() &&
                 it.part->extra.empty();
        })) {
      return message.add("content", joined_text(run, "\n")).json();
    }
    json::Array content;
    std::string_view members;
    for (const Entry& entry : run) {
      const Part& part = *entry.part;
      if (part.is_members()) {
        members = part.extra;
        continue;
      }
      json::Object block = block_of(part);
      if (!block.empty() || part.is_whole) content.add(block.add_members(part.extra));
      if (part.kind == Part::Kind::kText) add_files(part, content);
    }
    return message.add("content", content).add_members(members).json();
  }

  void add_files(const Part& part, json::Array& out) const {
    for (const Attachment& attachment : part.attachments) {
      const std::string& type = attachment.info.type;
      const bool is_image = attachment.is_image() && part.speaker != Speaker::kAssistant;
      const std::string data = attachment.has_bytes() ? attachment.base64() : attachment.data;
      json::Object block;
      if (part.kind == Part::Kind::kResult) {
        block.add("type", fmt::format("{}-{}", is_image ? "image" : "file",
                                      attachment.has_bytes() ? "data" : "url"));
        block.add(attachment.has_bytes() ? "data" : "url", data);
      } else {
        block.add("type", is_image ? "image" : "file").add(is_image ? "image" : "data", data);
      }
      if (!is_image || attachment.has_bytes())
        block.add("mediaType", type.empty() ? "application/octet-stream" : type);
      if (!is_image) block.add_if_any("filename", attachment.name);
      out.add(block.add_members(attachment.extra));
    }
  }

  std::string output_of(const Part& result) const {
    if (!result.content.empty()) return result.content;
    json::Object output;
    if (result.attachments.empty()) {
      return output.add("type", result.is_error ? "error-text" : "text")
          .add("value", result.text)
          .json();
    }
    json::Array blocks;
    if (!result.text.empty())
      blocks.add(json::Object().add("type", "text").add("text", result.text));
    add_files(result, blocks);
    return output.add("type", "content").add("value", blocks).json();
  }

  json::Object block_of(const Part& part) {
    json::Object block;
    if (part.is_whole) return block;
    if (part.kind == Part::Kind::kCall) {
      names_.push_back(part.name);
      block.add("type", "tool-call")
          .add("toolCallId", ids_.for_call(part.id.empty() ? "" : identifier(part.id)));
      return block.add("toolName", part.name).add("input", json::Raw{part.text});
    }
    if (part.kind == Part::Kind::kResult) {
      const std::string& id = ids_.for_result();
      const std::string_view name = names_.at(answered_++);
      if (part.is_filler && decided_.contains(id)) return block;
      block.add("type", "tool-result").add("toolCallId", id);
      return block.add("toolName", name).add("output", json::Raw{output_of(part)});
    }
    if (part.text.empty() && part.extra.empty()) return block;
    return block.add("type", part.kind == Part::Kind::kText ? "text" : "reasoning")
        .add("text", part.text);
  }

  const Request& request_;
  const std::unordered_set<std::string> decided_;
  CallIds ids_;
  std::vector<std::string_view> names_;  // Of the calls so far.
  size_t answered_ = 0;
};

Written write_ai_sdk(const Request& request) {
  return {.messages = AiSdkMessages(request).write()};
}

// The provider behind the SDK is not known.
size_t ai_sdk_tokens(const Attachment& attachment) {
  return std::max(anthropic_tokens(attachment), openai_tokens(attachment));
}

}  // namespace

Writer ai_sdk_writer() { return {Format::kAiSdk, adapt_for_ai_sdk, write_ai_sdk, ai_sdk_tokens}; }

}  // namespace ctxvc::messages
