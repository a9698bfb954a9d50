#include "engine/text/entities/periods.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "engine/text/entities/scan.h"

namespace ctxvc::entities {
namespace {

using std::chrono::days, std::chrono::sys_days;
using MaybePeriod = std::optional<Period>;

constexpr absl::CivilDay kDayZero(1970, 1, 1);

sys_days in_chrono(absl::CivilDay day) { return sys_days(days(day - kDayZero)); }

// Has a method for each way of naming more than a day, which reads the groups of its pattern in
// `find_periods`.
class Spans {
 public:
  explicit Spans(absl::CivilDay today) : today_(today) {}

  // Alone, "may" and "march" are mostly verbs.
  MaybePeriod named_month(const Groups& it) const {
    if (it[1].empty() && it[3].empty()) return std::nullopt;
    return part_of_month(it[3], month_number(it[2]), ascii_lower(it[1]));
  }

  MaybePeriod han_month(const Groups& it) const {
    return part_of_month(it[1], whole_number(it[2]).value_or(0), it[3]);
  }

  MaybePeriod year(const Groups& it) const {
    return months(absl::CivilMonth(whole_number(it[1].empty() ? it[2] : it[1]).value_or(0), 1), 12);
  }

  MaybePeriod season(const Groups& it) const {
    const std::string name = ascii_lower(it[2]);
    const int start = name == "fall" ? 9 : 3 + 3 * place_of(name, "sprsumautwin");
    absl::CivilMonth first(it[3].empty() ? today_.year() : whole_number(it[3]).value_or(0), start);
    const bool is_last = ascii_lower(it[1]) == "last";
    while (it[3].empty() && is_last && first + 3 > absl::CivilMonth(today_)) first -= 12;
    Period period = months(first, 3);
    period.recurs = it[3].empty() && !is_last;
    return period;
  }

  MaybePeriod this_or_last(const Groups& it) const {
    const std::string which = ascii_lower(it[1]);
    Period period = back(ascii_lower(it[2]), which == "this" ? 0 : 1);
    if (which == "past") period.last = in_chrono(today_);
    return period;
  }

  MaybePeriod ago(const Groups& it) const { return back(ascii_lower(it[2]), count_in(it[1])); }

  MaybePeriod han_this_or_last(const Groups& it) const {
    const int count = is_among(it[1], {"这", "本", "今"}) ? 0
                      : is_among(it[1], {"上上", "前"})   ? 2
                                                          : 1;
    return back(han_unit(it[2]), count);
  }

  MaybePeriod han_ago(const Groups& it) const {
    return back(han_unit(it[2]), whole_number(it[1]).value_or(0));
  }

 private:
  static std::string_view han_unit(std::string_view unit) {
    return unit == "年" ? "year" : unit == "月" ? "month" : unit == "周末" ? "weekend" : "week";
  }

  static Period months(absl::CivilMonth first, int count) {
    return {in_chrono(first), in_chrono(first + count) - days(1)};
  }

  MaybePeriod part_of_month(std::string_view year, int64_t month, std::string_view part) const {
    if (month < 1 || month > 12) return std::nullopt;
    Period period = months(absl::CivilMonth(whole_number(year).value_or(today_.year()), month), 1);
    period.recurs = year.empty();
    const bool is_middle = is_among(part, {"mid", "中旬"});
    const bool is_end = is_among(part, {"late", "end of", "下旬", "底", "末"});
    period.first += days(is_end ? 20 : is_middle ? 10 : 0);
    if (is_middle || is_among(part, {"early", "初", "上旬"})) period.last = period.first + days(9);
    return period;
  }

  // The week, month or year that lies `count` before the present one.
  Period back(std::string_view unit, int64_t count) const {
    if (unit == "month") return months(absl::CivilMonth(today_) - count, 1);
    if (unit == "year") return months(absl::CivilMonth(today_.year() - count, 1), 12);
    const sys_days monday =
        in_chrono(today_ - static_cast<int>(absl::GetWeekday(today_)) - 7 * count);
    return {monday + days(unit == "weekend" ? 5 : 0), monday + days(6)};
  }

  absl::CivilDay today_;
};

struct SpanForm {
  RE2 pattern;
  MaybePeriod (Spans::*read)(const Groups&) const;
};

void find_days(std::string_view text, absl::CivilDay today, std::vector<Period>& found) {
  std::vector<Entity> dates;
  find_dates(text, today, /*is_zone_unknown=*/false, dates);
  for (const Entity& date : dates) {
    absl::CivilDay day;
    // With no year, digits around a slash are more often a fraction.
    const bool is_fraction = date.lacks_year && date.in(text).find('/') != std::string_view::npos;
    if ((date.is_ahead && !date.lacks_year) || is_fraction ||
        !absl::ParseCivilTime(date.value, &day))
      continue;
    found.push_back({in_chrono(day), in_chrono(day), date.lacks_year, date.begin, date.end});
  }
}

}  // namespace

int Period::distance_to(sys_days day) const {
  constexpr double kDaysInYear = 365.2425;
  if (recurs) {
    // Move the day by whole years, to where it is nearest.
    const auto apart = static_cast<double>((first + (last - first) / 2 - day).count());
    const std::chrono::year_month_day date(day);
    day = date + std::chrono::years(std::lround(apart / kDaysInYear));
  }
  return static_cast<int>((day < first ? day - first : std::max(day - last, days(0))).count());
}

std::vector<Period> find_periods(std::string_view text, sys_days today) {
  constexpr std::string_view kHanUnit = "(周末|周|週|星期|礼拜|月|年)";
  static const std::array<SpanForm, 8> kForms = {{
      {fmt::format(
           R"((?i)\b(?:(in|of|during|since|last|early|mid|late|end of)[ -])?{}\b(?:(?:,| of)? (\d{{4}})\b)?)",
           kMonth),
       &Spans::named_month},
      {fmt::format(R"((?:(\d{{4}}) ?年 ?)?{} ?月份?(初|上旬|中旬|下旬|底|末)?)", kHanNumber),
       &Spans::han_month},
      {R"((?i)\b(?:in|of|during) ((?:19|20)\d\d)\b|((?:19|20)\d\d) ?年)", &Spans::year},
      {R"((?i)\b(in|during|this|last)(?: the)? (spring|summer|autumn|fall|winter)\b(?:(?: of)? (\d{4})\b)?)",
       &Spans::season},
      {R"((?i)\b(this|last|past) (weekend|week|month|year)\b)", &Spans::this_or_last},
      {fmt::format(R"((?i)\b{} (week|month|year)s? ago\b)", kCount), &Spans::ago},
      {fmt::format("(上上|上|这|本|今|去|昨|前|先)个?{}", kHanUnit), &Spans::han_this_or_last},
      {fmt::format("{} ?[个ヶか]?{}[以之]?前", kHanNumber, kHanUnit), &Spans::han_ago},
  }};
  text = utf8_prefix(text, kTextBytesMax);
  const absl::CivilDay day = kDayZero + today.time_since_epoch().count();
  std::vector<Period> found;
  for (const SpanForm& form : kForms) {
    std::vector<Entity> none;
    const auto read = [&](const Groups& groups) -> std::optional<Entity> {
      if (MaybePeriod period = (Spans(day).*form.read)(groups)) {
        period->begin = groups[0].data() - text.data();
        period->end = period->begin + groups[0].size();
        found.push_back(*period);
      }
      return std::nullopt;
    };
    scan(text, form.pattern, read, none);
  }
  find_days(text, day, found);

  // Of two that overlap, the one that reaches further says more: "in May" is part of "in May 8".
  std::ranges::stable_sort(found, [](const Period& a, const Period& b) {
    return std::tie(b.end, a.begin) < std::tie(a.end, b.begin);
  });
  std::vector<Period> periods;
  for (const Period& each : found) {
    if (periods.empty() || each.end <= periods.back().begin) periods.push_back(each);
  }
  return periods;
}

}  // namespace ctxvc::entities
