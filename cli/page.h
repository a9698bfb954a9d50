#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace ctxvc::cli {

enum class Style { kPlain, kBold, kDim, kRed, kGreen, kYellow, kBlue, kMagenta, kCyan };

struct Span {
  Span(std::string text, Style style = Style::kPlain) : text(std::move(text)), style(style) {}
  Span(const char* text, Style style = Style::kPlain) : text(text), style(style) {}

  std::string text;
  Style style;
};

using Line = std::vector<Span>;

// `text` with a visible escape for whatever a terminal would act on: C0, DEL, C1, the controls of
// writing direction, and bytes that are not UTF-8.
std::string printable(std::string_view text);
// Like `printable`, for one line of JSON. It uses JSON's escapes, so the meaning does not change.
std::string printable_json(std::string_view json);

// The lines of `text`, ended by LF or CRLF, with spaces for tabs.
std::vector<std::string> lines_of(std::string_view text);

// Builds text for a terminal. All that is added goes through `printable`, so no caller can omit
// that.
class Page {
 public:
  explicit Page(bool coloured = false) : coloured_(coloured) {}

  void line(const Line& spans = {});
  // Text of several lines, each after `margin`.
  void block(const Span& margin, std::string_view text, Style style = Style::kPlain);
  // Two texts side by side, each wrapped under its heading.
  void columns(const std::array<std::string, 2>& headings, std::string_view left,
               std::string_view right);
  // Rows with their cells lined up.
  void table(const std::vector<Line>& rows, const std::string& margin = {});

  // All that was added since the last call.
  std::string take();

 private:
  bool coloured_;
  std::string text_;
};

// "1 commit", "2 commits".
std::string counted(size_t count, std::string_view noun);

}  // namespace ctxvc::cli
