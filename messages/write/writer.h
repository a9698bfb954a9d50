#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "messages/parts.h"

namespace ctxvc::messages {

// What some models that are served in OpenAI's shape demand beyond it. A conversation that such a
// model has had itself already meets these rules, so they matter only after a change of model.
struct Dialect {
  bool has_short_ids = false;      // Mistral: a call's id is nine letters and digits.
  bool alternates = false;         // Mistral, Gemma: the user and the model take turns.
  bool makes_one_call = false;     // Llama, gpt-oss: the template has room for one at a time.
  bool needs_reasoning = false;    // DeepSeek: each step has `reasoning_content`.
  bool needs_signature = false;    // Gemini: each step of this turn has a thought signature.
  bool takes_cache_marks = false;  // Claude, behind a gateway.

  static Dialect of_model(std::string_view name);
};

// A part in its place.
struct Entry {
  const Part* part;
  size_t tokens;
  // Parts of one stored message have the same `message`. Those of one reply have the same `step`,
  // even where the reply was stored as several items.
  size_t message;
  size_t step;
};

// All that a writer lays out. Each part has been through `adapt`.
struct Request {
  std::span<const Entry> system;
  size_t stored_system = 0;  // How many of those are the caller's. Ours change more often.
  // Right after each step come the results of all its calls, in their order.
  std::span<const Entry> history;
  size_t current_turn = 0;  // Where it starts in `history`.

  std::string_view tools;  // JSON, already in the writer's format.
  size_t tool_tokens = 0;
  std::string_view settings;
  Dialect dialect;
};

// It still has the placeholders of stored attachments.
struct Written {
  std::string text;                   // The whole prompt, if the format is not JSON.
  std::string system;                 // JSON, if the format keeps it apart from the messages.
  std::vector<std::string> messages;  // JSON.
};

// All that differs between formats.
struct Writer {
  Format format;
  // Makes a part fit for the format. Returns false if it has no place there.
  bool (*adapt_own)(Part& part);
  Written (*write)(const Request& request);
  // An estimate, from the provider's published rules.
  size_t (*tokens_of)(const Attachment& attachment);
  bool is_framed = true;               // The provider adds tokens of its own around each part.
  bool has_user_at_both_ends = false;  // The first message and the last must be the user's.

  // Converts a part from the format that it came in, and adds a warning to it for each loss.
  bool adapt(Part& part) const;
};

Writer openai_writer();
Writer anthropic_writer();
Writer responses_writer();
Writer gemini_writer();
Writer ai_sdk_writer();

}  // namespace ctxvc::messages
