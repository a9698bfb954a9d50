#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/text/redaction/span.h"

namespace ctxvc::text {
class Folded;
}

namespace ctxvc::privacy {

// From this length on, a text is unlikely to occur by chance, with its accents or without.
inline constexpr size_t kDistinctiveCharactersMin = 8;

// How closely a part of the searched text (the "subject") matches a sought text.
enum class Likeness : uint8_t {
  kNear,  // Such as the text inside a longer word, or a short one with other accents.
  kCopy,
};

using VisitMatch = std::function<void(Span, Likeness)>;

// Finds many texts at once, as a person would read them: folded, and in any spacing. It knows
// nothing of escapes. A text is kept as its first bytes, its length and a hash, so memory doesn't
// grow with its length, and time is linear in the subject. Const methods are thread-safe.
class Matcher {
 public:
  explicit Matcher(Bounds bounds) : bounds_(bounds) {}

  // Adds a text to look for. With kNear, its matches are reported as near matches, never as copies.
  void add(std::string_view text, Likeness likeness);
  // Call this after the last `add`, and before any search.
  void prepare();

  // A quick filter. If it returns false, `find` would visit nothing, whatever text surrounded
  // the subject, which is folded with no spaces.
  bool may_occur_in(std::string_view folded) const;
  // Visits matches in the order of their starts. They may overlap.
  void find(std::string_view subject, const VisitMatch& visit) const;

 private:
  static constexpr size_t kHeadBytes = 8;

  // A text, folded and without its spaces.
  struct Pattern {
    uint64_t head = 0;  // Its first bytes.
    uint32_t length = 0;
    uint64_t hash = 0;
    // Bit i is set if byte i starts a word that a space separates from the one before.
    uint64_t word_starts = 0;
    uint64_t accents = 0;
    bool is_short = false;
    bool has_digit = false;
    Likeness likeness = Likeness::kCopy;

    auto operator<=>(const Pattern&) const = default;
  };

  void remove_repeats();
  size_t filter_slot(uint64_t head) const;
  template <typename Visit>
  void scan(std::string_view folded, Visit visit) const;
  template <typename Hashes, typename Visit>
  bool visit_at(std::string_view folded, size_t at, uint64_t window, Hashes& hashes,
                Visit& visit) const;
  void judge(const Pattern& pattern, const text::Folded& subject, size_t at,
             const VisitMatch& visit) const;

  Bounds bounds_;
  std::vector<Pattern> patterns_;     // Sorted by `prepare`.
  size_t distinct_ = 0;               // The number of patterns after the last `remove_repeats`.
  std::vector<uint64_t> head_masks_;  // For each length of head, a mask that keeps that many bytes.
  // A bitmap indexed by the hash of each pattern's head. It rules out most positions in a subject
  // without a search.
  std::vector<bool> filter_;
  // The same for each run of a few bytes within a head. Every head has such a run at `stride_`
  // places in a row, so only one position in that many needs a look.
  std::vector<bool> run_filter_;
  uint64_t run_mask_ = 0;
  size_t stride_ = 1;
};

}  // namespace ctxvc::privacy
