#include "engine/text/redaction/forms.h"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <string>

namespace ctxvc::privacy {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool is_word(char c) { return is_digit(c) || is_letter(c) || c == '_'; }

// Zero outside the text, which includes offsets that wrapped below its start.
char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

std::string digits_of(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return !is_digit(c); });
  return digits;
}

// The length of the match that starts `text`, or 0.
size_t match_length(const RE2& pattern, std::string_view text) {
  re2::StringPiece match;
  const bool found =
      pattern.Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_START, &match, 1);
  return found ? match.size() : 0;
}

bool is_card(std::string_view number) {
  static const RE2 kIssuers(
      R"(4\d{15}(\d{3})?)"                                                  // Visa
      R"(|(5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12})"  // Mastercard
      R"(|3[47]\d{13})"                                                     // American Express
      R"(|3(0[0-5]|[689]\d)\d{11})"                                         // Diners Club
      R"(|35(2[89]|[3-8]\d)\d{12})"                                         // JCB
      R"(|6(011|4[4-9]\d|5\d\d)\d{12})"                                     // Discover
      R"(|62\d{14,17})");                                                   // UnionPay
  const std::string digits = digits_of(number);
  int luhn = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    const int term = (digits[digits.size() - 1 - i] - '0') * (i % 2 == 0 ? 1 : 2);
    luhn += term / 10 + term % 10;
  }
  return luhn % 10 == 0 && RE2::FullMatch(digits, kIssuers);
}

bool is_social_security_number(std::string_view number) {
  const std::string digits = digits_of(number);
  return !digits.starts_with("000") && !digits.starts_with("666") && !digits.starts_with('9') &&
         digits.substr(3, 2) != "00" && !digits.ends_with("0000");
}

// Checks a Chinese resident id: its date of birth, and its ISO 7064 MOD 11-2 check character.
bool is_resident_id(std::string_view number) {
  const std::string digits = digits_of(number);
  const auto field = [&](size_t at, size_t size) { return std::stoi(digits.substr(at, size)); };
  int remainder = 0;
  for (size_t i = 0; i < 18; ++i) {
    remainder = (remainder * 2 + (i < digits.size() ? digits[i] - '0' : 10)) % 11;
  }
  return remainder == 1 && (std::chrono::year(field(6, 4)) / field(10, 2) / field(12, 2)).ok();
}

bool is_not_decimal(std::string_view number) {
  return std::ranges::count(number, '.') != 1 || number.find_first_of(" -(") != number.npos;
}

struct NumberForm {
  Detector detector;
  RE2 pattern;
  bool (*is_valid)(std::string_view number) = nullptr;
  const RE2* label = nullptr;  // If set, the words before the number must match it.
};

// The first form that fits wins.
const auto& number_forms() {
  using enum Detector;
  static const RE2 kPhoneLabel(
      R"(((\b|_)(?i:(tele|cell)?phone|mobile|tel\b|cell\b|fax\b)|[a-z]Phone)\D{0,16}$)");
  static const RE2 kSsnLabel(R"((?i)((\b|_)ssn|social.?security)\D*$)");
  static const NumberForm kForms[] = {
      {kNationalId, R"([1-8]\d{5} ?(?:19|20)\d{6} ?\d{3}[\dXx])", is_resident_id},
      {kCard, R"(\d{14,19})", is_card},
      {kCard, R"(\d{4}(?:[\s.-]{1,3}\d{4}){3}[\s.-]{1,3}\d{3})", is_card},
      {kCard, R"(\d{4}(?:[\s.-]{1,3}\d{4}){3})", is_card},
      {kCard, R"(\d{4}[\s.-]{1,3}\d{6}[\s.-]{1,3}\d{4,5})", is_card},
      {kNationalId, R"(\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4})", is_social_security_number},
      {kNationalId, R"(\d{9})", is_social_security_number, &kSsnLabel},
      // Chinese mobiles, then landlines.
      {kPhone, R"((?:(?:\+|00)?86[ -]?|\(\+?86\) ?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4})"},
      {kPhone, R"((?:0(?:10|2\d|[3-9]\d\d)[ -]|[(]0(?:10|2\d|[3-9]\d\d)[)] ?))"
               R"([2-9]\d{2,3}[ -]?\d{4}(?:-\d{1,4}\b)?)"},
      // North America.
      {kPhone, R"(\+1[ .-]?(?:\(\d{3}\)|[2-9]\d\d|\d{3}\b)[ .-]?\d{3}[ .-]?\d{4})"},
      {kPhone, R"((?:(?:00)?1[ .-]?)?\(\d{3}\)[ -]?\d{3}[ .-]?\d{4})"},
      {kPhone, R"((?:(?:00)?1[ .-])?[2-9]\d\d(?:[ -]\d{3}-|\.\d{3}\.| [2-9]\d\d )\d{4})"},
      {kPhone, R"(1?[2-9]\d\d[ .-]?\d{3}[ .-]?\d{4})", nullptr, &kPhoneLabel},
      // Anywhere else: E.164 allows 15 digits.
      {kPhone, R"((?:\+[2-9]|\(\+[2-9])(?:(?:[ .-]| ?\(|\)[ -]?)?\d){8,14}\b)", is_not_decimal},
  };
  return kForms;
}

// Whether the words before a number label it as something impersonal, such as an order number.
bool names_a_thing(const std::string& label) {
  static const RE2 kThing(
      R"((?i)(^id|order|item|product|sku|tracking|invoice|transaction|trace|request|timestamp)"
      R"(|version|hash|订单|单号|编号|流水)[ _-]?(ids?|no\.?|numbers?|号)?( is)?[\s:=#"'是为]*$)");
  return RE2::PartialMatch(label, kThing);
}

std::string label_before(std::string_view text, size_t at, std::string_view key) {
  constexpr size_t kLabelBytes = 32;
  if (at > kLabelBytes) return std::string(text.substr(at - kLabelBytes, kLabelBytes));
  key.remove_prefix(key.size() - std::min(key.size(), kLabelBytes));
  return std::string(key).append(" ").append(text, 0, at);
}

// A number that is joined to its neighbour is part of an id, a hash, a version or a fraction.
bool joined_before(std::string_view text, size_t at) {
  const char before = char_at(text, at - 1);
  const char further = char_at(text, at - 2);
  if (!is_digit(text[at])) return is_digit(before);
  return is_word(before) || (before == '-' && is_word(further)) ||
         (before == '.' && is_digit(further));
}

bool joined_after(std::string_view text, size_t end) {
  const char after = char_at(text, end);
  const char further = char_at(text, end + 1);
  if (after == 'x' && is_digit(further)) return false;  // An extension.
  return is_word(after) || (after == '-' && is_word(further)) ||
         (after == '.' && is_digit(further));
}

// A quick filter that skips dates, prices and counts: the shortest pattern needs nine digits.
bool starts_long_number(std::string_view text) {
  constexpr size_t kDigitsMin = 9;
  constexpr size_t kGapMax = 3;
  size_t digits = 0;
  size_t gap = 0;
  for (const char c : text) {
    if (is_digit(c)) {
      if (++digits == kDigitsMin) return true;
      gap = 0;
    } else if (++gap > kGapMax ||
               std::string_view(" .-()+\t\r\n").find(c) == std::string_view::npos) {
      break;
    }
  }
  return false;
}

// Returns the length of the number that was found at `at`, or 0.
size_t find_number_at(std::string_view text, size_t at, std::string_view key, Detectors wanted,
                      std::vector<Form>& found) {
  constexpr size_t kNumberBytesMax = 48;
  const std::string_view rest = text.substr(at, kNumberBytesMax);
  if (joined_before(text, at) || !starts_long_number(rest)) return 0;
  for (const NumberForm& form : number_forms()) {
    const std::string_view number = rest.substr(0, match_length(form.pattern, rest));
    if (number.empty() || joined_after(text, at + number.size())) continue;
    if (form.is_valid && !form.is_valid(number)) continue;
    const std::string label = label_before(text, at, key);
    if (form.label && !RE2::PartialMatch(label, *form.label)) continue;
    // A resident id's date and checksum, or a plus sign, outweigh any label.
    const bool certain = form.is_valid == is_resident_id || !is_digit(number[0]);
    if (!certain && names_a_thing(label)) continue;
    if (wanted[static_cast<size_t>(form.detector)]) {
      found.push_back({form.detector, {at, at + number.size()}});
    }
    return number.size();
  }
  return 0;
}

std::string_view address_around(std::string_view text, size_t at_sign) {
  constexpr size_t kDomainBytesMax = 255;
  static const RE2 kDomain(R"((?:[a-zA-Z0-9][a-zA-Z0-9-]*\.)+[a-zA-Z]{2,24}\b)");
  static const RE2 kNotAddress(R"((?i)git@.*|.*\.(png|jpe?g|gif|svg|webp|js|json|service))");
  size_t begin = at_sign;
  for (; begin > 0; --begin) {
    const char c = text[begin - 1];
    const bool in_name = c == '\'' && is_letter(char_at(text, begin - 2)) &&
                         !is_word(char_at(text, begin - 3)) && text[begin - 2] < 'a';  // O'Neil
    if (!is_word(c) && !in_name && std::string_view(".+-").find(c) == std::string_view::npos) break;
  }
  while (begin < at_sign && !is_word(text[begin])) ++begin;
  if (begin == at_sign) return {};
  const size_t domain = match_length(kDomain, text.substr(at_sign + 1, kDomainBytesMax));
  const size_t end = at_sign + 1 + domain;
  const std::string_view address = text.substr(begin, end - begin);
  if (domain == 0 || RE2::FullMatch({address.data(), address.size()}, kNotAddress)) return {};
  return address;
}

}  // namespace

std::vector<Form> find_forms(std::string_view text, std::string_view key, Detectors wanted) {
  std::vector<Form> found;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    size_t length = 0;
    if (is_digit(c) || c == '+' || c == '(') {
      length = find_number_at(text, at, key, wanted, found);
    } else if (c == '@' && wanted[static_cast<size_t>(Detector::kEmail)]) {
      const std::string_view address = address_around(text, at);
      if (!address.empty()) {
        const size_t begin = address.data() - text.data();
        found.push_back({Detector::kEmail, {begin, begin + address.size()}});
      }
    }
    at += std::max<size_t>(length, 1);
  }
  return found;
}

}  // namespace ctxvc::privacy
