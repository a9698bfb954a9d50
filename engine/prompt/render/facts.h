#pragma once

#include <array>
#include <unordered_set>

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/hooks.h"
#include "engine/prompt/render/part_renderer.h"
#include "engine/prompt/render/receipt.h"

namespace ctxvc::render {

// Chooses the facts of one prompt, and writes them as its state. Call the `take` methods in the
// order in which they are declared. Each `room` is a bound on `tokens`.
class FactChooser {
 public:
  // All must outlive it.
  FactChooser(const Reading& reading, const policy::Policy& policy,
              const PartRenderer& part_renderer, std::span<const Hooks* const> hooks);

  // Returns the messages that the summaries taken stand for.
  std::unordered_set<ValueId> take_summaries(size_t room);
  // Has the messages that remain to be laid out after that, and perhaps some that don't.
  const State& thread() const { return thread_; }
  // Whatever they cost.
  void take_required();
  void take_notes(const std::vector<std::string>& lines, size_t room);
  // By priority, and then by weight.
  void take_others(size_t room);

  // Of the guide, the summaries and the state.
  size_t tokens() const { return tokens_; }
  size_t bytes() const { return bytes_; }
  bool is_counted() const { return is_counted_; }

  // Adds those three to the layout, and what was used and left out to the receipt.
  void write(Layout& layout, Receipt& receipt, Omitted& omitted);

 private:
  // In the order in which they are printed. Summaries stand apart, before the history.
  enum Section { kKnowledge, kTask, kSession, kToConfirm, kNotes, kSummaries, kSectionCount };

  struct Line {
    std::string text;
    size_t tokens = 0;
    bool is_partial = false;
    bool is_too_long = false;

    size_t memory_bytes() const { return sizeof(Line) + text.size(); }
  };

  // There is one for every fact, so it is small, and ranking it looks nowhere else.
  struct Candidate {
    const std::string* key;
    const Fact* fact;
    const Ancestor* from;
    double strength;  // Its weight, or if it has expired, when it did.
    int32_t priority;
    bool is_live;
    bool is_taken = false;
    bool layer_was_full = false;
  };

  // Candidates, the strongest claim to a place first. It sorts only as far as it is read.
  class Ranking {
   public:
    void add(Candidate& candidate) { all_.push_back(&candidate); }
    // Null past the end.
    Candidate* at(size_t rank);

   private:
    std::vector<Candidate*> all_;
    size_t sorted_ = 0;
  };

  struct Entry {
    std::shared_ptr<const Line> line;
    const Candidate* candidate;  // Null for a note.
  };

  // Null if the value has been forgotten.
  std::shared_ptr<const Line> line_of(const Candidate& candidate, bool as_summary) const;
  std::string status_of(const Candidate& candidate) const;
  void add_facts_to(Receipt& receipt, Omitted& omitted);
  void set_aside_summarised(std::unordered_set<ValueId>& covered);
  bool has_room(Section section, const Line& line, size_t room) const;
  void take(Candidate& candidate, std::shared_ptr<const Line> line);
  Section section_of(const Candidate& candidate) const;
  // What the first line of a section brings with it.
  size_t opening_tokens(Section section) const;
  void add(Section section, Entry entry);
  std::string text_of(Section section) const;

  const Reading& reading_;
  const policy::Policy& policy_;
  const PartRenderer& part_renderer_;
  const std::span<const Hooks* const> hooks_;
  SpecialFacts special_;
  State thread_;
  std::vector<Candidate> candidates_;  // By key.
  Ranking ranked_;
  Ranking summaries_;
  Ranking declared_;
  size_t live_ = 0;
  std::array<std::vector<Entry>, kSectionCount> sections_;
  std::array<size_t, 3> layer_tokens_{};
  size_t tokens_ = 0;
  size_t bytes_ = 0;
  bool is_counted_ = true;
};

}  // namespace ctxvc::render
