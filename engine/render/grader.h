#pragma once

#include "engine/anchors/aliases.h"
#include "engine/anchors/finder.h"
#include "engine/render/press.h"

namespace ctxvc::render {

// What is left of a part when only its anchors stay. All of it is masked.
struct Gist {
  struct Mention {
    std::string text;
    size_t tokens;  // With a separator.
    bool is_id;     // A pattern or the alias table found it.
  };

  std::string speaker;            // Or the tool.
  std::vector<Mention> mentions;  // Each text once.
  double score = 0;

  size_t memory_bytes() const;
};

// Whether `text` has `mention`, other than as a piece of a longer word.
bool has_mention(std::string_view text, std::string_view mention);

// Makes the lower grades of a part. Like the press, it caches them with the part's value.
class Grader {
 public:
  // The policy must have a window. It and the press must outlive this.
  Grader(const Reading& reading, const policy::Policy& policy, const Press& press);

  const policy::Window& window() const { return window_; }

  // A text as its best sentences, or a result as its start, and then the entities in the rest.
  // Calls and reasoning stay as they are.
  PiecePtr shortened(const Slot& slot) const;
  // Null for reasoning, and for a result that is missing.
  std::shared_ptr<const Gist> gist(const Slot& slot) const;

 private:
  double score(std::string_view text, std::span<const anchors::Entity> entities) const;
  std::string best_sentences(std::string_view text, std::span<const anchors::Entity> all) const;
  void shorten(Part& part) const;

  const Press& press_;
  const policy::Window& window_;
  std::shared_ptr<const anchors::Aliases> aliases_;
  anchors::Lookout lookout_;
  std::string recipe_;  // All that the grades depend on, beyond the slot and the press.
};

}  // namespace ctxvc::render
