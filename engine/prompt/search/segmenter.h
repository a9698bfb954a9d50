#pragma once

#include <functional>

#include "engine/prompt/search/segment.h"

namespace ctxvc::search {

// Gives the segments that cover a context's serials, from the newest back. It reads those that are
// stored, and makes the others from the commits. It needs no lock.
class Segmenter {
 public:
  // Covers the serials after `after`. Both references must outlive it.
  Segmenter(Context& context, Analyser& analyser, Serial after = Serial::kNone);

  // Has it make anew the stored segments that are small beside what follows them. Storing its
  // segments then keeps their number logarithmic.
  void merge_small_ones() { merges_ = true; }

  // Empty once the serials are covered.
  std::optional<Segment> next();

  // The last serial that it covers.
  Serial last() const { return last_; }
  // The stored segments that `next` has passed over so far, and has made needless.
  std::vector<derived::SegmentSpan> take_needless();

 private:
  Serial start_of_new_segment() const;

  Context& context_;
  Analyser& analyser_;
  const Serial after_;
  Serial head_;  // Of `main` at `end_`.
  const Serial last_;
  Serial end_;  // Of the next segment.
  bool merges_ = false;
  std::vector<std::pair<derived::SegmentSpan, std::string>> stored_;  // By their ends.
  std::vector<derived::SegmentSpan> needless_;
};

// The text of a message's or a fact's value.
std::string searchable_text(std::string_view key, const Value& value);

}  // namespace ctxvc::search
