#include "messages/transcript/splitter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace ctxvc::transcript {
namespace {

constexpr size_t kChunkBytes = 256 * 1024;
constexpr size_t kSampledLines = 15;  // Odd: a document has a piece on each side of a whole line.
constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n";

bool is_among(char c, std::string_view set) { return set.find(c) != kNone; }

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// Any line may be damaged, the first included, so the opening lines vote: whole values for JSON
// Lines, and pieces of one for a document.
bool is_json_lines(std::string_view head, bool is_whole_file) {
  // Between documents a CR is white space, so lines that end in one alone are read as documents.
  if (!is_among('\n', trimmed(head)) && is_among('\r', trimmed(head))) return false;
  const bool opens_list = trimmed(head).starts_with('[');
  size_t whole = 0;
  size_t pieces = 0;
  for (size_t sampled = 0; sampled < kSampledLines && !(head = trimmed(head)).empty(); ++sampled) {
    const size_t end = std::min(head.find('\n'), head.size());
    const std::string_view line = trimmed(head.substr(0, end));
    head.remove_prefix(end);
    if (sampled == 0 && line == "[") return false;
    if (head.empty() && !is_whole_file) {
      whole += line.front() == '{';  // Its end is out of sight.
    } else if (is_among(line.front(), "{[") && !json::check(line)) {
      if (sampled == 0) return true;
      ++whole;
    } else if (is_among(line.front(), "]},") || is_among(line.back(), "[{,:")) {
      ++pieces;
    }
  }
  return whole >= pieces && (whole > 0 || !opens_list);
}

class Splitter {
 public:
  Splitter(std::istream& input, ItemSink& sink, size_t item_bytes_max)
      : input_(input), sink_(sink), item_bytes_max_(item_bytes_max) {}

  void run() {
    fill();
    // Read as bytes, UTF-16 shows its byte order mark, or else a NUL beside the first bracket.
    const std::string_view start = unread().substr(0, 2);
    if (start == "\xFF\xFE" || start == "\xFE\xFF" || is_among('\0', start)) {
      refuse("the file is UTF-16 or binary; save it as UTF-8");
    }
    at_ = buffer_.size() - without_bom(buffer_).size();
    read_ahead();
    if (is_json_lines(unread(), input_.eof())) {
      while (has(1)) read_line();
    } else {
      while (skip_space() && read_document()) {
      }
    }
  }

 private:
  std::string_view unread() const { return std::string_view(buffer_).substr(at_); }

  bool fill() {
    buffer_.erase(0, std::exchange(at_, 0));
    const size_t held = buffer_.size();
    buffer_.resize(held + kChunkBytes);
    input_.read(buffer_.data() + held, kChunkBytes);
    if (input_.bad()) fail(ErrorCode::kFailed, "reading failed after {} bytes", bytes_read_);
    buffer_.resize(held + input_.gcount());
    if (buffer_.size() == held) return false;
    sink_.on_progress(bytes_read_ += input_.gcount());
    return true;
  }

  // Whether the input has this many more bytes, which are then in `unread()`.
  bool has(size_t bytes) {
    while (buffer_.size() - at_ < bytes) {
      if (!fill()) return false;
    }
    return true;
  }

  // Brings a few lines into sight, however long a message makes them. A list may well be one
  // endless line, and is not waited for.
  void read_ahead() {
    constexpr int kLines = 3;
    if (trimmed(unread()).starts_with('[')) return;
    int lines = 0;
    for (size_t seen = 0; lines < kLines && seen < 2 * limits::kValueBytesMax && has(seen + 1);) {
      lines += unread()[seen++] == '\n';
    }
  }

  void read_line() {
    const size_t length = line_length();
    if (length > item_bytes_max_) {
      ++number_;
      report_too_large("the line is skipped");
      while (unread().find('\n') == kNone) {
        at_ = buffer_.size();
        if (!fill()) return;
      }
      at_ += unread().find('\n');
    } else {
      // Files that were joined with `cat` each bring their byte order mark.
      std::string_view text = without_bom(unread().substr(0, length));
      if (text.ends_with('\r')) text.remove_suffix(1);
      if (!trimmed(text).empty()) deliver_line(text);
      at_ += length;
    }
    if (has(1)) ++at_;
    ++place_.line;
  }

  // Gives up once past the limit.
  size_t line_length() {
    size_t searched = 0;
    while (searched <= item_bytes_max_ && has(searched + 1)) {
      if (const size_t end = unread().find('\n', searched); end != kNone) return end;
      searched = unread().size();
    }
    return searched;
  }

  void deliver_line(std::string_view text) {
    ++number_;
    if (const auto problem = json::check(text)) {
      return report_syntax(text, *problem, "the line is skipped");
    }
    const json::View value(text);
    if (!value.is_array()) return sink_.on_item({value, place_.line, number_});
    uint64_t count = 0;
    for (const json::View element : value.elements()) {
      sink_.on_item({element, place_.line, number_, ++count});
    }
  }

  // The methods that read documents return whether reading can go on.
  bool read_document() {
    ++number_;
    if (!take('[')) return read_value(0);
    if (take(']')) return true;
    uint64_t count = 0;
    do {
      if (skip_space() && unread().starts_with(']')) break;  // After a last comma.
      if (!read_value(++count)) return false;
    } while (take(','));
    if (take(']')) return true;
    const char* reason = has(1) ? "expected ',' or ']'" : "expected ',' or ']', but the text ends";
    report_syntax({}, {0, reason}, kDocumentEnds);
    return false;
  }

  bool read_value(uint64_t element) {
    skip_space();
    const size_t length = value_length();
    const std::string_view text = unread().substr(0, length);
    const auto problem = json::check(text);
    // A lost bracket also makes a value look endless, but then the fault is well before the cut.
    constexpr size_t kTokenBytesMax = 12;
    if (length > item_bytes_max_ && (!problem || problem->offset + kTokenBytesMax > length)) {
      report_too_large(kDocumentEnds);
      return false;
    }
    if (problem) {
      report_syntax(text, *problem, kDocumentEnds);
      return false;
    }
    sink_.on_item({json::View(text), place_.line, number_, element});
    consume(length);
    return true;
  }

  // Where the next value ends, if it is valid. Gives up once past the limit.
  size_t value_length() {
    size_t length = 0;
    int64_t depth = 0;
    bool in_string = false;
    bool escaped = false;
    for (; length <= item_bytes_max_ && has(length + 1); ++length) {
      const char c = buffer_[at_ + length];
      if (in_string) {
        if (c == '\n') return length + 1;
        in_string = escaped || c != '"';
        escaped = !escaped && c == '\\';
      } else if (depth == 0 && length > 0 && is_among(c, ",]} \t\r\n")) {
        break;
      } else if (c == '"') {
        in_string = true;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if ((c == '}' || c == ']') && --depth <= 0) {
        return length + 1;
      }
    }
    return length;
  }

  // Returns whether anything follows.
  bool skip_space() {
    while (has(1) && is_among(buffer_[at_], kSpace)) consume(1);
    return has(1);
  }

  bool take(char c) {
    if (!skip_space() || buffer_[at_] != c) return false;
    consume(1);
    return true;
  }

  void consume(size_t bytes) {
    place_ = place_in(unread(), bytes);
    at_ += bytes;
  }

  // The place in the file of an offset in `text`, which starts at the current place.
  json::Place place_in(std::string_view text, size_t offset) const {
    const json::Place inner = json::locate(text, offset);
    return {place_.line + inner.line - 1,
            inner.line == 1 ? place_.column + inner.column - 1 : inner.column};
  }

  void report_syntax(std::string_view text, const json::Problem& problem, const char* outcome) {
    const json::Place place = place_in(text, problem.offset);
    sink_.on_problem({place.line,
                      fmt::format("column {}: not valid JSON: {}; {} until it is mended",
                                  place.column, problem.reason, outcome),
                      true});
  }

  void report_too_large(const char* outcome) {
    sink_.on_problem({place_.line,
                      fmt::format("a record is over the limit of {} MiB, so {}; write it as one "
                                  "message on each line",
                                  item_bytes_max_ / limits::kMiB, outcome),
                      true});
  }

  static constexpr const char* kDocumentEnds = "the rest of the file is skipped";

  std::istream& input_;
  ItemSink& sink_;
  const size_t item_bytes_max_;
  std::string buffer_;
  size_t at_ = 0;
  json::Place place_{1, 1};  // Of `at_`.
  uint64_t number_ = 0;
  uint64_t bytes_read_ = 0;
};

}  // namespace

void split(std::istream& input, ItemSink& sink, size_t item_bytes_max) {
  Splitter(input, sink, item_bytes_max).run();
}

}  // namespace ctxvc::transcript
