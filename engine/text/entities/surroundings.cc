#include "engine/text/entities/surroundings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "engine/text/folding.h"

namespace ctxvc::entities {
namespace {

// The patterns here read folded text: lower case, with one kind of space, dash and apostrophe.
constexpr std::string_view kHanDigit = "[零一二两三四五六七八九十]";
constexpr std::string_view kSmallNumber =
    R"((?:\d+|an?|one|two|three|four|five|six|seven|eight|nine|ten|(?:twen|thir|for|fif|six|seven|eigh|nine)ty))";
constexpr std::string_view kScaleWord =
    R"((?:hundreds?|thou\w*|thsd|tsd|tausend|grand|lakhs?|lacs?|crores?|cr|[kmbt]|[mbt]r?l?ns?|mm|mio|mia|mr?ds?|mld|)"
    R"((?:m|b|tr)ill?s?|mille|mila|(?:m|b|tr|quadr)il[lhj]?i?(?:on|oe|ao|ard)\w*|млн|млрд|тыс))";
constexpr std::string_view kHanScale = "[十百千万亿萬億兆]";
constexpr std::string_view kRange = R"((?: ?[-~/至到] ?| (?:to|or|and|through|thru|till|until) ))";

struct Surroundings {
  std::string before;
  std::string said;
  std::string after;

  bool follows(const RE2& end) const { return RE2::PartialMatch(before, end); }
  bool starts(const RE2& start) const { return begins_with(said, start); }
  bool precedes(const RE2& start) const { return begins_with(after, start); }

  static bool begins_with(re2::StringPiece text, const RE2& start) {
    return RE2::Consume(&text, start);
  }
};

bool continues_a_number(const Surroundings& it) {
  static const RE2 kNumber(fmt::format(R"(\d|{}|{} )", kHanDigit, kSmallNumber));
  static const RE2 kNumberBefore(fmt::format(
      R"((?:\d[.,']|\B\.|[\d十百千]{2}|{0}[百千万亿点]?|(?:twen|thir|for|fif|six|seven|eigh|nine)ty[ -]|)"
      R"(\bhalf |\b{1},? (?:and )?|(?:\d|\b{4}){3})$)",
      kHanDigit, kScaleWord, kHanScale, kRange, kSmallNumber));
  return it.starts(kNumber) && it.follows(kNumberBefore);
}

bool is_part_of_amount(const Surroundings& it) {
  static const RE2 kGroup(R"(\d{3}\b)");
  static const RE2 kGroupBefore(R"(\b\d{1,3} $)");
  // A dash is not a minus sign after a word or a number, or as a bullet at the start of a line.
  static const RE2 kSignBefore(R"((?:(?:^|[ (:=])-|\b(?:minus|negative) |负)$)");
  static const RE2 kDollar(R"(\$)");
  static const RE2 kCountryBefore("[a-z]$");
  static const RE2 kMoreAfter(fmt::format(
      R"([ ']\d{{3}}\b|\d| ?{2}|{0}[角毛]|[ -]?(?:(?:plus|odd)[ -])?{1}(?:[^\pL]|$)| \d/\d| ?\d?[⁄/]\d|)"
      R"( and a (?:half|quarter)|,? (?:and )?(?:{4}[ -])*(?:cents?|pence)\b|)"
      // A range may state its currency or scale at one end only, as in "$6-9 million".
      R"({3}(?:\d|[^\d\s]{{1,4}} ?[\d.,]+[ -]?(?:{1}(?:[^\pL]|$)|{2})))",
      kHanDigit, kScaleWord, kHanScale, kRange, kSmallNumber));
  static const RE2 kEndsWithUnit(R"(.*(?:euros?|€|元|块)$)");
  static const RE2 kCentsAfter(fmt::format(R"( \d\d(?:[^\d\pL ]|$)|{})", kHanDigit));
  // In "order 10482 EUR 59.90" the code may be either number's, and in "£20 M&S" M is no scale.
  static const RE2 kEndsWithCode(R"(\d.* [a-z]{3}$)");
  static const RE2 kNumberAfter(R"( \d)");
  static const RE2 kEndsWithLetter(R"(.*\d [km]$)");
  static const RE2 kPenceAfter(R"( \d\d?[pc]\b)");
  return (it.starts(kEndsWithCode) && it.precedes(kNumberAfter)) || it.starts(kEndsWithLetter) ||
         it.precedes(kPenceAfter) || it.precedes(kMoreAfter) || it.follows(kSignBefore) ||
         (it.starts(kGroup) && it.follows(kGroupBefore)) ||
         (it.starts(kDollar) && it.follows(kCountryBefore)) ||
         (it.starts(kEndsWithUnit) && it.precedes(kCentsAfter));
}

// For a date whose year was guessed: whether the text around it may name a different year.
bool names_another_year(const Surroundings& it, std::string_view guessed) {
  static const RE2 kYear(
      R"((\b(?:1[89]|20)\d\d\b|'\d\d\b|\b(?:last|next|that|previous|following) year\b|\byears? (?:ago|later|earlier)\b|[去明前后\d]年|[农阴]历))");
  static const RE2 kShortYearAfter(R"(\.?,?[ /-]\d\d(?:[^\d:]|$))");
  for (re2::StringPiece rest : {re2::StringPiece(it.before), re2::StringPiece(it.after)}) {
    for (std::string year; RE2::FindAndConsume(&rest, kYear, &year);) {
      if (year != guessed) return true;
    }
  }
  static const RE2 kRangeAfter(fmt::format(R"({}\d)", kRange));
  return it.precedes(kShortYearAfter) || it.precedes(kRangeAfter);
}

// Whether the clause is in the past tense. "It broke in 3 days" and "I ordered it on March 3" don't
// refer to future dates.
bool speaks_of_the_past(const Surroundings& it) {
  static const RE2 kPast(
      R"(\b(?:\w{2,}[^e]ed|was|were|did|had|got|came|went|took|made|broke|paid|bought|sent|left|met|since|ago)\b[^.!?,;]*$)");
  static const RE2 kFuture(
      R"((?:\b(?:will|shall|should|would|be|is|are|due|by|for|until|to)|'ll)\b[^.!?,;]*$)");
  return it.follows(kPast) && !it.follows(kFuture);
}

bool is_part_of_date(const Surroundings& it, std::string_view year) {
  static const RE2 kShiftBefore(
      R"(\b(?:day|week|fortnight|month|year)s?,? (?:from|after|before|ago|and) $|\b(?:week|month|year)s, $)");
  static const RE2 kShiftAfter(fmt::format(
      R"(,? (?:of )?(?:last|next) (?:week|month|year)\b| week\b| of (?:the|each|every) |)"
      R"( (?:of|in) (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|)"
      R"(,? (?:and |or )?{0} (?:half|days?|weeks?)\b)",
      kSmallNumber));
  static const RE2 kAhead(R"(in )");
  static const RE2 kStartAfter(" (?:from|after|before|of) ");
  static const RE2 kFromNow(" from (?:now|today)");
  static const RE2 kDayOfMonth(
      R"(\d+(?:st|nd|rd|th)? (?:of )?[a-z]+$|[a-z]+\.? \d+(?:st|nd|rd|th)?$|.*月|\d+/)");
  static const RE2 kHanWeekday("(?:.*周.*[天一])$");
  // The last character starts another word in 这周天气 and 下周一起.
  static const RE2 kWordAfter("[气起直般定些下共样]");
  return it.follows(kShiftBefore) || it.precedes(kShiftAfter) ||
         (it.starts(kAhead) && it.precedes(kStartAfter) && !it.precedes(kFromNow)) ||
         (it.starts(kDayOfMonth) && names_another_year(it, year)) ||
         (it.starts(kHanWeekday) && it.precedes(kWordAfter));
}

}  // namespace

bool is_part_of_more(std::string_view text, const Entity& entity) {
  const bool is_amount = entity.kind == Entity::Kind::kAmount;
  if (!is_amount && !entity.is_relative) return false;

  constexpr size_t kNearBytes = 64;
  const auto folded = [](std::string_view part) {
    return text::fold(part, text::Spacing::kSingle);
  };
  const size_t from = utf8_prefix(text, entity.begin - std::min(entity.begin, kNearBytes)).size();
  const Surroundings it{folded(text.substr(from, entity.begin - from)), folded(entity.in(text)),
                        folded(utf8_prefix(text.substr(entity.end), kNearBytes))};
  if (continues_a_number(it) || (entity.is_ahead && speaks_of_the_past(it))) return true;
  return is_amount ? is_part_of_amount(it) : is_part_of_date(it, entity.value.substr(0, 4));
}

}  // namespace ctxvc::entities
