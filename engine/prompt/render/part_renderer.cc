#include "engine/prompt/render/part_renderer.h"

#include <fmt/format.h>

#include <utility>

#include "base/bytes.h"
#include "base/json.h"
#include "engine/prompt/render/attachments.h"
#include "engine/prompt/render/text.h"
#include "engine/repository/history/attachments.h"
#include "messages/read/message.h"

namespace ctxvc::render {
namespace {

using Kind = Part::Kind;

// Allowances in tokens for what providers add, which they don't publish exactly.
constexpr size_t kPromptFraming = 3;
constexpr size_t kTextFraming = 4;
constexpr size_t kToolFraming = 12;
// A token takes about four bytes of text, and so five of that text's ciphertext in base64.
constexpr size_t kSealedBytesPerToken = 5;

Writer writer_for(Format format) {
  return std::array{xml_writer,
                    messages::openai_writer,
                    messages::anthropic_writer,
                    messages::responses_writer,
                    messages::gemini_writer,
                    messages::ai_sdk_writer}
      .at(raw(format))();
}

// Text that the application has put there, which can be shortened without putting words into
// anyone's mouth.
bool can_shrink(const Part& stored) {
  return stored.kind == Kind::kResult || stored.is_retrieved || !stored.attachments.empty();
}

// Breaks the tags that could pass for ours. What a provider has sealed must stay as it is.
void defuse(Part& part) {
  if (part.kind == Kind::kReasoning) return;
  part.text = (part.kind == Kind::kCall ? defused_json : defused)(std::move(part.text));
  if (part.kind == Kind::kOpaque && part.speaker == Speaker::kAssistant) return;
  for (std::string* json : {&part.extra, &part.content}) *json = defused_json(std::move(*json));
}

Bulk bulk_of(const Attachment& attachment) {
  return {std::max(attachment.base64_size(), attachment.data.size()),
          attachment.is_image() ? 1U : 0U,
          std::max(attachment.info.width, attachment.info.height) > 2000};
}

// An attachment may turn out to be a text.
bool may_be_long(const Part& stored) {
  return stored.text.size() > kCountedWholeBytesMax / 2 ||
         stored.text.find(messages::kBase64Placeholder) != std::string::npos ||
         std::ranges::any_of(stored.attachments, [](const Attachment& it) {
           return !it.is_image() && !it.is_audio() && !it.is_pdf();
         });
}

bool says_the_same(const Part& a, const Part& b) {
  return a.text == b.text && a.extra == b.extra && a.content == b.content;
}

}  // namespace

PartRenderer::PartRenderer(Context& context, const tokenizer::Tokenizer& tokenizer,
                           const policy::Rendering& rules, Format format, size_t budget)
    : context_(context),
      values_(context.values()),
      tokenizer_(tokenizer),
      rules_(rules),
      writer_(writer_for(format)),
      budget_(budget) {}

size_t PartRenderer::text_framing() const { return writer_.is_framed ? kTextFraming : 0; }
size_t PartRenderer::prompt_framing() const { return writer_.is_framed ? kPromptFraming : 0; }

std::shared_ptr<const Parts> cached_parts(Values& values, ValueId message) {
  const Value& value = *values.get(message);
  if (value.gone()) return nullptr;
  return values.derived<Parts>(message, "parts", [&] {
    const json::View json(value.bytes);
    Parts parts = messages::read_parts(json, value.status == Value::Status::kRedacted);
    // Without it, the model would go on with its own last message.
    if (parts.list.empty() && messages::role_of(json) == Role::kUser)
      parts.list = {{.text = "[empty]"}};
    return std::make_shared<const Parts>(std::move(parts));
  });
}

RenderedPartPtr PartRenderer::piece(const PartRef& ref, size_t tokens_max,
                                    size_t text_tokens_max) const {
  if (!ref.parts) {
    return finish({.kind = Kind::kResult,
                   .speaker = Speaker::kTool,
                   .text = "[no result was recorded]",
                   .name = ref.call->name,
                   .is_filler = true});
  }
  const Part& stored = ref.stored();
  const std::string& tool = ref.tool();
  const auto remembered = [&](size_t cap, size_t text_cap) {
    // All that `make` depends on.
    Encoder recipe;
    recipe.bytes("p").number(ref.part).number(raw(writer_.format)).number(rules_.mask.to_ulong());
    if (may_be_long(stored)) recipe.bytes("b").number(budget_);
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
  const bool cuts_text = stored.kind == Kind::kText && whole->tokens > text_tokens_max;
  if (!cuts_text && (!can_shrink(stored) || whole->tokens <= tokens_max)) return whole;
  RenderedPartPtr smaller = remembered(tokens_max, cuts_text ? text_tokens_max : kUncapped);
  return smaller->tokens < whole->tokens ? smaller : whole;
}

std::string PartRenderer::recipe(const PartRef& ref, std::string_view kind,
                                 std::string_view inputs) const {
  Encoder recipe;
  recipe.bytes(kind).number(ref.part).number(raw(writer_.format)).number(rules_.mask.to_ulong());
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
  // Base64 in a call's arguments or a result's text is not an attachment to the model.
  if (part.text.find(messages::kBase64Placeholder) != std::string::npos) {
    const std::string quoted = with_base64(context_, '"' + part.text + '"');
    part.text = quoted.substr(1, quoted.size() - 2);
  }
  examine_attachments(context_, rules_.mask, part);
  if (rules_.mask.none()) return part;
  for (std::string* text : {&part.text, &part.extra, &part.content}) {
    *text = masked(std::move(*text), rules_.mask);
  }
  const auto is_masked_reasoning = [&](const Part& it) {
    return it.kind == Kind::kReasoning &&
           (masked(it.text, rules_.mask) != it.text || masked(it.extra, rules_.mask) != it.extra);
  };
  if (std::ranges::any_of(ref.parts->list, is_masked_reasoning)) part.unseal();
  return part;
}

RenderedPartPtr PartRenderer::make(const PartRef& ref, size_t tokens_max,
                                   size_t text_tokens_max) const {
  Part part = masked_part(ref);
  if (text_tokens_max != kUncapped) {
    part.text = shortened(tokenizer_, part.text, text_tokens_max);
    part.is_partial = true;
  }
  if (tokens_max != kUncapped) shorten(part, tokens_max, ref.stored().text.empty());
  if (may_be_long(ref.stored()) && is_far_over(tokenizer_, part.text, budget_)) {
    return std::make_shared<const RenderedPart>(
        RenderedPart{{.kind = part.kind, .speaker = part.speaker},
                     budget_ + 1,
                     {},
                     false,
                     /*is_too_long=*/true});
  }
  return place(ref, std::move(part));
}

RenderedPartPtr PartRenderer::place(const PartRef& ref, Part part) const {
  // What stood for the text as it came would now undo the cut.
  if (part.is_partial) {
    part.content.clear();
    if (std::exchange(part.is_whole, false)) part.extra.clear();
  }
  if (part.is_retrieved) {
    if (!writer_.is_framed) part.leave_out_attachments("xml is only text");
    part = {.text = fmt::format("<retrieved>{}</retrieved>\n", escaped(part.text)),
            .attachments = std::move(part.attachments),
            .is_partial = part.is_partial,
            .is_retrieved = true,
            .is_aside = true,
            .warnings = std::move(part.warnings)};
    return finish(std::move(part), /*is_altered=*/true);
  }
  // Providers refuse a result without its call, so it goes as text that says what it is.
  if (part.kind == Kind::kResult && ref.call == nullptr && writer_.is_framed) {
    part = {.text = xml_element(part),
            .attachments = std::move(part.attachments),
            .is_partial = part.is_partial,
            .warnings = std::move(part.warnings)};
  }
  if (writer_.is_framed) defuse(part);
  const bool is_altered = !says_the_same(part, ref.stored());
  return finish(std::move(part), is_altered);
}

// What a user or the model said is left alone, unless the text is an attachment's.
void PartRenderer::shorten(Part& part, size_t tokens_max, bool is_attached_text) const {
  const auto is_over = [&] {
    return tokenizer_.head_within(part.text, tokens_max) < part.text.size();
  };
  if ((part.kind == Kind::kResult || part.is_retrieved || is_attached_text) && is_over()) {
    std::string kept = projected(part.text, rules_.fields_of(part.name));
    const bool is_projected = !kept.empty();
    if (is_projected) part.text = std::move(kept);
    if (is_over()) part.text = shortened(tokenizer_, part.text, tokens_max);
    if (is_projected) part.leave_out("other fields");
    part.is_partial = true;
  }
  part.content.clear();
  size_t tokens = 0;
  Bulk bulk;
  part.leave_out_attachments([&](const Attachment& attachment) -> std::string {
    if (!writer_.is_framed) return "";
    const size_t cost = writer_.tokens_of(attachment);
    if (tokens + cost > tokens_max) {
      return fmt::format("it takes about {} tokens, for which the budget has no room", cost);
    }
    if (!(bulk + bulk_of(attachment)).fits(kPromptBytesMax))
      return "the request has no room for it";
    tokens += cost;
    bulk = bulk + bulk_of(attachment);
    return "";
  });
}

size_t PartRenderer::tokens_of(const Part& part) const {
  if (!writer_.is_framed) return tokenizer_.count(part.text);
  size_t sealed_bytes =
      part.extra.find(part.signature) == std::string::npos ? part.signature.size() : 0;
  const auto in_json = [&](const std::string& json) {
    return tokenizer_.count(json::with_strings(json, [&](std::string_view spelled) {
      const bool is_sealed = messages::is_sealed(spelled);
      if (is_sealed) sealed_bytes += spelled.size();
      return is_sealed ? std::optional<std::string>("") : std::nullopt;
    }));
  };
  size_t tokens = in_json(part.extra);
  if (!part.is_whole) tokens += std::max(tokenizer_.count(part.text), in_json(part.content));
  const size_t sealed = sealed_bytes / kSealedBytesPerToken;
  // The text of sealed reasoning only sums up what the model will read.
  tokens = part.kind == Kind::kReasoning ? std::max(tokens, sealed) : tokens + sealed;
  for (const Attachment& attachment : part.attachments) tokens += writer_.tokens_of(attachment);
  const bool is_tools = part.kind == Kind::kCall || part.kind == Kind::kResult;
  return tokens + (is_tools ? kToolFraming : kTextFraming) + tokenizer_.count(part.name);
}

RenderedPartPtr PartRenderer::finish(Part part, bool is_altered) const {
  auto piece = std::make_shared<RenderedPart>(RenderedPart{std::move(part)});
  piece->is_altered = is_altered;
  piece->is_dropped = !writer_.adapt(*piece);
  if (piece->is_dropped) return piece;
  piece->tokens = tokens_of(*piece);
  piece->bulk.bytes = piece->size_bytes();
  for (const Attachment& attachment : piece->attachments) {
    piece->bulk = piece->bulk + bulk_of(attachment);
    piece->bulk.bytes -= attachment.data.size();
  }
  return piece;
}

RenderedPartPtr PartRenderer::own(std::string text, size_t tokens) const {
  const Bulk bulk{text.size()};
  return std::make_shared<const RenderedPart>(RenderedPart{
      {.speaker = Speaker::kSystem, .text = std::move(text)}, tokens + text_framing(), bulk});
}

RenderedPartPtr PartRenderer::aside(std::string text, size_t tokens) const {
  const Bulk bulk{text.size()};
  return std::make_shared<const RenderedPart>(
      RenderedPart{{.text = std::move(text), .is_aside = true}, tokens + text_framing(), bulk});
}

}  // namespace ctxvc::render
