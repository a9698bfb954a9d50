#include "engine/text/redaction/fragments.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>

#include "base/limits.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/word_bounds.h"

namespace ctxvc::privacy {
namespace {

// A longer text holds most short phrases by chance.
constexpr size_t kFragmentedBytesMax = 4096;
constexpr size_t kAllFragmentedBytesMax = 4 * limits::kMiB;

}  // namespace

// A suffix array, with the whole texts in `starts_` and their proper suffixes in `ends_`. It is
// sorted lazily, when the first marker is met.
class Fragments::Index {
 public:
  explicit Index(std::string texts) : texts_(std::move(texts)) {}

  // Whether `piece` is a proper prefix of one of the texts.
  bool has_start(std::string_view piece) {
    std::call_once(sorted_, [&] { sort(); });
    const auto after = std::ranges::upper_bound(starts_, piece, {}, view());
    return after != starts_.end() && view()(*after).starts_with(piece);
  }

  enum class Place { kNowhere, kMiddle, kEnd };
  // Whether `piece` occurs at the end or in the middle of a text. A match at the start is ignored.
  Place place_of(std::string_view piece) {
    std::call_once(sorted_, [&] { sort(); });
    const auto found = std::ranges::lower_bound(ends_, piece, {}, view());
    if (found == ends_.end() || !view()(*found).starts_with(piece)) return Place::kNowhere;
    return view()(*found) == piece ? Place::kEnd : Place::kMiddle;
  }

 private:
  // Maps an offset to the suffix of the text that starts there.
  struct View {
    const char* texts;
    std::string_view operator()(uint32_t at) const { return texts + at; }
  };
  View view() const { return {texts_.c_str()}; }

  void sort() {
    for (uint32_t at = 1; at < texts_.size(); ++at) {
      if (texts_[at] != '\0') (texts_[at - 1] == '\0' ? starts_ : ends_).push_back(at);
    }
    for (auto* offsets : {&starts_, &ends_}) {
      std::ranges::sort(*offsets, [&](uint32_t a, uint32_t b) {
        return std::strcmp(&texts_[a], &texts_[b]) < 0;
      });
    }
  }

  std::string texts_;
  std::once_flag sorted_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> ends_;
};

void Fragments::add(std::string_view text) {
  if (text.size() > kFragmentedBytesMax || texts_.size() > kAllFragmentedBytesMax) return;
  const std::string folded = text::fold(text::trimmed(text), text::Spacing::kSingle);
  if (hashes_.insert(std::hash<std::string>()(folded)).second)
    texts_.append(1, '\0').append(folded);
}

void Fragments::prepare() { index_ = std::make_shared<Index>(texts_); }

std::vector<Span> Fragments::find(std::string_view subject) const {
  using Place = Index::Place;
  if (texts_.empty() || subject.find(marker_) == std::string_view::npos) return {};
  const text::Folded folded(subject, text::Spacing::kSingle);
  const std::string_view text = folded.text();
  const auto may_part_at = [&](size_t at) {
    return at == 0 || at == text.size() ||
           (!folded.splits_character(at) &&
            (bounds_ == Bounds::kInsideWords || !continues_word(subject, folded.source_begin(at))));
  };

  std::vector<Span> spans;
  size_t previous_end = 0;
  for (size_t at = text.find(marker_); at != std::string_view::npos;) {
    Span span{at, at + marker_.size()};
    const size_t marker_end = span.end;
    const size_t next = text.find(marker_, marker_end);

    for (size_t begin = std::max(previous_end, at - std::min(at, kFragmentedBytesMax));
         begin + kTextBytesMin <= at && span.begin == at; ++begin) {
      if (may_part_at(begin) && index_->has_start(text.substr(begin, at - begin)))
        span.begin = begin;
    }
    for (size_t end = marker_end + kTextBytesMin; end <= std::min(next, text.size()); ++end) {
      const Place place = index_->place_of(text.substr(marker_end, end - marker_end));
      if (place == Place::kNowhere) break;
      if (place == Place::kEnd && may_part_at(end)) span.end = end;
      if (end == next) span.end = next + marker_.size();
    }

    if (span.end - span.begin > marker_.size()) {
      spans.push_back({folded.source_begin(span.begin), folded.source_end(span.end)});
    }
    previous_end = marker_end;
    at = next;
  }
  return spans;
}

}  // namespace ctxvc::privacy
