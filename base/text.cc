#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

namespace ctxvc {
namespace {

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

// Edits needed to turn `a` into `b`. A swap of neighbours counts as one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const size_t substitute = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({substitute, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  if (!std::all_of(text.begin() + 1, text.begin() + length, is_continuation)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool surrogate = lead == 0xED && second > 0x9F;
  const bool too_high = lead == 0xF4 && second > 0x8F;
  return overlong || surrogate || too_high ? 0 : length;
}

bool is_utf8(std::string_view text) {
  while (const size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

void append_utf8(std::string& out, char32_t code_point) {
  if (code_point < 0x80) {
    out += static_cast<char>(code_point);
    return;
  }
  const int tail = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80 >> tail) | (code_point >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | ((code_point >> (6 * i)) & 0x3F));
  }
}

std::string ends_of(std::string_view text, size_t end_bytes) {
  if (text.size() <= 2 * end_bytes) return std::string(text);
  return std::string(utf8_prefix(text, end_bytes)) + '\n' +
         std::string(text.substr(utf8_prefix(text, text.size() - end_bytes).size()));
}

std::string_view utf8_prefix(std::string_view text, size_t bytes_max) {
  if (text.size() <= bytes_max) return text;
  while (bytes_max > 0 && is_continuation(text[bytes_max])) --bytes_max;
  return text.substr(0, bytes_max);
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.starts_with(kBom) ? text.substr(kBom.size()) : text;
}

std::string ascii_lower(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

std::string to_hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0 || !std::all_of(hex.begin(), hex.end(), absl::ascii_isxdigit)) {
    return std::nullopt;
  }
  return absl::HexStringToBytes({hex.data(), hex.size()});
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kShownBytesMax = 120;
  const std::string_view shown = utf8_prefix(text, kShownBytesMax);
  std::string out = "'";
  for (std::string_view rest = shown; !rest.empty();) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    const size_t length = byte < 0x20 || byte == 0x7F ? 0 : utf8_length(rest);
    out += length == 0 ? fmt::format("\\x{:02x}", byte) : std::string(rest.substr(0, length));
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return out + (shown.size() < text.size() ? "...'" : "'");
}

std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  constexpr size_t kWordBytesMax = 64;
  if (word.size() > kWordBytesMax) return std::nullopt;
  const std::string lower = ascii_lower(word);
  std::optional<std::string_view> best;
  size_t best_distance = word.size() <= 4 ? 2 : 3;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > kWordBytesMax) continue;
    const size_t distance = edit_distance(lower, ascii_lower(candidate));
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string_view> candidates) {
  if (const auto match = closest(word, candidates)) {
    return fmt::format("did you mean {}?", in_quotes(*match));
  }
  std::string list;
  for (const std::string_view candidate : candidates) {
    list.append(list.empty() ? "use one of: " : ", ").append(candidate);
  }
  return list;
}

std::string whole_characters(std::string text) {
  for (size_t at = 0; (at = text.find('\xED', at)) != std::string::npos; ++at) {
    if (utf8_length(std::string_view(text).substr(at)) == 0)
      text.replace(at, 3, kReplacementCharacter);
  }
  return text;
}

std::string_view trim_end(std::string_view text) {
  constexpr auto kSpaces = std::to_array<std::string_view>(
      {" ",      "\n",     "\t",     "\r",     "\v",     "\f",     "\x1C",   "\x1D",
       "\x1E",   "\x1F",   "\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002",
       "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A",
       "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"});
  while (true) {
    const auto* space = std::ranges::find_if(kSpaces, [&](auto it) { return text.ends_with(it); });
    if (space == kSpaces.end()) return text;
    text.remove_suffix(space->size());
  }
}

std::string respelled(std::string_view message,
                      const std::function<std::string(std::string_view name)>& spell) {
  std::string out;
  for (size_t open = 0, close = 0; (open = message.find('`')) != message.npos &&
                                   (close = message.find('`', open + 1)) != message.npos;) {
    const std::string word = spell(message.substr(open + 1, close - open - 1));
    out.append(message.substr(0, word.empty() ? close + 1 : open)).append(word);
    message.remove_prefix(close + 1);
  }
  return out.append(message);
}

std::string as_flag(std::string_view name) {
  std::string flag = "--" + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

}  // namespace ctxvc
