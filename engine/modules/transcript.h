#pragma once

#include <span>

#include "engine/context/reading/reading.h"
#include "engine/text/redaction/redactor.h"
#include "messages/parts.h"

// Masks messages so that they can be sent out of the daemon, or copied into a fact. The caller must
// hold the context's lock.
namespace ctxvc::jobs {

// Hides the current and earlier values of the facts that are marked personal, and whatever any
// detector finds. This doesn't depend on the policy's `mask` setting for prompts.
class Mask {
 public:
  Mask() = default;  // For text of no context, to which only the detectors apply.
  Mask(const Reading& reading, const policy::Policy& policy);

  // Reads, and returns, only the start of a very long text.
  std::string operator()(std::string_view text) const;

 private:
  std::optional<privacy::Redactor> personal_;
};

// A masked part of a message. It has no images.
struct MaskedPart {
  MessageId message;
  messages::Part::Kind kind;
  messages::Speaker speaker;
  std::string tool;  // For a call, and for a result that names it.
  std::string text;
};

// Leaves out system messages, forgotten ones and reasoning.
std::vector<MaskedPart> masked_parts_of(const Reading& reading, const Mask& mask,
                                        std::span<const State::Messages::Entry> messages);

// A JSON list of `{"id", "role", "tool", "text"}`, where `id` is the message's and `role` is user,
// assistant, tool_call or tool_result. The longest texts are cut until all fit `text_bytes_max`.
std::string transcript(std::span<const MaskedPart> parts, size_t text_bytes_max);

// At most `bytes_max` of the text, and then an ellipsis if there was more.
std::string clipped(std::string_view text, size_t bytes_max);

}  // namespace ctxvc::jobs
