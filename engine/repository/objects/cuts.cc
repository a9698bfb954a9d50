#include "engine/repository/objects/cuts.h"

#include <algorithm>

#include "base/json.h"

namespace ctxvc {
namespace {

using Cut = privacy::Redaction::Cut;

size_t end_of(const Cut& cut) { return cut.offset + cut.length; }

// Translates offsets between the original value and the value after some cuts. Calls must come in
// ascending order of offset. A range that overlaps a cut is widened to include all of it.
class Shift {
 public:
  explicit Shift(const Cuts& made) : next_(made.begin()), end_(made.end()) {}

  std::pair<size_t, size_t> forward(const Cut& range) {
    while (next_ != end_ && end_of(*next_) <= range.offset) pass();
    const size_t first = next_ != end_ ? std::min(range.offset, next_->offset) : range.offset;
    const size_t begin = first + added_ - removed_;
    while (next_ != end_ && end_of(*next_) <= end_of(range)) pass();
    const bool is_inside = next_ != end_ && next_->offset < end_of(range);
    return {begin, is_inside ? left_end() : end_of(range) + added_ - removed_};
  }

  // The range of the original value that the byte at `at` came from.
  std::pair<size_t, size_t> back(size_t at) {
    while (next_ != end_ && left_end() <= at) pass();
    const size_t source = at + removed_ - added_;
    if (next_ != end_ && source >= next_->offset) return {next_->offset, end_of(*next_)};
    return {source, source + 1};
  }

 private:
  size_t left_end() const { return next_->offset + added_ - removed_ + next_->replacement.size(); }
  void pass() {
    removed_ += next_->length;
    added_ += next_->replacement.size();
    ++next_;
  }

  Cuts::const_iterator next_;
  Cuts::const_iterator end_;
  size_t removed_ = 0;  // Bytes removed, and bytes added, by the cuts before `next_`.
  size_t added_ = 0;
};

bool keeps_form(std::string_view before, std::string_view after) {
  if (json::check(before)) return is_utf8(after);
  return !json::check(after) && before.starts_with('{') == after.starts_with('{');
}

}  // namespace

Cuts joined(Cuts some, const Cuts& more) {
  some.insert(some.end(), more.begin(), more.end());
  std::ranges::sort(some, {}, &Cut::offset);
  Cuts all;
  for (Cut& cut : some) {
    if (all.empty() || end_of(all.back()) <= cut.offset) {
      all.push_back(std::move(cut));
      continue;
    }
    Cut& last = all.back();
    last.length = std::max(end_of(last), end_of(cut)) - last.offset;
    // Keep the shorter replacement. A JSON number's replacement has quotes, which would be wrong
    // inside a string.
    if (cut.replacement.size() < last.replacement.size()) last.replacement = cut.replacement;
  }
  return all;
}

bool covers(const Cuts& made, const Cuts& wanted) {
  auto next = made.begin();
  for (const Cut& cut : wanted) {
    for (size_t at = cut.offset; at < end_of(cut); at = end_of(*next)) {
      while (next != made.end() && end_of(*next) <= at) ++next;
      if (next == made.end() || next->offset > at) return false;
    }
  }
  return true;
}

Cuts to_original(Cuts found, const Cuts& made) {
  Shift shift(made);
  for (Cut& cut : found) {
    const size_t begin = shift.back(cut.offset).first;
    cut.length = shift.back(end_of(cut) - 1).second - begin;
    cut.offset = begin;
  }
  return joined(std::move(found), {});
}

std::vector<std::string_view> pieces_at(std::string_view bytes, const Cuts& made,
                                        const Cuts& wanted) {
  Shift shift(made);
  std::vector<std::string_view> pieces;
  for (const Cut& cut : wanted) {
    const auto [begin, end] = shift.forward(cut);
    if (end <= bytes.size()) pieces.push_back(bytes.substr(begin, end - begin));
  }
  return pieces;
}

Value tombstone_of(const Value& value) {
  return {.status = Value::Status::kErased, .original = value.digest()};
}

Value cut_further(const Value& value, const Cuts& made, const Cuts& more) {
  if (more.empty()) return tombstone_of(value);
  Value rest{.status = Value::Status::kRedacted, .original = value.digest()};
  Shift shift(made);
  size_t kept = 0;
  for (const Cut& cut : joined(made, more)) {
    const auto [begin, end] = shift.forward(cut);
    if (end > value.bytes.size()) return tombstone_of(value);
    rest.bytes.append(value.bytes, kept, begin - kept).append(cut.replacement);
    kept = end;
  }
  rest.bytes.append(value.bytes, kept);
  return keeps_form(value.bytes, rest.bytes) ? rest : tombstone_of(value);
}

void encode(Encoder& out, const Cuts& cuts) {
  out.number(cuts.size());
  for (const Cut& cut : cuts) out.number(cut.offset).number(cut.length).text(cut.replacement);
}

Cuts decode_cuts(Decoder& in) {
  Cuts cuts;
  for (size_t left = in.count(); left > 0; --left) {
    cuts.push_back({in.number(), in.number(), std::string(in.text())});
  }
  return cuts;
}

}  // namespace ctxvc
