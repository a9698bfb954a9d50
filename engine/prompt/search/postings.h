#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "engine/text/words/analyser.h"

namespace ctxvc::search {

// An inverted index of some passages, which it numbers from 0: for each term, the passages that
// hold it and how often. Immutable.
class Postings {
 public:
  Postings() = default;
  // Takes each passage's terms, in any order and with their repeats.
  explicit Postings(std::span<const std::vector<Term>> passages);
  // One index of all the parts' passages, in their order. Those that `is_emptied` picks keep their
  // numbers, and lose their terms.
  static Postings joined(std::span<const Postings> parts, const std::vector<bool>& is_emptied = {});

  void encode(Encoder& out) const;
  static Postings decode(Decoder& in);

  uint32_t passage_count() const { return passage_count_; }
  // The term's encoded list, which takes a little over a byte for each passage. Empty if it has
  // none.
  std::string_view list_of(Term term) const;

  // Calls `visit(passage, count)` for each passage of one of this object's lists, in order.
  template <typename Visit>
  void for_each_in(std::string_view list, Visit visit) const {
    uint64_t passage = 0;
    for (Decoder in(list); !in.done(); ++passage) {
      const uint64_t step = in.number();
      passage += step >> 1;
      if (passage >= passage_count_) Decoder::malformed();
      visit(static_cast<uint32_t>(passage),
            (step & 1) != 0 ? static_cast<uint32_t>(in.number()) : 1);
    }
  }

  size_t memory_bytes() const;

 private:
  class Writer;
  std::string_view list_at(size_t index) const;

  uint32_t passage_count_ = 0;
  std::vector<Term> terms_;     // Sorted.
  std::vector<uint32_t> ends_;  // Of each term's list in `lists_`.
  std::string lists_;
};

}  // namespace ctxvc::search
