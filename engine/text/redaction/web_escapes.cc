#include "engine/text/redaction/web_escapes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <charconv>
#include <map>

#include "base/text.h"

namespace ctxvc::privacy {
namespace {

size_t unescape_url(std::string_view text, std::string& out) {
  constexpr size_t kBytesMax = 4;
  std::string bytes;
  for (; bytes.size() < kBytesMax && text.size() >= 3 && text[0] == '%'; text.remove_prefix(3)) {
    const auto byte = from_hex(text.substr(1, 2));
    if (!byte) break;
    if (utf8_length(bytes += *byte) == 0) continue;
    out += bytes;
    return 3 * bytes.size();
  }
  return 0;
}

// The references that encoders write for letters, spaces and punctuation.
std::map<std::string, std::string, std::less<>> named_references() {
  std::map<std::string, std::string, std::less<>> named;
  // `names` is a list separated by spaces, and `characters` has their meanings in the same order.
  const auto add = [&](const char* names, std::u32string_view characters) {
    for (const auto name : absl::StrSplit(names, ' ')) {
      append_utf8(named[std::string(name)], characters.front());
      characters.remove_prefix(1);
    }
  };
  add("amp lt gt quot apos commat period plus lpar rpar sol num colon comma lowbar percnt",
      U"&<>\"'@.+()/#:,_%");
  add("nbsp ensp emsp thinsp shy zwnj zwj lrm rlm Tab NewLine",
      U"\u00A0\u2002\u2003\u2009\u00AD\u200C\u200D\u200E\u200F\t\n");
  add("ndash mdash minus hyphen lsquo rsquo ldquo rdquo laquo raquo hellip middot euro pound yen",
      U"–—−‐‘’“”«»…·€£¥");
  add("szlig aelig AElig oelig OElig oslash Oslash eth ETH thorn THORN lstrok Lstrok dstrok Dstrok "
      "imath ordf ordm deg",
      U"ßæÆœŒøØðÐþÞłŁđĐıªº°");
  add("alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
      "sigmaf sigma tau upsilon phi chi psi omega",
      U"αβγδεζηθικλμνξοπρςστυφχψω");
  add("Alpha Beta Gamma Delta Epsilon Zeta Eta Theta Iota Kappa Lambda Mu Nu Xi Omicron Pi Rho "
      "Sigma "
      "Tau Upsilon Phi Chi Psi Omega",
      U"ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ");
  // An accented letter's name is the letter and then the accent, as in &eacute; and &Scaron;.
  constexpr std::pair<const char*, char32_t> kAccents[] = {
      {"grave", 0x300}, {"acute", 0x301}, {"circ", 0x302}, {"tilde", 0x303}, {"macr", 0x304},
      {"breve", 0x306}, {"dot", 0x307},   {"uml", 0x308},  {"ring", 0x30A},  {"dblac", 0x30B},
      {"caron", 0x30C}, {"cedil", 0x327}, {"ogon", 0x328}};
  for (const char letter : std::string_view("acdeghijklnorstuwyzACDEGHIJKLNORSTUWYZ")) {
    for (const auto& [accent, code] : kAccents) {
      append_utf8(named[letter + std::string(accent)] = letter, code);
    }
  }
  return named;
}

// Decodes an inline HTML tag or a terminal's colour code. A reader doesn't see these, so each
// becomes a soft hyphen, which folding drops.
size_t unescape_style(std::string_view text, std::string& out) {
  constexpr size_t kStyleBytesMax = 16;
  static const RE2 kStyle(R"((?i)(</?(?:b|i|u|em|strong|mark|span|wbr)>|\x1B\[[\d;]*m))");
  re2::StringPiece rest = text.substr(0, kStyleBytesMax);
  re2::StringPiece style;
  if (!RE2::Consume(&rest, kStyle, &style)) return 0;
  out += "\u00AD";
  return style.size();
}

size_t unescape_html(std::string_view text, std::string& out) {
  constexpr size_t kReferenceBytesMax = 12;
  static const auto kNamed = named_references();
  const size_t end = text.substr(0, kReferenceBytesMax).find(';');
  if (end == std::string_view::npos) return 0;
  std::string_view name = text.substr(1, end - 1);
  if (!name.starts_with('#')) {
    const auto found = kNamed.find(name);
    if (found == kNamed.end()) return 0;
    out += found->second;
    return end + 1;
  }
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  name.remove_prefix(is_hex ? 2 : 1);
  uint32_t code = 0;
  const auto [stop, error] = std::from_chars(name.begin(), name.end(), code, is_hex ? 16 : 10);
  const bool is_character = code > 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  if (error != std::errc() || stop != name.end() || !is_character) return 0;
  append_utf8(out, code);
  return end + 1;
}

}  // namespace

size_t unescape_web(std::string_view text, std::string& out) {
  if (text.starts_with('%')) return unescape_url(text, out);
  if (text.starts_with('&')) return unescape_html(text, out);
  if (text.starts_with('\\')) {
    if (text.size() < 2 || !absl::ascii_ispunct(text[1])) return 0;
    out += text[1];
    return 2;
  }
  return text.starts_with('<') || text.starts_with('\x1B') ? unescape_style(text, out) : 0;
}

}  // namespace ctxvc::privacy
