#pragma once

#include <deque>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/json_writer.h"
#include "messages/write/writer.h"

namespace ctxvc::messages {

// What the writers in this folder share.

// Gemini takes this in place of the signature of a call that it didn't make.
inline constexpr std::string_view kNoThoughtSignature = "skip_thought_signature_validator";

// With `_` for each character that providers refuse in a name, and never empty.
std::string identifier(std::string_view text, size_t size_max = 64);

// A call's arguments as a JSON object, for the formats that take no string.
std::string arguments_as_object(const std::string& arguments);

// Gives each call an id that no earlier one has, and each result the id of its call.
class CallIds {
 public:
  // `wanted` is empty if the call has no id that the provider would take. It then gets one of nine
  // letters and digits, which every provider takes.
  const std::string& for_call(std::string wanted);
  const std::string& for_result() { return issued_.at(answered_++); }
  // Lets later calls use the ids so far again.
  void allow_reuse() { used_.clear(); }

 private:
  std::deque<std::string> issued_;
  std::unordered_set<std::string> used_;
  size_t answered_ = 0;
};

// A history in which each aside that follows a result has become the end of that result. As a
// user's message it would start a new turn, at which many servers drop the model's reasoning.
class FoldedHistory {
 public:
  explicit FoldedHistory(const Request& request);

  std::vector<Entry> entries;
  size_t current_turn = 0;

 private:
  std::deque<Part> folded_;
};

// Cuts the entries into the runs that each make one message: a step of the model, its results, or a
// user's message with the asides around it.
std::vector<std::span<const Entry>> runs_of(std::span<const Entry> entries);

// The run that answers the calls of `runs[step]`, in their order. Empty if it has no calls.
std::span<const Entry> results_of(std::span<const std::span<const Entry>> runs, size_t step);

// For the formats whose results have no flag for a failure.
void say_if_error(Part& result);

// The texts, with `separator` between them.
std::string joined_text(std::span<const Entry> entries, std::string_view separator);

// Why the format can't take the attachment, or nothing. `types` are those that it takes as bytes.
struct AttachmentRules {
  Format format;
  std::initializer_list<std::string_view> types;
  size_t base64_bytes_max;
};
std::string refusal_of(const Attachment& attachment, const AttachmentRules& rules);

size_t anthropic_tokens(const Attachment& attachment);
size_t openai_tokens(const Attachment& attachment);
size_t gemini_tokens(const Attachment& attachment);

}  // namespace ctxvc::messages
