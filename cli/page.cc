#include "cli/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace ctxvc::cli {
namespace {

// The parameters of each style's escape sequence.
constexpr std::array kStyleCodes = {0, 1, 2, 31, 32, 33, 34, 35, 36};

char32_t decode(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return lead;
  char32_t code = lead & (0x7F >> character.size());
  for (const char byte : character.substr(1)) code = (code << 6) | (byte & 0x3F);
  return code;
}

bool is_control(char32_t code) {
  const bool direction = code == 0x061C || code == 0x200E || code == 0x200F ||
                         (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool separator = code == 0x2028 || code == 0x2029;
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || direction || separator;
}

std::string json_escape(char32_t code) { return fmt::format("\\u{:04x}", uint32_t{code}); }

std::string short_escape(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\t') return "\\t";
  return code <= 0xFF ? fmt::format("\\x{:02x}", uint32_t{code}) : json_escape(code);
}

std::string escape_controls(std::string_view text, std::string (*escape)(char32_t)) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    if (text[0] >= ' ' && text[0] <= '~') {
      out += text[0];
      text.remove_prefix(1);
      continue;
    }
    const size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    const char32_t code = decode(character);
    out += length == 0 || is_control(code) ? escape(code) : character;
    text.remove_prefix(character.size());
  }
  return out;
}

size_t width_of(const Span& span) {
  return std::ranges::count_if(printable(span.text), [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) { return escape_controls(text, short_escape); }

std::string printable_json(std::string_view json) { return escape_controls(json, json_escape); }

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') {
      if (lines.back().ends_with('\r')) lines.back().pop_back();
      if (i + 1 < text.size()) lines.emplace_back();
    } else if (text[i] == '\t') {
      lines.back() += "    ";
    } else {
      lines.back() += text[i];
    }
  }
  return lines;
}

void Page::line(const Line& spans) {
  for (const Span& span : spans) {
    if (!coloured_ || span.style == Style::kPlain || span.text.empty()) {
      text_ += printable(span.text);
    } else {
      text_ += fmt::format("\x1b[{}m{}\x1b[m", kStyleCodes.at(static_cast<size_t>(span.style)),
                           printable(span.text));
    }
  }
  text_ += '\n';
}

void Page::block(const Span& margin, std::string_view text, Style style) {
  for (std::string& each : lines_of(text)) line({margin, {std::move(each), style}});
}

void Page::table(const std::vector<Line>& rows, const std::string& margin) {
  // One long cell should push its own row aside, not every row.
  constexpr size_t kColumnWidthMax = 40;
  std::vector<size_t> widths;
  for (const Line& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(width_of(row[i]), kColumnWidthMax));
    }
  }
  for (const Line& row : rows) {
    Line padded;
    std::string gap = margin;
    for (size_t i = 0; i < row.size(); ++i) {
      if (!row[i].text.empty()) padded.insert(padded.end(), {std::exchange(gap, {}), row[i]});
      gap.append(widths[i] - std::min(widths[i], width_of(row[i])) + 2, ' ');
    }
    line(padded);
  }
}

void Page::columns(const std::array<std::string, 2>& headings, std::string_view left,
                   std::string_view right) {
  const auto wrapped = [](std::string_view text) {
    constexpr size_t kLineBytesMax = 48;
    std::vector<std::string> lines;
    for (const std::string& line : lines_of(text)) {
      std::string_view rest = line;
      while (rest.size() > kLineBytesMax) {
        const size_t space = rest.rfind(' ', kLineBytesMax);
        const size_t size = space != rest.npos
                                ? space + 1
                                : std::max<size_t>(utf8_prefix(rest, kLineBytesMax).size(), 1);
        lines.emplace_back(rest.substr(0, size));
        rest.remove_prefix(size);
      }
      lines.emplace_back(rest);
    }
    return lines;
  };
  const std::array sides = {wrapped(left), wrapped(right)};
  std::vector<Line> rows = {
      {{headings[0], Style::kBold}, {"|", Style::kDim}, {headings[1], Style::kBold}}};
  for (size_t i = 0; i < std::max(sides[0].size(), sides[1].size()); ++i) {
    rows.push_back({i < sides[0].size() ? sides[0][i] : "",
                    {"|", Style::kDim},
                    i < sides[1].size() ? sides[1][i] : ""});
  }
  table(rows);
}

std::string Page::take() { return std::exchange(text_, {}); }

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace ctxvc::cli
