#include "engine/text/redaction/redactor.h"

#include "base/json.h"
#include "engine/text/redaction/finder.h"

namespace ctxvc::privacy {
namespace {

// A marker and its neighbours can spell a new copy, and cutting that can spell another. Past this
// many rounds the whole string goes, since a round for every byte would take quadratic time.
constexpr size_t kExactRoundsMax = 8;

std::string replacement_for(const Copy& copy, const std::string& marker) {
  if (!copy.quoted_at) return marker;
  const std::string quote = std::string((size_t{1} << *copy.quoted_at) - 1, '\\') + '"';
  return quote + marker + quote;
}

Redaction cut_out(std::string_view value, const std::vector<Copy>& copies,
                  const std::string& marker) {
  Redaction result;
  result.bytes.reserve(value.size());
  size_t kept = 0;
  for (const Copy& copy : copies) {
    result.cuts.push_back({copy.begin, copy.end - copy.begin, replacement_for(copy, marker)});
    result.bytes.append(value, kept, copy.begin - kept).append(result.cuts.back().replacement);
    kept = copy.end;
  }
  result.bytes.append(value, kept);
  return result;
}

// Converts the offsets of `copies` from the redacted bytes to the original ones. A copy that
// overlaps a replacement grows to cover that whole cut.
void map_to_original(std::vector<Copy>& copies, const std::vector<Redaction::Cut>& cuts) {
  auto cut = cuts.begin();
  size_t removed = 0;  // The bytes removed by the cuts before `cut`.
  size_t added = 0;
  const auto source_of_byte = [&](size_t at) -> Span {
    for (; cut != cuts.end() && at + removed >= cut->offset + added; ++cut) {
      if (at + removed < cut->offset + added + cut->replacement.size()) {
        return {cut->offset, cut->offset + cut->length};
      }
      removed += cut->length;
      added += cut->replacement.size();
    }
    return {at + removed - added, at + removed - added + 1};
  };
  for (Copy& copy : copies) {
    copy.begin = source_of_byte(copy.begin).begin;
    copy.end = source_of_byte(copy.end - 1).end;
  }
}

bool covers_scalar(std::string_view value, const Copy& copy) {
  if (json::check(value)) return copy.begin == 0 && copy.end == value.size();
  const Lexeme only = *Lexemes(value).next();
  return only.kind != Lexeme::Kind::kOpen && copy.begin == only.begin && copy.end == only.end();
}

std::optional<Redaction> redact_all(std::string_view value, const Finder& finder,
                                    Finder::Reach reach) {
  using enum Finder::Reach;
  const std::string& marker = finder.marker();
  std::vector<Copy> copies = finder.find(value, reach).copies;
  if (copies.empty()) return std::nullopt;
  Redaction result = cut_out(value, copies, marker);
  for (size_t round = 1; round <= kExactRoundsMax + kLayersMax; ++round) {
    auto more = finder.find(result.bytes, round < kExactRoundsMax ? kCopy : kPassage).copies;
    if (more.empty()) break;
    map_to_original(more, result.cuts);
    copies.insert(copies.end(), more.begin(), more.end());
    coalesce(copies);
    result = cut_out(value, copies, marker);
  }
  result.nothing_left = copies.size() == 1 && covers_scalar(value, copies.front());
  return result;
}

Finder finder_of(const std::vector<std::string>& texts, Bounds bounds, std::string_view marker) {
  Finder finder(bounds, marker);
  for (const std::string& text : texts) finder.add(text);
  return finder;
}

}  // namespace

Redactor::Redactor(const std::vector<std::string>& texts, Bounds bounds, std::string_view marker)
    : Redactor(finder_of(texts, bounds, marker)) {}

Redactor::Redactor(Finder finder) {
  finder.prepare();
  finder_ = std::make_shared<const Finder>(std::move(finder));
}

Redactor::~Redactor() = default;

std::optional<Redaction> Redactor::redact(std::string_view value) const {
  return redact_all(value, *finder_, Finder::Reach::kCopy);
}

std::optional<Redaction> Redactor::redact_with_fragments(std::string_view value) const {
  return redact_all(value, *finder_, Finder::Reach::kFragment);
}

bool Redactor::may_find_in(std::string_view value) const {
  return finder_->may_find_in(value, Finder::Reach::kFragment);
}

bool Redactor::finds_near_copy(std::string_view value) const {
  return finder_->find(value, Finder::Reach::kCopy).has_near_copy;
}

}  // namespace ctxvc::privacy
