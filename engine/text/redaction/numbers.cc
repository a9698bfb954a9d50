#include "engine/text/redaction/numbers.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>

#include "engine/text/folding.h"
#include "engine/text/simd/ascii.h"

namespace ctxvc::privacy {
namespace {

constexpr size_t kNumberDigitsMin = 7;
constexpr size_t kTelephoneDigitsMax = 15;  // With the country code, as E.164 says.
constexpr size_t kCardDigitsMax = 19;
constexpr size_t kGapBytesMax = 3;

// Amounts, dates and IP addresses are excluded, since regrouping their digits changes their value.
bool is_other_kind_of_number(std::string_view text) {
  static const RE2 kOther(
      R"(\+?\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|)"
      R"([0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d)");
  return RE2::FullMatch(text, kOther);
}

// In a URL's query, a plus sign stands for a space.
bool is_separator(char c) { return std::string_view(" -.()/+").find(c) != std::string_view::npos; }

// Zero outside the text, which includes offsets that wrapped below its start.
char byte_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }
bool is_digit_at(std::string_view text, size_t at) {
  return absl::ascii_isdigit(byte_at(text, at));
}

struct International {
  std::string_view country;
  std::string_view national;
};

// `digits` must have at least four digits. No country code is a prefix of another, so the first
// digits determine the code's length.
International split_country(std::string_view digits) {
  constexpr std::string_view kTwoDigitCodes =
      "20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 "
      "64 65 66 81 82 84 86 90 91 92 93 94 95 98";
  if (digits.starts_with('0')) return {};
  const size_t length = digits[0] == '1' || digits[0] == '7'                                 ? 1
                        : kTwoDigitCodes.find(digits.substr(0, 2)) != std::string_view::npos ? 2
                                                                                             : 3;
  // The trunk zero is sometimes kept, as in +44 (0)20.
  return {digits.substr(0, length), digits.substr(digits[length] == '0' ? length + 1 : length)};
}

// What is dialled instead of a plus sign: 00 in most places, and 011 in North America.
size_t exit_code_length(std::string_view digits) {
  return digits.starts_with("00") ? 2 : digits.starts_with("011") ? 3 : 0;
}

// In North America and China, people join the country code to the number with no sign before it.
bool is_often_unsigned(const International& number) {
  return (number.country == "1" && number.national.size() == 10) ||
         (number.country == "86" && number.national.size() == 11);
}

// The start of the next group of digits after the one that ends at `end`, or `end` if none follows.
size_t next_group(std::string_view text, size_t end) {
  size_t at = end;
  while (at < end + kGapBytesMax && is_separator(byte_at(text, at))) ++at;
  return is_digit_at(text, at) ? at : end;
}

// Whether letters touch the number on both sides, as in an id. A real phone number may have a label
// right before it or an extension right after it, but seldom both.
bool is_inside_id(std::string_view text, Span span) {
  return absl::ascii_isalpha(byte_at(text, span.begin - 1)) &&
         absl::ascii_isalpha(byte_at(text, span.end));
}

// Extends the span by one bracket, if it holds only the other half of the pair.
Span with_brackets(std::string_view text, Span span) {
  const std::string_view own = text.substr(span.begin, span.end - span.begin);
  const auto balance = std::ranges::count(own, '(') - std::ranges::count(own, ')');
  if (balance < 0 && byte_at(text, span.begin - 1) == '(') --span.begin;
  if (balance > 0 && byte_at(text, span.end) == ')') ++span.end;
  return span;
}

}  // namespace

bool NumberMatcher::add(std::string_view text) {
  constexpr size_t kWrittenBytesMax = 128;
  static const RE2 kGrouped(R"(\(?\+?[ (]*\d+(?:[ ./()-]{1,3}\d+)*\)?)");
  if (text.size() > kWrittenBytesMax) return false;
  std::string digits = text::fold(text::trimmed(text), text::Spacing::kSingle);
  if (!RE2::FullMatch(digits, kGrouped) || is_other_kind_of_number(digits)) return false;
  const bool has_plus = digits.find('+') != std::string::npos;
  std::erase_if(digits, [](char c) { return !absl::ascii_isdigit(c); });
  if (digits.size() < kNumberDigitsMin || digits.size() > kCardDigitsMax) return false;

  spellings_.insert(digits);
  endings_.set(std::stoul(digits.substr(digits.size() - 4)));
  const size_t exit_code = exit_code_length(digits);
  if (digits.size() - exit_code > kTelephoneDigitsMax) return true;
  // Numbers in Leeds start with 011 too, but are shorter than one dialled abroad from America.
  const bool has_exit_code = exit_code > 0 && digits.size() - exit_code >= 10;
  if (has_plus || has_exit_code) {
    add_with_country(std::string_view(digits).substr(has_plus ? 0 : exit_code));
    return true;
  }
  const bool has_trunk_zero = digits.starts_with('0');
  if (const std::string national = digits.substr(has_trunk_zero ? 1 : 0);
      national.size() >= kNumberDigitsMin) {
    nationals_[national].countries.emplace();
    nationals_[national].had_trunk_zero |= has_trunk_zero;
  }
  if (has_trunk_zero || digits.size() <= 10) return true;
  // Even without a plus sign the number may start with a country code, as messaging apps' ids do.
  const International guess = split_country(digits);
  if (is_often_unsigned(guess)) add_with_country(digits);
  if (!guess.national.empty()) spellings_.insert("0" + std::string(guess.national));
  return true;
}

void NumberMatcher::add_with_country(std::string_view digits) {
  const auto [country, national] = split_country(digits);
  spellings_.emplace(digits);
  if (national.size() < kNumberDigitsMin) return;
  nationals_[std::string(national)].countries.emplace(country);
  // Within its country a number is dialled after a trunk prefix: 0, or 8 in Russia and Kazakhstan.
  for (const char* trunk : {"", country == "7" ? "8" : "0"}) {
    spellings_.insert(trunk + std::string(national));
  }
}

NumberMatcher::Verdict NumberMatcher::judge(std::string_view digits, bool has_plus) const {
  if (spellings_.contains(digits)) return Verdict::kYes;
  const size_t exit_code = has_plus ? 0 : exit_code_length(digits);
  const International number = split_country(digits.substr(exit_code));
  const auto known = nationals_.find(number.national);
  if (known == nationals_.end()) return Verdict::kNo;
  const auto& [countries, had_trunk_zero] = known->second;
  if (countries.contains(number.country)) return Verdict::kYes;
  const bool is_signed = has_plus || exit_code > 0;
  if (!countries.contains("")) return is_signed ? Verdict::kOfAnotherCountry : Verdict::kNo;
  // Without a plus sign or exit code, the leading digits may just be part of a longer number.
  const bool is_long = had_trunk_zero && number.national.size() >= 9;
  return is_signed || is_often_unsigned(number) || is_long ? Verdict::kYes : Verdict::kNo;
}

bool NumberMatcher::may_occur_in(std::string_view folded) const {
  if (spellings_.empty()) return false;
  for (size_t at = 0; (at = text::find_any_of(folded, "0123456789", at)) != folded.npos;) {
    size_t digits = 0;
    size_t ending = 0;
    for (; at < folded.size() && (is_digit_at(folded, at) || is_separator(folded[at])); ++at) {
      if (!is_digit_at(folded, at)) continue;
      ending = (10 * ending + (folded[at] - '0')) % endings_.size();
      if (++digits >= kNumberDigitsMin && endings_[ending]) return true;
    }
  }
  return false;
}

std::vector<Span> NumberMatcher::find(std::string_view subject) const {
  if (spellings_.empty()) return {};
  const std::string text = text::fold(subject, text::Spacing::kSingle);
  std::vector<Span> spans;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_digit_at(text, at) || is_digit_at(text, at - 1)) continue;
    size_t sign = at - 1;
    while (sign + 2 >= at && (byte_at(text, sign) == ' ' || byte_at(text, sign) == '(')) --sign;
    const bool has_plus = byte_at(text, sign) == '+';
    const bool is_fraction = byte_at(text, at - 1) == '.' && is_digit_at(text, at - 2);

    // Find the longest run of whole digit groups that matches a sought number.
    std::string digits;
    size_t best_end = 0;
    Verdict best = Verdict::kNo;
    for (size_t end = at; is_digit_at(text, end); end = next_group(text, end)) {
      for (; is_digit_at(text, end) && digits.size() <= kCardDigitsMax; ++end) digits += text[end];
      if (digits.size() > kCardDigitsMax) break;
      const bool is_one_group = digits.size() == end - at;
      if (digits.size() < kNumberDigitsMin || (is_fraction && is_one_group)) continue;
      if (const Verdict verdict = judge(digits, has_plus); verdict != Verdict::kNo) {
        best = verdict;
        best_end = end;
      }
    }
    if (best == Verdict::kYes && !is_inside_id(text, {at, best_end}) &&
        !is_other_kind_of_number(std::string_view(text).substr(at, best_end - at)))
      spans.push_back(with_brackets(text, {has_plus ? sign : at, best_end}));
    if (best != Verdict::kNo) at = best_end;
  }
  if (spans.empty()) return spans;

  const text::Folded mapped(subject, text::Spacing::kSingle);
  for (Span& span : spans) span = {mapped.source_begin(span.begin), mapped.source_end(span.end)};
  return spans;
}

}  // namespace ctxvc::privacy
