#pragma once

#include <functional>

#include "engine/context/policy/policy.h"
#include "engine/prompt/render/layout.h"
#include "engine/repository/history/context.h"
#include "engine/repository/history/values.h"
#include "engine/text/tokenizer/tokenizer.h"

namespace ctxvc::render {

inline constexpr size_t kUncapped = SIZE_MAX;

// One part of a stored message.
struct PartRef {
  ValueId value{};
  std::shared_ptr<const Parts> parts;  // Null for the result of a call that has none.
  size_t part = 0;
  size_t message = Item::kOurs;
  size_t step = Item::kOurs;
  const Part* call = nullptr;  // The one that a result answers, if any. Its slot comes earlier.

  const Part& stored() const { return parts->list[part]; }
  bool is(Part::Kind kind) const { return parts && stored().kind == kind; }
  bool is_models() const { return parts && stored().speaker == Speaker::kAssistant; }
  Item placed(RenderedPartPtr piece) const { return {std::move(piece), message, step}; }
  const std::string& tool() const { return call != nullptr ? call->name : stored().name; }
};

// Read once, and kept with the value. Null if the message has been forgotten.
std::shared_ptr<const Parts> cached_parts(Values& values, ValueId message);

// Makes and costs the pieces of one render. What it derives from a value it keeps with the value,
// so the next render pays only for what is new. Needs the context's lock.
class PartRenderer {
 public:
  // The context, the tokenizer and the rules must outlive it.
  PartRenderer(Context& context, const tokenizer::Tokenizer& tokenizer,
               const policy::Rendering& rules, Format format, size_t budget);

  std::shared_ptr<const Parts> parts(ValueId message) const {
    return cached_parts(values_, message);
  }
  // Over `tokens_max`, attachments give way to a note and a result is shortened. So is what
  // someone said, over `text_tokens_max`.
  RenderedPartPtr piece(const PartRef& ref, size_t tokens_max,
                        size_t text_tokens_max = kUncapped) const;
  // A stored part after masking and then `edit`, which must leave it short. `inputs` is all else
  // that `edit` depends on.
  RenderedPartPtr edited(const PartRef& ref, std::string_view inputs,
                         const std::function<void(Part&)>& edit) const;
  // With its attachments examined, and those that hold text put in as text.
  Part masked_part(const PartRef& ref) const;
  // Under which to cache what is made from a masked part. `kind` is a letter of the maker's own.
  std::string recipe(const PartRef& ref, std::string_view kind, std::string_view inputs) const;
  // For our own elements, whose count is known.
  RenderedPartPtr own(std::string text, size_t tokens) const;
  // The same, for one that stands among the messages.
  RenderedPartPtr aside(std::string text, size_t tokens) const;
  // A user's message, for a prompt that must start with one and doesn't.
  RenderedPartPtr opener() const { return finish({.text = "[start]"}); }
  // And for one that must end with one.
  RenderedPartPtr closer() const { return finish({.text = "[continue]"}); }

  // What the provider adds to a piece of text, and to the whole prompt.
  size_t text_framing() const;
  size_t prompt_framing() const;

  Context& context() const { return context_; }
  Values& values() const { return values_; }
  const Writer& writer() const { return writer_; }
  const tokenizer::Tokenizer& tokenizer() const { return tokenizer_; }
  const policy::Rendering& rules() const { return rules_; }
  size_t budget() const { return budget_; }

 private:
  RenderedPartPtr make(const PartRef& ref, size_t tokens_max, size_t text_tokens_max) const;
  RenderedPartPtr place(const PartRef& ref, Part part) const;
  void shorten(Part& part, size_t tokens_max, bool is_attached_text) const;
  RenderedPartPtr finish(Part part, bool is_altered = false) const;
  size_t tokens_of(const Part& part) const;

  Context& context_;
  Values& values_;
  const tokenizer::Tokenizer& tokenizer_;
  const policy::Rendering& rules_;
  Writer writer_;
  size_t budget_;
};

}  // namespace ctxvc::render
