#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/prompt/render/prompt.h"
#include "messages/parts.h"

namespace ctxvc::render {

using messages::Image, messages::Part, messages::Parts, messages::Speaker;

// A part as one format takes it, with its cost. A prompt costs the sum of its pieces.
struct RenderedPart : Part {
  size_t tokens = 0;
  bool is_dropped = false;   // The format has no place for it.
  bool is_too_long = false;  // For the budget, so it was neither written nor counted to its end.

  size_t memory_bytes() const { return sizeof(RenderedPart) + size_bytes(); }
};

using RenderedPartPtr = std::shared_ptr<const RenderedPart>;

// A piece in its place. Right after a message come the results of all its calls, in their order.
struct Item {
  static constexpr size_t kOurs = SIZE_MAX;

  RenderedPartPtr piece;
  size_t message = kOurs;  // The index of the stored message that it is from.
};

struct Layout {
  std::vector<Item> system;  // The stored ones, and then ours about the history.
  std::vector<Item> history;
  size_t current_turn = 0;  // Where it starts in `history`.
  RenderedPartPtr state;    // May be null.
};

// All that differs between formats.
struct Writer {
  // Makes a part fit for the format. Returns false if it has no place there.
  bool (*adapt)(Part& part);
  void (*write)(const Layout& layout, Prompt& prompt);
  bool is_framed;       // The provider adds tokens of its own around each piece.
  bool starts_as_user;  // The first message must be a user's.
  // The provider takes a loop of calls as one reply, whose opening reasoning must come back.
  bool needs_first_reasoning = false;
};

// Tagged text. Its pieces start with "<" and end with ">\n", where o200k_base always splits, so
// their counts add up exactly.
Writer xml_writer();
Writer openai_writer();
Writer anthropic_writer();

// Without images.
std::string xml_element(const Part& part);

// With `_` for each character that providers refuse in a name, and never empty.
std::string identifier(std::string_view text, size_t size_max = 64);

// Gives each call an id that no earlier one has, and each result the id of its call.
class CallIds {
 public:
  std::string for_call(std::string_view stored, size_t size_max);
  const std::string& for_result() { return issued_.at(answered_++); }

 private:
  std::vector<std::string> issued_;
  std::unordered_map<std::string, size_t> uses_;
  size_t answered_ = 0;
};

// Adds to a JSON list that lacks its brackets.
inline void add_element(std::string& list, std::string_view element) {
  list.append(list.empty() ? "" : ",").append(element);
}

}  // namespace ctxvc::render
