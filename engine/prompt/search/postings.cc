#include "engine/prompt/search/postings.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ctxvc::search {
namespace {

// A term in the high half, and in the low half a number that goes with it.
using TermPair = uint64_t;
TermPair pair_of(Term term, uint64_t number) { return uint64_t{raw(term)} << 32 | number; }
Term term_in(TermPair pair) { return Term{static_cast<uint32_t>(pair >> 32)}; }
uint32_t number_in(TermPair pair) { return static_cast<uint32_t>(pair); }

// The pairs must be in the order of their numbers already. Sorting is most of the work of making an
// index, and a radix sort takes a fifth of the time of `std::sort`.
void sort_by_term(std::vector<TermPair>& pairs) {
  constexpr int kDigitBits = 10;
  if (pairs.size() < 256) return std::sort(pairs.begin(), pairs.end());
  std::vector<TermPair> sorted(pairs.size());
  for (int shift = 32; shift < 32 + kTermBits; shift += kDigitBits) {
    const auto digit = [&](TermPair pair) { return pair >> shift & ((1U << kDigitBits) - 1); };
    std::vector<uint32_t> places(1U << kDigitBits);
    for (const TermPair pair : pairs) ++places[digit(pair)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const TermPair pair : pairs) sorted[places[digit(pair)]++] = pair;
    pairs.swap(sorted);
  }
}

}  // namespace

// Takes postings in the order of their terms, and then of their passages.
class Postings::Writer {
 public:
  explicit Writer(Postings& out) : out_(out) {}

  void add(Term term, uint32_t passage, uint32_t count) {
    if (out_.terms_.empty() || out_.terms_.back() != term) {
      out_.terms_.push_back(term);
      out_.ends_.emplace_back();
      next_passage_ = 0;
    }
    lists_.number(uint64_t{passage - next_passage_} << 1 | (count > 1 ? 1 : 0));
    if (count > 1) lists_.number(count);
    out_.ends_.back() = lists_.size();
    next_passage_ = passage + 1;
  }

  void finish() {
    out_.lists_ = lists_.take();
    out_.lists_.shrink_to_fit();
    out_.terms_.shrink_to_fit();
    out_.ends_.shrink_to_fit();
  }

 private:
  Postings& out_;
  Encoder lists_;
  uint32_t next_passage_ = 0;
};

Postings::Postings(std::span<const std::vector<Term>> passages) : passage_count_(passages.size()) {
  std::vector<TermPair> pairs;
  for (size_t passage = 0; passage < passages.size(); ++passage) {
    for (const Term term : passages[passage]) pairs.push_back(pair_of(term, passage));
  }
  sort_by_term(pairs);
  Writer writer(*this);
  for (size_t first = 0, end = 0; first < pairs.size(); first = end) {
    while (end < pairs.size() && pairs[end] == pairs[first]) ++end;
    writer.add(term_in(pairs[first]), number_in(pairs[first]), end - first);
  }
  writer.finish();
}

Postings Postings::joined(std::span<const Postings> parts, const std::vector<bool>& is_emptied) {
  struct List {
    const Postings* part;
    std::string_view bytes;
    uint32_t first_passage;
  };
  Postings whole;
  std::vector<List> lists;
  std::vector<TermPair> pairs;
  for (const Postings& part : parts) {
    for (size_t i = 0; i < part.terms_.size(); ++i) {
      pairs.push_back(pair_of(part.terms_[i], lists.size()));
      lists.push_back({&part, part.list_at(i), whole.passage_count_});
    }
    whole.passage_count_ += part.passage_count_;
  }
  sort_by_term(pairs);
  Writer writer(whole);
  for (const TermPair pair : pairs) {
    const List& list = lists[number_in(pair)];
    list.part->for_each_in(list.bytes, [&](uint32_t passage, uint32_t count) {
      passage += list.first_passage;
      if (is_emptied.empty() || !is_emptied[passage]) writer.add(term_in(pair), passage, count);
    });
  }
  writer.finish();
  return whole;
}

// Like things stand together, which helps the store's compression.
void Postings::encode(Encoder& out) const {
  out.number(passage_count_).number(terms_.size());
  uint32_t last = 0;
  for (const Term term : terms_) out.number(raw(term) - std::exchange(last, raw(term)));
  for (size_t i = 0; i < terms_.size(); ++i) out.number(list_at(i).size());
  out.bytes(lists_);
}

Postings Postings::decode(Decoder& in) {
  Postings postings;
  postings.passage_count_ = in.number();
  postings.terms_.resize(in.count());
  postings.ends_.resize(postings.terms_.size());
  uint32_t last = 0;
  for (Term& term : postings.terms_) term = Term{last += in.number()};
  uint64_t size = 0;
  for (uint32_t& end : postings.ends_) end = size += in.count();
  postings.lists_ = in.bytes(size);
  return postings;
}

std::string_view Postings::list_at(size_t index) const {
  const uint32_t begin = index == 0 ? 0 : ends_[index - 1];
  return {&lists_[begin], ends_[index] - begin};
}

std::string_view Postings::list_of(Term term) const {
  const auto found = std::ranges::lower_bound(terms_, term);
  return found != terms_.end() && *found == term ? list_at(found - terms_.begin()) : "";
}

size_t Postings::memory_bytes() const {
  return sizeof(Postings) + terms_.size() * (sizeof(Term) + sizeof(uint32_t)) + lists_.size();
}

}  // namespace ctxvc::search
