#pragma once

#include <array>
#include <map>
#include <unordered_set>

#include "engine/context/reading/reading.h"
#include "engine/prompt/render/hooks.h"
#include "engine/prompt/render/part_renderer.h"
#include "engine/prompt/render/receipt.h"

namespace ctxvc::render {

// What a prompt has told the model about the facts so far.
struct Told {
  struct Fact {
    std::shared_ptr<const std::string> line;  // Null for a summary.
    ValueId value{};                          // kNone once the model has been told that it is gone.
    bool is_exposed = false;                  // Whether the prompt has any version of it unmasked.
  };

  std::map<std::string, Fact> facts;
  std::string notes;
  bool has_guide = false;
};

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
  // By priority, and then by weight. If they don't all fit, it calls `relevant` for the keys that
  // the current turn asks about, the best first, and those come before weight.
  void take_others(size_t room, const std::function<std::span<const std::string>()>& relevant);

  // Of the guide, the summaries and the state.
  size_t tokens() const { return tokens_; }
  size_t bytes() const { return bytes_; }
  bool is_counted() const { return is_counted_; }

  // Those three as pieces. Each is null if there is nothing to say.
  struct Pieces {
    RenderedPartPtr guide;
    RenderedPartPtr summaries;
    RenderedPartPtr state;
  };
  Pieces pieces() const;

  // What those pieces tell the model.
  Told told() const;
  // What has changed since `told`, which is brought up to date. The piece is null if nothing has.
  // Empty if the prompt shows a value that must now be masked, which no addition can mend.
  std::optional<RenderedPartPtr> news_since(Told& told) const;

  // Records what was used and what was left out.
  void account(Receipt& receipt, Omitted& omitted);

 private:
  // In the order in which they are printed. Summaries stand apart, before the history.
  enum Section { kKnowledge, kTask, kSession, kToConfirm, kNotes, kSummaries, kSectionCount };

  struct Line {
    std::string text;
    size_t tokens = 0;
    bool is_partial = false;
    bool is_too_long = false;
    bool is_masked = false;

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
    uint16_t relevance = 0;
  };

  // Candidates, the strongest claim to a place first. It sorts only as far as it is read.
  class Ranking {
   public:
    void add(Candidate& candidate) { all_.push_back(&candidate); }
    // Null past the end.
    Candidate* at(size_t rank);
    void sort_again() { sorted_ = 0; }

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
  void set_aside_summarised(std::unordered_set<ValueId>& covered);
  // Returns whether every live fact had room.
  bool fill(size_t room);
  bool has_room(Section section, const Line& line, size_t room) const;
  void take(Candidate& candidate, std::shared_ptr<const Line> line);
  Section section_of(const Candidate& candidate) const;
  // What the first line of a section brings with it.
  size_t opening_tokens(Section section) const;
  void add(Section section, Entry entry);
  std::vector<const Entry*> in_order(Section section) const;
  std::string text_of(Section section) const;
  static Told::Fact told_of(const Entry& entry);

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
