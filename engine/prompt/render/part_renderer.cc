#include "engine/prompt/render/part_renderer.h"

#include <fmt/format.h>

#include "base/bytes.h"
#include "engine/prompt/render/text.h"

namespace ctxvc::render {
namespace {

using Kind = Part::Kind;

// Allowances in tokens for what providers add, which they don't publish exactly.
constexpr size_t kPromptFraming = 3;
constexpr size_t kTextFraming = 4;
constexpr size_t kToolFraming = 12;
constexpr size_t kImageTokens = 1600;

Writer writer_for(Format format) {
  return std::array{xml_writer, openai_writer, anthropic_writer}.at(raw(format))();
}

// A masked URL would lead nowhere, so its image gives way to a note.
void leave_out_personal_images(Part& part, privacy::Detectors detectors) {
  if (detectors.none()) return;
  size_t count = std::erase_if(part.images, [&](const Image& image) {
    return image.media_type.empty() && !privacy::detect(image.source, detectors).empty();
  });
  for (; count > 0; --count) part.leave_out("an image");
}

}  // namespace

PartRenderer::PartRenderer(Values& values, const tokenizer::Tokenizer& tokenizer,
                           const policy::Rendering& rules, Format format, size_t budget)
    : values_(values),
      tokenizer_(tokenizer),
      rules_(rules),
      format_(format),
      writer_(writer_for(format)),
      budget_(budget) {}

size_t PartRenderer::text_framing() const { return writer_.is_framed ? kTextFraming : 0; }
size_t PartRenderer::prompt_framing() const { return writer_.is_framed ? kPromptFraming : 0; }

std::shared_ptr<const Parts> cached_parts(Values& values, ValueId message) {
  const Value& value = *values.get(message);
  if (value.gone()) return nullptr;
  return values.derived<Parts>(message, "parts", [&] {
    return std::make_shared<const Parts>(
        messages::read_parts(json::View(value.bytes), value.status == Value::Status::kRedacted));
  });
}

RenderedPartPtr PartRenderer::piece(const PartRef& ref, size_t tokens_max,
                                    size_t text_tokens_max) const {
  if (!ref.parts) {
    return finish({.kind = Kind::kResult,
                   .speaker = Speaker::kTool,
                   .text = "[no result was recorded]",
                   .name = ref.call->name});
  }
  const Part& stored = ref.stored();
  const std::string& tool = ref.tool();
  const auto remembered = [&](size_t cap, size_t text_cap) {
    // All that `make` depends on.
    Encoder recipe;
    recipe.bytes("p").number(ref.part).number(raw(format_)).number(rules_.mask.to_ulong());
    if (stored.text.size() > kCountedWholeBytesMax / 2) recipe.bytes("b").number(budget_);
    if (ref.call != nullptr) recipe.bytes("t").text(tool);
    if (text_cap != kUncapped) recipe.bytes("x").number(text_cap);
    if (cap != kUncapped) {
      recipe.bytes("c").number(cap);
      for (const std::string& field : rules_.fields_of(tool)) recipe.text(field);
    }
    return values_.derived<RenderedPart>(ref.value, recipe.take(),
                                         [&] { return make(ref, cap, text_cap); });
  };
  RenderedPartPtr whole = remembered(kUncapped, kUncapped);
  const bool can_shrink = stored.kind == Kind::kResult || !stored.images.empty();
  const bool cuts_text = stored.kind == Kind::kText && whole->tokens > text_tokens_max;
  if (!cuts_text && (!can_shrink || whole->tokens <= tokens_max)) return whole;
  RenderedPartPtr smaller = remembered(tokens_max, cuts_text ? text_tokens_max : kUncapped);
  return smaller->tokens < whole->tokens ? smaller : whole;
}

std::string PartRenderer::recipe(const PartRef& ref, std::string_view kind,
                                 std::string_view inputs) const {
  Encoder recipe;
  recipe.bytes(kind).number(ref.part).number(raw(format_)).number(rules_.mask.to_ulong());
  recipe.number(ref.call != nullptr ? 1 : 0).text(ref.tool()).text(inputs);
  for (const std::string& field : rules_.fields_of(ref.tool())) recipe.text(field);
  return recipe.take();
}

RenderedPartPtr PartRenderer::edited(const PartRef& ref, std::string_view inputs,
                                     const std::function<void(Part&)>& edit) const {
  return values_.derived<RenderedPart>(ref.value, recipe(ref, "e", inputs), [&] {
    Part part = masked_part(ref);
    edit(part);
    return place(ref, std::move(part));
  });
}

Part PartRenderer::masked_part(const PartRef& ref) const {
  Part part = ref.stored();
  part.name = masked(ref.tool(), rules_.mask);
  leave_out_personal_images(part, rules_.mask);
  // A signature covers the text as the model wrote it.
  if (part.signature.empty() || !writer_.is_framed) {
    part.text = masked(std::move(part.text), rules_.mask);
  }
  return part;
}

RenderedPartPtr PartRenderer::make(const PartRef& ref, size_t tokens_max,
                                   size_t text_tokens_max) const {
  Part part = masked_part(ref);
  if (text_tokens_max != kUncapped) {
    part.text = shortened(tokenizer_, part.text, text_tokens_max);
    part.is_partial = true;
  }
  if (tokens_max != kUncapped) shorten(part, tokens_max);
  if (ref.stored().text.size() > kCountedWholeBytesMax / 2 &&
      is_far_over(tokenizer_, part.text, budget_)) {
    return std::make_shared<const RenderedPart>(
        RenderedPart{{.kind = part.kind, .speaker = part.speaker}, budget_ + 1, false, true});
  }
  return place(ref, std::move(part));
}

RenderedPartPtr PartRenderer::place(const PartRef& ref, Part part) const {
  // Providers refuse a result without its call, so it goes as text that says what it is.
  if (part.kind == Kind::kResult && ref.call == nullptr && writer_.is_framed) {
    part = {.text = xml_element(part), .images = part.images, .is_partial = part.is_partial};
  }
  return finish(std::move(part));
}

void PartRenderer::shorten(Part& part, size_t tokens_max) const {
  const auto is_over = [&] {
    return tokenizer_.head_within(part.text, tokens_max) < part.text.size();
  };
  if (part.kind == Kind::kResult && is_over()) {
    std::string kept = projected(part.text, rules_.fields_of(part.name));
    const bool is_projected = !kept.empty();
    if (is_projected) part.text = std::move(kept);
    if (is_over()) part.text = shortened(tokenizer_, part.text, tokens_max);
    if (is_projected) part.leave_out("other fields");
    part.is_partial = true;
  }
  if (part.images.size() * kImageTokens > tokens_max) part.leave_out_images();
}

RenderedPartPtr PartRenderer::finish(Part part) const {
  auto piece = std::make_shared<RenderedPart>(RenderedPart{std::move(part)});
  piece->is_dropped = !writer_.adapt(*piece);
  if (piece->is_dropped) return piece;
  piece->tokens = tokenizer_.count(piece->text);
  if (!writer_.is_framed) return piece;
  const bool is_tools = piece->kind == Kind::kCall || piece->kind == Kind::kResult;
  piece->tokens += (is_tools ? kToolFraming : kTextFraming) + tokenizer_.count(piece->name) +
                   piece->images.size() * kImageTokens;
  // Where the reasoning itself is hidden, its sealed form is the only measure of it.
  if (piece->text.empty()) piece->tokens += tokenizer_.count(piece->signature);
  return piece;
}

RenderedPartPtr PartRenderer::own(std::string text, size_t tokens) const {
  return std::make_shared<const RenderedPart>(RenderedPart{
      {.speaker = Speaker::kSystem, .text = std::move(text)}, tokens + text_framing()});
}

}  // namespace ctxvc::render
