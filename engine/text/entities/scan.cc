#include "engine/text/entities/scan.h"

#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace ctxvc::entities {
namespace {

constexpr size_t kHanBytes = 3;

std::optional<int64_t> chinese_digit(std::string_view character) {
  if (character == "〇") return 0;
  if (character == "两") return 2;
  const size_t at = std::string_view("零一二三四五六七八九").find(character);
  return at == std::string_view::npos ? std::nullopt : std::optional<int64_t>(at / kHanBytes);
}

std::optional<int64_t> chinese_number(std::string_view text) {
  int64_t total = 0;
  int64_t digits = 0;
  int64_t last_unit = 1'000'000;
  int64_t implied_unit = 1;  // 三百五 is 350, but 三百零五 is 305.
  for (; !text.empty(); text.remove_prefix(kHanBytes)) {
    const std::string_view it = text.substr(0, kHanBytes);
    if (it.size() < kHanBytes || digits > 999) return std::nullopt;
    if (const auto digit = chinese_digit(it)) {
      digits = digits * 10 + *digit;
      if (*digit == 0) implied_unit = 1;
      continue;
    }
    const int64_t unit = it == "十" ? 10 : it == "百" ? 100 : it == "千" ? 1000 : 10'000;
    if (it == "万" && total < unit) {
      total = (total + digits) * unit;
    } else if (unit < last_unit && unit < 10'000 && digits < 10) {
      total += std::max<int64_t>(digits, 1) * unit;
    } else {
      return std::nullopt;
    }
    digits = 0;
    last_unit = unit;
    implied_unit = unit / 10;
  }
  return total + digits * implied_unit;
}

}  // namespace

void scan(std::string_view text, const RE2& pattern, const ReadMatch& read,
          std::vector<Entity>& found) {
  std::array<re2::StringPiece, Groups().size()> pieces;
  const int count = std::min<int>(pattern.NumberOfCapturingGroups() + 1, pieces.size());
  size_t at = 0;
  for (size_t matches = 0; matches < kEntitiesMax && at < text.size(); ++matches) {
    if (!pattern.Match(text, at, text.size(), RE2::UNANCHORED, pieces.data(), count)) return;
    Groups groups;
    for (int i = 0; i < count; ++i) groups.at(i) = {pieces.at(i).data(), pieces.at(i).size()};
    const size_t begin = groups[0].data() - text.data();
    at = begin + std::max<size_t>(groups[0].size(), 1);
    if (groups[0].empty() || groups[0].size() > kEntityBytesMax || !is_utf8(groups[0])) continue;
    if (std::optional<Entity> entity = read(groups)) {
      entity->begin = begin;
      entity->end = at;
      found.push_back(std::move(*entity));
    }
  }
}

std::optional<int64_t> whole_number(std::string_view text) {
  int number = 0;
  if (absl::SimpleAtoi({text.data(), text.size()}, &number)) return number;
  return text.empty() ? std::nullopt : chinese_number(text);
}

int place_of(std::string_view word, std::string_view names) {
  const std::string start = ascii_lower(word.substr(0, 3));
  size_t at = 0;
  while (at < names.size() && names.substr(at, 3) != start) at += 3;
  return static_cast<int>(at / 3);
}

int month_number(std::string_view month) {
  return place_of(month, "janfebmaraprmayjunjulaugsepoctnovdec") + 1;
}

int64_t count_in(std::string_view count) {
  if (count.size() == 1 && count[0] > '9') return 1;
  return count[0] <= '9' ? whole_number(count).value_or(0)
                         : place_of(count, "onetwothrfoufivsixseveigninten") + 1;
}

}  // namespace ctxvc::entities
