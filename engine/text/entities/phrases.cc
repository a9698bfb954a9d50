#include "engine/text/entities/phrases.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <span>

#include "base/text.h"

namespace ctxvc::entities {

bool is_inside_word(std::string_view text, size_t offset) {
  return offset > 0 && offset < text.size() && absl::ascii_isalnum(text[offset - 1]) &&
         absl::ascii_isalnum(text[offset]);
}

Phrases::Phrases(std::vector<std::pair<std::string, std::string>> pairs) {
  for (auto& [text, meaning] : pairs) text = ascii_lower(text);
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
  for (auto& [text, meaning] : pairs) {
    if (text.empty() || text.size() > kEntityBytesMax) continue;
    memory_bytes_ += sizeof(Entry) + text.size() + sizeof(std::string) + meaning.size();
    if (entries_.empty() || entries_.back().text != text) entries_.push_back({std::move(text)});
    entries_.back().meanings.push_back(std::move(meaning));
  }
}

Phrases Phrases::of(const std::vector<std::string>& words) {
  std::vector<std::pair<std::string, std::string>> pairs;
  pairs.reserve(words.size());
  for (const std::string& word : words) pairs.emplace_back(word, "");
  return Phrases(std::move(pairs));
}

// The sorted list serves as a trie: each byte narrows it.
const Phrases::Entry* Phrases::longest_at(std::string_view text, size_t begin) const {
  const Entry* longest = nullptr;
  std::span<const Entry> left = entries_;
  for (size_t depth = 0; !left.empty() && begin + depth < text.size(); ++depth) {
    const auto byte_of = [&](const Entry& entry) {
      return static_cast<uint8_t>(entry.text[depth]);
    };
    const auto byte = static_cast<uint8_t>(absl::ascii_tolower(text[begin + depth]));
    left = {std::ranges::lower_bound(left, byte, {}, byte_of),
            std::ranges::upper_bound(left, byte, {}, byte_of)};
    if (left.empty() || left[0].text.size() > depth + 1) continue;
    if (!is_inside_word(text, begin + depth + 1)) longest = left.data();
    left = left.subspan(1);
  }
  return longest;
}

std::vector<Phrases::Match> Phrases::find(std::string_view text, size_t count_max) const {
  std::vector<Match> matches;
  for (size_t at = 0; at < text.size() && matches.size() < count_max;) {
    const Entry* entry = is_inside_word(text, at) ? nullptr : longest_at(text, at);
    if (entry != nullptr) matches.push_back({at, at + entry->text.size(), entry});
    at += entry != nullptr ? entry->text.size() : 1;
  }
  return matches;
}

}  // namespace ctxvc::entities
