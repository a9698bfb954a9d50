// `system` and `messages` for Anthropic's Messages API.

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "engine/prompt/render/text.h"
#include "engine/prompt/render/writer.h"

namespace ctxvc::render {
namespace {

using json::quote;
using Kind = Part::Kind;

constexpr size_t kAnthropicCallIdSizeMax = 64;

// A call's input must be an object.
std::string input_from(const std::string& arguments) {
  if (is_blank(arguments)) return "{}";
  if (json::check(arguments) || !json::View(arguments).is_object()) {
    return fmt::format(R"({{"input":{}}})", quote(arguments));
  }
  return json::with_whole_characters(json::minify(arguments));
}

bool adapt_for_anthropic(Part& part) {
  if (part.kind == Kind::kReasoning) return !part.signature.empty();
  if (part.kind == Kind::kCall) {
    part.name = identifier(part.name);
    part.text = input_from(defused_arguments(std::move(part.text)));
    return true;
  }
  part.name.clear();
  // The last message may not end in white space, and any of the model's may be the last.
  if (part.speaker == Speaker::kAssistant) part.text.resize(trim_end(part.text).size());
  if (is_blank(part.text)) part.text = part.is_error ? "[empty]" : "";
  part.text = defused(std::move(part.text));
  return true;
}

std::string content_blocks(const RenderedPart& piece) {
  std::string blocks;
  if (!piece.text.empty())
    blocks = fmt::format(R"({{"type":"text","text":{}}})", quote(piece.text));
  for (const Image& image : piece.images) {
    const std::string source =
        image.media_type.empty()
            ? R"("url","url")"
            : fmt::format(R"("base64","media_type":"{}","data")", image.media_type);
    add_element(blocks, fmt::format(R"({{"type":"image","source":{{"type":{}:{}}}}})", source,
                                    quote(image.source)));
  }
  return blocks;
}

std::string blocks_of(const RenderedPart& piece, CallIds& ids) {
  switch (piece.kind) {
    case Kind::kReasoning:
      return piece.is_redacted
                 ? fmt::format(R"({{"type":"redacted_thinking","data":{}}})",
                               quote(piece.signature))
                 : fmt::format(R"({{"type":"thinking","thinking":{},"signature":{}}})",
                               quote(piece.text), quote(piece.signature));
    case Kind::kCall:
      return fmt::format(R"({{"type":"tool_use","id":"{}","name":"{}","input":{}}})",
                         ids.for_call(piece.id, kAnthropicCallIdSizeMax), piece.name, piece.text);
    case Kind::kResult:
      return fmt::format(
          R"({{"type":"tool_result","tool_use_id":"{}","content":{}{}}})", ids.for_result(),
          piece.images.empty() ? quote(piece.text) : "[" + content_blocks(piece) + "]",
          piece.is_error ? R"(,"is_error":true)" : "");
    default:
      return content_blocks(piece);
  }
}

bool is_assistants(const RenderedPart* piece) { return piece->speaker == Speaker::kAssistant; }

std::string message_of(std::span<const RenderedPart*> pieces, CallIds& ids) {
  // A message that has reasoning must start with it, which joining two may have undone.
  const auto reasoning = std::ranges::find(pieces, Kind::kReasoning, &RenderedPart::kind);
  if (reasoning != pieces.end()) std::rotate(pieces.begin(), reasoning, reasoning + 1);
  std::string blocks;
  for (const RenderedPart* piece : pieces) add_element(blocks, blocks_of(*piece, ids));
  return fmt::format(R"({{"role":"{}","content":[{}]}})",
                     is_assistants(pieces[0]) ? "assistant" : "user", blocks);
}

void write_anthropic(const Layout& layout, Prompt& prompt) {
  for (const Item& item : layout.system) {
    prompt.system.append(prompt.system.empty() ? "" : "\n\n").append(item.piece->text);
  }
  std::vector<const RenderedPart*> pieces;
  pieces.reserve(layout.history.size() + 1);
  for (const Item& item : layout.history) pieces.push_back(item.piece.get());
  // In `system`, each change of a fact would cost the cache of the whole history.
  if (layout.state) {
    pieces.insert(pieces.begin() + static_cast<ptrdiff_t>(layout.current_turn), layout.state.get());
  }
  CallIds ids;
  // Roles must alternate.
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto last = std::find_if(first, pieces.end(), [&](const RenderedPart* piece) {
      return is_assistants(piece) != is_assistants(*first);
    });
    prompt.messages.push_back(message_of({first, last}, ids));
    first = last;
  }
}

}  // namespace

Writer anthropic_writer() { return {adapt_for_anthropic, write_anthropic, true, true, true}; }

}  // namespace ctxvc::render
