#include "engine/text/redaction/matcher.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>

#include "engine/text/folding.h"
#include "engine/text/redaction/word_bounds.h"

namespace ctxvc::privacy {
namespace {

using text::Folded;
using text::Spacing;

// A longer text can't match by chance, so its word boundaries are not compared.
constexpr size_t kSpacingCheckedBytesMax = 64;

// A polynomial hash, modulo the prime 2^61 - 1.
constexpr uint64_t kModulus = (uint64_t{1} << 61) - 1;
constexpr uint64_t kBase = 0x1B87'3593'A2C4'F1D7;

uint64_t multiply_add(uint64_t a, uint64_t b, uint64_t addend) {
  const __uint128_t wide = static_cast<__uint128_t>(a) * b + addend;
  const uint64_t sum = static_cast<uint64_t>(wide & kModulus) + static_cast<uint64_t>(wide >> 61);
  return sum >= kModulus ? sum - kModulus : sum;
}

uint64_t extend_hash(uint64_t hash, std::string_view bytes) {
  for (const char byte : bytes) hash = multiply_add(hash, kBase, static_cast<uint8_t>(byte));
  return hash;
}

// Gives the hash of any part of a text without reading all of that part.
class PartHashes {
 public:
  explicit PartHashes(std::string_view text) : text_(text) {}

  uint64_t of(size_t at, size_t length) {
    if (length <= 2 * kStride) return extend_hash(0, text_.substr(at, length));
    uint64_t shifted = of_start(at);
    for (uint64_t power = kBase, left = length; left > 0; left /= 2) {
      if (left % 2 == 1) shifted = multiply_add(shifted, power, 0);
      power = multiply_add(power, power, 0);
    }
    return (of_start(at + length) + kModulus - shifted) % kModulus;
  }

 private:
  static constexpr size_t kStride = 16;

  uint64_t of_start(size_t length) {
    while (starts_.size() <= length / kStride) {
      starts_.push_back(
          extend_hash(starts_.back(), text_.substr((starts_.size() - 1) * kStride, kStride)));
    }
    return extend_hash(starts_[length / kStride],
                       text_.substr(length - length % kStride, length % kStride));
  }

  std::string_view text_;
  std::vector<uint64_t> starts_ = {0};  // The hashes of the first 0, 16, 32, ... bytes.
};

uint64_t head_of(std::string_view bytes) {
  uint64_t head = 0;
  std::memcpy(&head, bytes.data(), std::min(bytes.size(), sizeof(head)));
  return head;
}

// The elements whose `member` equals `value`. `sorted` must be sorted by that member.
template <typename Element, typename Value>
std::span<const Element> those_with(Value value, Value Element::*member,
                                    std::type_identity_t<std::span<const Element>> sorted) {
  return {std::ranges::lower_bound(sorted, value, {}, member),
          std::ranges::upper_bound(sorted, value, {}, member)};
}

bool is_hangul(text::Character character) {
  return character.code >= U'가' && character.code <= U'힣';
}

// Bit i is set if byte `at + i` starts a word after another word, or a number after a number.
uint64_t word_starts_in(const Folded& folded, size_t at, size_t length) {
  uint64_t starts = 0;
  for (size_t i = 1; i < length; ++i) {
    const size_t begin = folded.source_begin(at + i);
    if (folded.splits_character(at + i) ||
        text::character_before(folded.source(), begin).kind != text::Character::Kind::kSpace) {
      continue;
    }
    const auto before = text::character_at(folded.source(), folded.source_begin(at + i - 1));
    if ((before.is_letter_or_digit() || is_hangul(before)) &&
        before.kind == text::character_at(folded.source(), begin).kind)
      starts |= uint64_t{1} << i;
  }
  return starts;
}

}  // namespace

void Matcher::add(std::string_view text, Likeness likeness) {
  const std::string folded = text::fold(text, Spacing::kNone);
  if (folded.empty()) return;
  Pattern& pattern = patterns_.emplace_back(Pattern{.head = head_of(folded),
                                                    .length = static_cast<uint32_t>(folded.size()),
                                                    .hash = extend_hash(0, folded),
                                                    .likeness = likeness});
  if (folded.size() <= kSpacingCheckedBytesMax) {
    pattern.word_starts = word_starts_in(Folded(text, Spacing::kNone), 0, folded.size());
    pattern.accents = text::accent_signature(text);
    pattern.is_short = text::visible_length(text::trimmed(text)) < kDistinctiveCharactersMin;
    pattern.has_digit = std::ranges::any_of(folded, absl::ascii_isdigit);
  }
  const uint64_t mask = head_of(std::string(std::min(folded.size(), kHeadBytes), '\xFF'));
  const auto place = std::ranges::lower_bound(head_masks_, mask);
  if (place == head_masks_.end() || *place != mask) head_masks_.insert(place, mask);
  // The versions of a fact mostly repeat each other's strings.
  if (patterns_.size() > 2 * distinct_ + 1024) remove_repeats();
}

void Matcher::remove_repeats() {
  std::ranges::sort(patterns_);
  patterns_.erase(std::unique(patterns_.begin(), patterns_.end()), patterns_.end());
  distinct_ = patterns_.size();
}

void Matcher::prepare() {
  constexpr size_t kFilterBitsPerPattern = 64;
  remove_repeats();
  filter_.assign(std::bit_ceil(kFilterBitsPerPattern * (patterns_.size() + 256)), false);
  for (const Pattern& pattern : patterns_) filter_[filter_slot(pattern.head)] = true;

  constexpr size_t kRunBytesMax = 4;
  size_t shortest = kHeadBytes;
  for (const Pattern& pattern : patterns_) shortest = std::min<size_t>(shortest, pattern.length);
  const size_t run_bytes = std::min(shortest, kRunBytesMax);
  run_mask_ = head_of(std::string(run_bytes, '\xFF'));
  stride_ = shortest - run_bytes + 1;
  run_filter_.assign(filter_.size(), false);
  for (const Pattern& pattern : patterns_) {
    const std::string_view head(reinterpret_cast<const char*>(&pattern.head), kHeadBytes);
    for (size_t at = 0; at < stride_; ++at)
      run_filter_[filter_slot(head_of(head.substr(at)) & run_mask_)] = true;
  }
}

size_t Matcher::filter_slot(uint64_t head) const {
  return head * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(filter_.size()));
}

// Calls `visit(pattern, place)` wherever the folded subject has a pattern, until it returns false.
template <typename Visit>
void Matcher::scan(std::string_view folded, Visit visit) const {
  const auto window_at = [&](size_t at) {
    return at + kHeadBytes <= folded.size() ? head_of({&folded[at], kHeadBytes})
                                            : head_of(folded.substr(at));
  };
  std::optional<PartHashes> hashes;
  for (size_t sample = 0; sample < folded.size(); sample += stride_) {
    if (!run_filter_[filter_slot(window_at(sample) & run_mask_)]) continue;
    for (size_t at = sample - std::min(sample, stride_ - 1); at <= sample; ++at) {
      if (!visit_at(folded, at, window_at(at), hashes, visit)) return;
    }
  }
}

template <typename Hashes, typename Visit>
bool Matcher::visit_at(std::string_view folded, size_t at, uint64_t window, Hashes& hashes,
                       Visit& visit) const {
  for (const uint64_t mask : head_masks_) {
    if (!filter_[filter_slot(window & mask)]) continue;
    if (!hashes) hashes.emplace(folded);
    std::span<const Pattern> rest = those_with(window & mask, &Pattern::head, patterns_);
    // Many patterns may share a head. Hash the subject once for each distinct length among them.
    while (!rest.empty() && rest.front().length <= folded.size() - at) {
      const uint32_t length = rest.front().length;
      const auto alike = those_with(length, &Pattern::length, rest);
      for (const Pattern& pattern : those_with(hashes->of(at, length), &Pattern::hash, alike)) {
        if (!visit(pattern, at)) return false;
      }
      rest = rest.subspan(alike.size());
    }
  }
  return true;
}

bool Matcher::may_occur_in(std::string_view folded) const {
  bool occurs = false;
  if (patterns_.empty()) return occurs;
  scan(folded, [&](const Pattern&, size_t) { return !(occurs = true); });
  return occurs;
}

void Matcher::find(std::string_view subject, const VisitMatch& visit) const {
  if (patterns_.empty()) return;
  // Built lazily: it is five times the subject's size, and seldom needed.
  std::optional<Folded> mapped;
  scan(text::fold(subject, Spacing::kNone), [&](const Pattern& pattern, size_t at) {
    if (!mapped) mapped.emplace(subject, Spacing::kNone);
    judge(pattern, *mapped, at, visit);
    return true;
  });
}

void Matcher::judge(const Pattern& pattern, const Folded& subject, size_t at,
                    const VisitMatch& visit) const {
  const size_t end = at + pattern.length;
  if (subject.splits_character(at) || subject.splits_character(end)) return;
  const std::string_view source = subject.source();
  const Span span{subject.source_begin(at), subject.source_end(end)};
  // A combining mark after the match makes its last letter a different letter.
  if (text::character_at(source, span.end).kind == text::Character::Kind::kMark) return;

  bool has_other_words = false;
  if (pattern.length <= kSpacingCheckedBytesMax) {
    // Compare word boundaries: "to get her" is not "together", and "Anna" is not "Ann A". The rule
    // is looser for a text with digits, because ids are grouped in many ways.
    const uint64_t starts = word_starts_in(subject, at, pattern.length);
    const bool splits_word = (starts & ~pattern.word_starts) != 0;
    const bool joins_words = (~starts & pattern.word_starts) != 0;
    // Korean has spaces between words, so a match across one must end where its word does.
    const bool is_korean = is_hangul(text::character_at(source, span.begin));
    has_other_words = is_korean ? splits_word && is_hangul(text::character_at(source, span.end))
                                : (splits_word && (pattern.is_short || !pattern.has_digit)) ||
                                      (joins_words && pattern.is_short && !pattern.has_digit);
  }
  const bool is_copy =
      !has_other_words && (bounds_ == Bounds::kInsideWords || is_whole(source, span)) &&
      (!pattern.is_short ||
       text::accent_signature(source.substr(span.begin, span.end - span.begin)) == pattern.accents);
  visit(span, is_copy ? pattern.likeness : Likeness::kNear);
}

}  // namespace ctxvc::privacy
