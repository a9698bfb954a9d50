#include "engine/repository/history/base64_spelling.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "base/fixed_bytes.h"

namespace ctxvc {

namespace {

// The low bits of a spelling. The rest is the length of its lines, or zero if it has one line.
constexpr unsigned kUrlSafe = 1;
constexpr unsigned kUnpadded = 2;
constexpr unsigned kEscapesSlash = 4;  // As PHP does.
constexpr unsigned kEscapesPlus = 8;   // As .NET does.
constexpr unsigned kHasCrlf = 16;
constexpr unsigned kEndsLastLine = 32;
constexpr unsigned kLineLengthShift = 6;
constexpr size_t kLineLengthMax = 1023;

}  // namespace

std::string spell_base64(std::string_view bytes, Base64Spelling spelling) {
  const unsigned flags = raw(spelling);
  std::string text = absl::Base64Escape({bytes.data(), bytes.size()});
  if ((flags & kUrlSafe) != 0) absl::StrReplaceAll({{"+", "-"}, {"/", "_"}}, &text);
  if ((flags & kUnpadded) != 0) text.erase(text.find_last_not_of('=') + 1);
  const std::string_view line_end = (flags & kHasCrlf) != 0 ? R"(\r\n)" : R"(\n)";
  if (const size_t length = flags >> kLineLengthShift; length > 0) {
    std::string lines;
    for (size_t at = 0; at < text.size(); at += length)
      lines.append(at == 0 ? "" : line_end).append(text, at, length);
    text = std::move(lines);
  }
  if ((flags & kEndsLastLine) != 0) text += line_end;
  if ((flags & kEscapesSlash) != 0) absl::StrReplaceAll({{"/", R"(\/)"}}, &text);
  if ((flags & kEscapesPlus) != 0) absl::StrReplaceAll({{"+", "\\u002B"}}, &text);
  return text;
}

std::optional<SpelledBytes> read_base64(std::string_view spelled) {
  unsigned flags = 0;
  const auto note = [&](std::string_view sign, unsigned flag) {
    if (spelled.find(sign) != spelled.npos) flags |= flag;
  };
  note("-", kUrlSafe);
  note("_", kUrlSafe);
  note(R"(\/)", kEscapesSlash);
  note("\\u002B", kEscapesPlus);
  note(R"(\r)", kHasCrlf);
  if (spelled.ends_with(R"(\n)")) flags |= kEndsLastLine;
  std::string text = absl::StrReplaceAll(
      {spelled.data(), spelled.size()},
      {{"-", "+"}, {"_", "/"}, {R"(\/)", "/"}, {"\\u002B", "+"}, {R"(\r)", ""}, {R"(\n)", "\n"}});
  if (const size_t length = text.find('\n'); length <= kLineLengthMax)
    flags |= length << kLineLengthShift;
  std::erase(text, '\n');
  if (text.size() % 4 != 0) flags |= kUnpadded;

  SpelledBytes read{.spelling = Base64Spelling{static_cast<uint16_t>(flags)}};
  if (!absl::Base64Unescape(text, &read.bytes) ||
      spell_base64(read.bytes, read.spelling) != spelled)
    return std::nullopt;
  return read;
}

}  // namespace ctxvc
