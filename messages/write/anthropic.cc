// Anthropic's Messages API.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "messages/write/cache_marks.h"
#include "messages/write/common.h"

namespace ctxvc::messages {

namespace {

bool adapt_for_anthropic(Part& part) {
  constexpr uint32_t kImageSideMax = 8000;
  part.leave_out_attachments([&](const Attachment& attachment) -> std::string {
    if (part.speaker == Speaker::kAssistant || part.speaker == Speaker::kSystem) {
      return "anthropic takes attachments only from a user or a tool";
    }
    if (std::max(attachment.info.width, attachment.info.height) > kImageSideMax) {
      return fmt::format("it has {} by {} pixels, and anthropic takes at most {} a side",
                         attachment.info.width, attachment.info.height, kImageSideMax);
    }
    if (attachment.is_on_the_web() && !attachment.is_image() && !attachment.is_pdf()) {
      return "anthropic takes only an image or a PDF by its URL";
    }
    return refusal_of(attachment,
                      {Format::kAnthropic,
                       {"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"},
                       attachment.is_image() ? size_t{5} << 20 : 20'000'000});
  });
  if (part.kind == Part::Kind::kReasoning)
    return part.is_bound_to_prefix() && !part.signature.empty();
  if (part.kind == Part::Kind::kCall) {
    part.name = identifier(part.name);
    part.text = arguments_as_object(part.text);
  } else if (part.kind != Part::Kind::kOpaque) {
    part.name.clear();
    if (is_blank(part.text)) part.text = part.is_error ? "[empty]" : "";
  }
  return true;
}

class AnthropicBlocks {
 public:
  // The mark goes on the part's last block.
  void add(const Part& part, std::string_view mark, json::Array& out) {
    std::vector<json::Object> blocks;
    if (part.is_whole) {
      blocks.emplace_back();
    } else if (part.kind == Part::Kind::kText) {
      blocks = content_blocks(part);
    } else {
      blocks.push_back(own_block(part));
    }
    blocks.back().add_if_any("cache_control", json::Raw{mark});
    out.add(blocks[0].add_members(part.extra));
    for (size_t i = 1; i < blocks.size(); ++i) out.add(blocks[i]);
  }

 private:
  std::vector<json::Object> content_blocks(const Part& part) const {
    std::vector<json::Object> blocks;
    if (!part.text.empty()) blocks.emplace_back().add("type", "text").add("text", part.text);
    for (const Attachment& attachment : part.attachments) {
      json::Object source;
      if (attachment.has_bytes()) {
        source.add("type", "base64").add("media_type", attachment.info.type);
        source.add("data", attachment.base64());
      } else if (attachment.source == Attachment::Source::kUrl) {
        source.add("type", "url").add("url", attachment.data);
      } else {
        source.add("type", "file").add("file_id", attachment.data);
      }
      json::Object& block = blocks.emplace_back();
      block.add("type", attachment.is_image() ? "image" : "document");
      block.add("source", source);
      if (!attachment.is_image() && attachment.extra.empty())
        block.add_if_any("title", attachment.name);
      block.add_members(attachment.extra);
    }
    return blocks;
  }

  json::Object own_block(const Part& part) {
    json::Object block;
    if (part.kind == Part::Kind::kReasoning) {
      return part.is_redacted ? block.add("type", "redacted_thinking").add("data", part.signature)
                              : block.add("type", "thinking")
                                    .add("thinking", part.text)
                                    .add("signature", part.signature);
    }
    if (part.kind == Part::Kind::kCall) {
      block.add("type", "tool_use")
          .add("id", ids_.for_call(part.id.empty() ? "" : identifier(part.id)));
      return block.add("name", part.name).add("input", json::Raw{part.text});
    }
    block.add("type", "tool_result").add("tool_use_id", ids_.for_result());
    if (!part.content.empty() && !part.text.empty()) {
      block.add("content", json::Raw{part.content});
    } else if (part.attachments.empty()) {
      block.add("content", part.text);
    } else {
      block.add("content", json::Array::of(content_blocks(part)));
    }
    return block.add_if_any("is_error", part.is_error);
  }

  CallIds ids_;
};

std::string anthropic_system(const Request& request, const CacheMarks& marks) {
  const bool is_plain = std::ranges::all_of(request.system, [](const Entry& it) {
    return it.part->cache_mark.empty() && it.part->extra.empty();
  });
  if (request.system.empty() || (is_plain && !has_long_start(request))) {
    return json::quote(joined_text(request.system, "\n\n"));
  }
  AnthropicBlocks blocks;
  json::Array list;
  for (size_t i = 0; i < request.system.size(); ++i) {
    blocks.add(*request.system[i].part, marks.system[i], list);
  }
  return list.json();
}

// Roles must alternate, so neighbours of one role become one message.
Written write_anthropic(const Request& request) {
  const CacheMarks marks = place_cache_marks(request);
  Written written{.system = anthropic_system(request, marks)};
  const std::span<const Entry> history = request.history;
  const auto is_models = [&](size_t i) { return history[i].part->speaker == Speaker::kAssistant; };
  AnthropicBlocks blocks;
  for (size_t first = 0, end = 0; first < history.size(); first = end) {
    json::Array content;
    for (; end < history.size() && is_models(end) == is_models(first); ++end) {
      blocks.add(*history[end].part, marks.history[end], content);
    }
    written.messages.push_back(json::Object()
                                   .add("role", is_models(first) ? "assistant" : "user")
                                   .add("content", content)
                                   .json());
  }
  return written;
}

}  // namespace

Writer anthropic_writer() {
  return {Format::kAnthropic, adapt_for_anthropic, write_anthropic, anthropic_tokens, true, true};
}

}  // namespace ctxvc::messages
