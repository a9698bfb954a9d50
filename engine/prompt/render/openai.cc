// Messages for OpenAI's Chat Completions.

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "engine/prompt/render/text.h"
#include "engine/prompt/render/writer.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::render {
namespace {

using json::quote;
using Kind = Part::Kind;

constexpr size_t kOpenAiCallIdSizeMax = 40;

bool adapt_for_openai(Part& part) {
  if (part.kind == Kind::kResult) {
    part.leave_out_images();  // Only a user's message may have one.
    part.name.clear();
  }
  if (part.kind == Kind::kCall || !part.name.empty()) part.name = identifier(part.name);
  part.text = (part.kind == Kind::kCall ? defused_arguments : defused)(std::move(part.text));
  if (part.kind == Kind::kCall && is_blank(part.text)) part.text = "{}";
  return part.kind != Kind::kReasoning;
}

std::string image_block(const Image& image) {
  const std::string url = image.media_type.empty()
                              ? image.source
                              : fmt::format("data:{};base64,{}", image.media_type, image.source);
  return fmt::format(R"({{"type":"image_url","image_url":{{"url":{}{}}}}})", quote(url),
                     image.detail.empty() ? "" : ",\"detail\":" + quote(image.detail));
}

// A string, unless there are images.
std::string content_of(std::span<const Item> items) {
  const bool has_images =
      std::ranges::any_of(items, [](const Item& item) { return !item.piece->images.empty(); });
  std::string content;
  for (const auto& [piece, message] : items) {
    if (piece->kind != Kind::kText) continue;
    if (!has_images) {
      content.append(content.empty() ? "" : "\n").append(piece->text);
    } else if (!piece->text.empty()) {
      add_element(content, fmt::format(R"({{"type":"text","text":{}}})", quote(piece->text)));
    }
    for (const Image& image : piece->images) add_element(content, image_block(image));
  }
  return has_images ? "[" + content + "]" : content.empty() ? "null" : quote(content);
}

std::string message_of(std::span<const Item> items, CallIds& ids) {
  constexpr std::array kRoles = {"system", "user", "assistant"};
  const RenderedPart& first = *items[0].piece;
  if (first.kind == Kind::kResult) {
    return fmt::format(R"({{"role":"tool","tool_call_id":"{}","content":{}}})", ids.for_result(),
                       quote(first.text));
  }
  ids = {};  // They need differ only within a message.
  std::string message = fmt::format(R"({{"role":"{}","content":{})", kRoles.at(raw(first.speaker)),
                                    content_of(items));
  if (first.kind == Kind::kText && !first.name.empty()) message += ",\"name\":" + quote(first.name);
  std::string calls;
  for (const auto& [piece, index] : items) {
    if (piece->kind != Kind::kCall) continue;
    add_element(
        calls, fmt::format(
                   R"({{"id":"{}","type":"function","function":{{"name":"{}","arguments":{}}}}})",
                   ids.for_call(piece->id, kOpenAiCallIdSizeMax), piece->name, quote(piece->text)));
  }
  if (!calls.empty()) message += ",\"tool_calls\":[" + calls + "]";
  return message += '}';
}

void add_messages(std::span<const Item> items, Prompt& prompt) {
  CallIds ids;
  while (!items.empty()) {
    const Item& first = items[0];
    const auto joins = [&](const Item& item) {
      return item.message == first.message && item.message != Item::kOurs &&
             item.piece->speaker == first.piece->speaker && item.piece->kind != Kind::kResult;
    };
    const size_t count = std::find_if_not(items.begin() + 1, items.end(), joins) - items.begin();
    prompt.messages.push_back(message_of(items.first(count), ids));
    items = items.subspan(count);
  }
}

void write_openai(const Layout& layout, Prompt& prompt) {
  const std::span history = layout.history;
  add_messages(layout.system, prompt);
  add_messages(history.first(layout.current_turn), prompt);
  if (layout.state) add_messages(std::array{Item{layout.state}}, prompt);
  add_messages(history.subspan(layout.current_turn), prompt);
}

}  // namespace

Writer openai_writer() { return {adapt_for_openai, write_openai, true, false}; }

}  // namespace ctxvc::render
