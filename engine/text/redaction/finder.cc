#include "engine/text/redaction/finder.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/json.h"
#include "engine/text/folding.h"
#include "engine/text/redaction/encoded_runs.h"

namespace ctxvc::privacy {
namespace {

using enum Lexeme::Kind;

// clang-format off
constexpr std::string_view kShapeKeys[] = {
    "annotations", "args", "arguments", "cache_control", "call_id", "content", "data", "detail",
    "encrypted_content", "function", "function_call", "id", "image_url", "input", "is_error",
    "media_type", "name", "output", "parts", "refusal", "role", "signature", "source", "summary",
    "text", "thinking", "tool_call_id", "tool_calls", "tool_use_id", "type", "url"};
constexpr std::string_view kRoles[] = {
    "ai", "assistant", "developer", "function", "human", "model", "system", "tool", "user"};
constexpr std::string_view kTypes[] = {
    "ai", "base64", "document", "ephemeral", "file", "function", "function_call",
    "function_call_output", "human", "image", "image_url", "input_audio", "input_file",
    "input_image", "input_text", "message", "output_text", "reasoning", "redacted_thinking",
    "refusal", "server_tool_use", "summary_text", "system", "text", "thinking", "tool",
    "tool_call", "tool_result", "tool_use", "url"};
// clang-format on

std::string decoded(std::string_view written) {
  auto peeled = peel(written);
  return peeled ? std::move(*peeled) : std::string(written);
}

// Whether this key or string is part of a chat message's structure, which a cut would break.
bool gives_shape(const Lexeme& lexeme) {
  const auto among = [&](const auto& words) {
    return std::ranges::find(words, decoded(lexeme.text)) != std::end(words);
  };
  if (lexeme.kind == kKey) return among(kShapeKeys);
  constexpr size_t kWrittenKeyBytesMax = 24;  // Four letters, each as an escape.
  if (lexeme.key.size() > kWrittenKeyBytesMax) return false;
  const std::string key = decoded(lexeme.key);
  return (key == "role" && among(kRoles)) || (key == "type" && among(kTypes));
}

// Calls `visit(span, hash)` for each object and list when its end is reached. The hash ignores
// spacing, escapes and the differences that folding removes.
template <typename Visit>
void for_each_structure(std::string_view valid, Visit visit) {
  struct Open {
    size_t begin;
    uint64_t hash;
  };
  std::vector<Open> open;
  const auto mix = [&](uint64_t part) {
    if (open.empty()) return;
    uint64_t& hash = open.back().hash;
    hash = (hash ^ hash >> 29 ^ part) * 0x9E3779B97F4A7C15;
  };
  for (Lexemes lexemes(valid); const auto lexeme = lexemes.next();) {
    if (lexeme->kind == kOpen) open.push_back({lexeme->begin, 0});
    const std::string folded = text::fold(decoded(lexeme->text), text::Spacing::kSingle);
    mix(std::hash<std::string>()(folded) + static_cast<uint64_t>(lexeme->kind));
    if (lexeme->kind != kClose) continue;
    const auto [begin, hash] = open.back();
    open.pop_back();
    visit(Span{begin, lexeme->end()}, hash);
    mix(hash);
  }
}

std::string_view without_outer_punctuation(std::string_view text) {
  const auto is_sign = [](text::Character character) {
    return character.bytes > 0 && character.kind == text::Character::Kind::kOther;
  };
  while (is_sign(text::character_at(text, 0)))
    text.remove_prefix(text::character_at(text, 0).bytes);
  while (is_sign(text::character_before(text, text.size()))) {
    text.remove_suffix(text::character_before(text, text.size()).bytes);
  }
  return text;
}

void map_to_original(std::vector<Copy>& copies, std::string_view original, Escapes escapes) {
  OffsetMap map(original, escapes);
  for (Copy& copy : copies) {
    copy.begin = map.original(copy.begin);
    copy.end = map.original(copy.end);
  }
}

}  // namespace

void coalesce(std::vector<Copy>& copies) {
  // Of two copies with the same start, the longer sorts first, so its `quoted_at` is kept.
  std::ranges::sort(copies, [](const Copy& a, const Copy& b) {
    return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
  });
  size_t kept = 0;
  for (const Copy& copy : copies) {
    if (kept > 0 && copy.begin <= copies[kept - 1].end) {
      copies[kept - 1].end = std::max(copies[kept - 1].end, copy.end);
    } else {
      copies[kept++] = copy;
    }
  }
  copies.resize(kept);
}

Finder::Finder(Bounds bounds, std::string_view marker)
    : marker_(marker), texts_(bounds), fragments_(bounds, marker) {}

void Finder::add(std::string_view text) {
  is_empty_ = false;
  ends_in_backslash_ = ends_in_backslash_ || text::trimmed(text).ends_with('\\');
  fragments_.add(text);
  add_spellings(text);
  // The text may itself have been copied out of a URL or a page's source.
  if (const auto plain = peel(text, Escapes::kWeb)) add_spellings(*plain);
  if (!holds_json(text) || Lexemes(text).next()->kind != kOpen) return;

  uint64_t outermost = 0;
  for_each_structure(text, [&](Span, uint64_t hash) { outermost = hash; });
  structures_.insert(outermost);
  // Add the decoded form too, so that `may_hold_copy` finds the structure however it is escaped.
  if (const auto plain = peel(text)) texts_.add(*plain, Likeness::kNear);
}

void Finder::add_spellings(std::string_view text) {
  constexpr size_t kRespelledBytesMax = 256;
  texts_.add(text, Likeness::kCopy);
  if (text.size() > kRespelledBytesMax) return;
  const bool is_number = numbers_.add(text);
  const std::string plain(text::trimmed(text));
  const auto respell = [&](const char* from, const char* to, Likeness likeness) {
    if (plain.find(from) != std::string::npos)
      texts_.add(absl::StrReplaceAll(plain, {{from, to}}), likeness);
  };
  respell(" ", "+", Likeness::kCopy);  // As in a URL's query.
  if (is_number) return;
  respell("'", "''", Likeness::kCopy);  // As in SQL.
  for (const char* joint : {"-", "_", "."}) respell(" ", joint, Likeness::kNear);
  respell("-", " ", Likeness::kNear);
  if (const std::string_view bare = without_outer_punctuation(plain);
      bare.size() >= kTextBytesMin && bare.size() < plain.size()) {
    texts_.add(bare, Likeness::kNear);
  }
}

void Finder::prepare() {
  texts_.prepare();
  fragments_.prepare();
}

bool Finder::may_find_in(std::string_view value, Reach reach) const {
  const bool may_hold_fragment =
      reach == Reach::kFragment && value.find(marker_) != std::string_view::npos;
  return !is_empty_ && (may_hold_fragment || may_hold_copy(value));
}

Finder::Found Finder::find(std::string_view value, Reach reach) const {
  if (!may_find_in(value, reach)) return {};
  return json::check(value) ? in_prose(value, 0, reach) : in_json(value, 0, reach);
}

// Nearly every value holds no copy, and this finds that out without parsing it.
bool Finder::may_hold_copy(std::string_view value) const {
  // Decoding a whole value without parsing it would pair a backslash that ends a string with the
  // closing quote, and so miss a text that ends in one.
  if (ends_in_backslash_ && value.find('\\') != std::string_view::npos) return true;
  std::optional<Peeled> peeled;
  for (size_t layer = 0; layer < kLayersMax; ++layer) {
    const std::string folded = text::fold(value, text::Spacing::kNone);
    if (texts_.may_occur_in(folded) ||
        (numbers_.may_occur_in(folded) && !numbers_.find(value).empty()))
      return true;
    if (!(peeled = peel_prose(value))) return false;
    value = peeled->text;
  }
  return true;
}

// Whether a string's text is JSON that must stay valid. A sentence in quotes looks like JSON too,
// so it counts as prose when a copy takes in one of the quotes.
bool Finder::keeps_json(std::string_view text) const {
  if (!holds_json(text)) return false;
  const Lexeme first = *Lexemes(text).next();
  if (first.kind != kString) return true;
  const std::vector<Copy> copies = as_written(text).copies;
  return copies.empty() ||
         (copies.front().begin >= first.begin && copies.back().end <= first.end());
}

Finder::Found Finder::in_json(std::string_view valid, size_t layer, Reach reach) const {
  Found found{whole_structures(valid, layer)};
  for (Lexemes lexemes(valid); const auto lexeme = lexemes.next();) {
    if (lexeme->kind == kNumber) {
      const Found inner = as_written(lexeme->text);
      if (!inner.copies.empty()) found.copies.push_back({lexeme->begin, lexeme->end(), layer});
      found.has_near_copy |= inner.has_near_copy;
    } else if (lexeme->kind == kKey || lexeme->kind == kString) {
      const Found inner = in_string(lexeme->text, layer + 1, reach);
      if ((inner.copies.empty() && !inner.has_near_copy) || gives_shape(*lexeme)) continue;
      for (const auto& [begin, end, quoted_at] : inner.copies) {
        found.copies.push_back({lexeme->begin + begin, lexeme->begin + end, quoted_at});
      }
      found.has_near_copy |= inner.has_near_copy;
    }
  }
  coalesce(found.copies);
  return found;
}

Finder::Found Finder::in_string(std::string_view written, size_t layer, Reach reach) const {
  const auto peeled = peel(written);
  const std::string_view text = peeled ? *peeled : written;
  Found found = layer < kLayersMax && keeps_json(text) ? in_json(text, layer, reach)
                                                       : in_prose(text, layer, reach);
  if (peeled) map_to_original(found.copies, written, Escapes::kJson);
  return found;
}

// In prose nothing says whether `\n` is an escape or part of a path, so the text is searched both
// as written and decoded. A match that touches no escape counts only if the decoded text has it,
// because only there is Jos%C3%A9 seen to be one word.
Finder::Found Finder::in_prose(std::string_view text, size_t layer, Reach reach) const {
  Found found = as_written(text);
  if (const auto peeled = layer < kLayersMax ? peel_prose(text) : std::nullopt) {
    OffsetMap escapes(text, peeled->escapes);
    std::erase_if(found.copies, [&](const Copy& copy) {
      return !escapes.touches_escape({copy.begin, copy.end});
    });
    Found inner = in_prose(peeled->text, layer + 1, reach);
    map_to_original(inner.copies, text, peeled->escapes);
    found.copies.insert(found.copies.end(), inner.copies.begin(), inner.copies.end());
    found.has_near_copy = inner.has_near_copy;
  }
  if (reach == Reach::kFragment) {
    for (const Span span : fragments_.find(text)) found.copies.push_back({span.begin, span.end});
  }
  if (reach == Reach::kPassage && !found.copies.empty()) found.copies = {{0, text.size()}};
  coalesce(found.copies);
  return found;
}

Finder::Found Finder::as_written(std::string_view text) const {
  const auto is_in_marker = [&](Span span) {
    const size_t from = span.end - std::min(span.end, marker_.size());
    return span.end - span.begin <= marker_.size() &&
           text.substr(from, span.begin + marker_.size() - from).find(marker_) != text.npos;
  };
  Found found;
  EncodedRuns encoded(text);
  texts_.find(text, [&](Span span, Likeness likeness) {
    if (is_in_marker(span) || encoded.holds_by_chance(span)) return;
    if (likeness == Likeness::kNear) {
      found.has_near_copy = true;
    } else if (!found.copies.empty() && span.begin <= found.copies.back().end) {
      found.copies.back().end = std::max(found.copies.back().end, span.end);
    } else {
      found.copies.push_back({span.begin, span.end});
    }
  });
  for (const Span span : numbers_.find(text)) found.copies.push_back({span.begin, span.end});
  coalesce(found.copies);
  return found;
}

std::vector<Copy> Finder::whole_structures(std::string_view valid, size_t layer) const {
  std::vector<Copy> copies;
  if (structures_.empty()) return copies;
  for_each_structure(valid, [&](Span span, uint64_t hash) {
    if (structures_.contains(hash)) copies.push_back({span.begin, span.end, layer});
  });
  return copies;
}

}  // namespace ctxvc::privacy
