#pragma once

#include "engine/prompt/render/part_renderer.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::render {

// What is left of a part when only its entities stay. All of it is masked.
struct EntitySummary {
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

// Makes the lower grades of a part. Like the part renderer, it caches them with the part's value.
class Grader {
 public:
  // The press must outlive this, and its rules must have a window.
  Grader(const PartRenderer& part_renderer, entities::Lexicon lexicon);

  const policy::Window& window() const { return window_; }

  // A text as its best sentences, or a result as its start, and then the entities in the rest.
  // Calls and reasoning stay as they are.
  RenderedPartPtr shortened(const PartRef& ref) const;
  // Null for reasoning, and for a result that is missing.
  std::shared_ptr<const EntitySummary> entity_summary(const PartRef& ref) const;

 private:
  double score(std::string_view text, std::span<const entities::Entity> entities) const;
  std::string best_sentences(std::string_view text, std::span<const entities::Entity> all) const;
  void shorten(Part& part) const;

  const PartRenderer& part_renderer_;
  const policy::Window& window_;
  entities::Lexicon lexicon_;
  std::string recipe_;  // All that the grades depend on, beyond the slot and the part renderer.
};

}  // namespace ctxvc::render
