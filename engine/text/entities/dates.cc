// Finds dates in English and Chinese text. A week starts on Monday.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "engine/text/entities/scan.h"

namespace ctxvc::entities {
namespace {

using Day = absl::CivilDay;
using Found = std::optional<Entity>;

constexpr std::string_view kHanWeek = "(?:周|星期|礼拜)";
constexpr int kWeek = 7;

int64_t number(std::string_view text) { return whole_number(text).value_or(0); }

std::optional<Day> valid_day(int64_t year, int64_t month, int64_t day) {
  const Day it(year, month, day);
  return it.month() == month && it.day() == day && year >= 1000 ? std::optional(it) : std::nullopt;
}

Found dated(std::optional<Day> day, double confidence, bool is_relative = false) {
  if (!day) return std::nullopt;
  return Entity{.kind = Entity::Kind::kDate,
                .type = "date",
                .value = absl::FormatCivilTime(*day),
                .confidence = confidence,
                .is_relative = is_relative};
}

// Has a method for each way of writing a date, which reads the groups of its pattern in
// `find_dates`.
class Calendar {
 public:
  Calendar(std::string_view text, Day today) : text_(text), today_(today) {}

  Found year_first(const Groups& it) const {
    return it[2] == it[4] ? dated(valid_day(number(it[1]), number(it[3]), number(it[5])), kCertain)
                          : std::nullopt;
  }

  // If both orders are valid, the month comes first with slashes, and the day with other
  // separators.
  Found year_last(const Groups& it) const {
    const bool has_slash = it[2] == "/";
    if (it[5].empty() ? !has_slash : it[2] != it[4] || (it[5].size() == 2 && !has_slash)) {
      return std::nullopt;
    }
    int64_t month = number(it[has_slash ? 1 : 3]);
    int64_t day = number(it[has_slash ? 3 : 1]);
    if (month > 12) std::swap(month, day);
    // Without a year it may be a fraction, or "24/7".
    if (it[5].empty()) return nearest(month, day, kDoubtful);
    int64_t year = number(it[5]);
    if (it[5].size() == 2) year += year < 69 ? 2000 : 1900;
    return dated(valid_day(year, month, day), day > 12 || day == month ? kLikely : kDoubtful);
  }

  Found month_first(const Groups& it) const { return named(it[1], it[2], it[3]); }
  Found day_first(const Groups& it) const { return named(it[2], it[1], it[3]); }

  Found han_date(const Groups& it) const {
    const int64_t month = number(it[2]);
    const int64_t day = number(it[3]);
    if (it[1].empty()) return nearest(month, day, kLikely);
    const size_t at = std::string_view("前去今明后").find(it[1]);
    if (at == std::string_view::npos) return dated(valid_day(number(it[1]), month, day), kCertain);
    return dated(valid_day(today_.year() + static_cast<int>(at / 3) - 2, month, day), kLikely,
                 true);
  }

  Found near_day(const Groups& it) const {
    const std::string name = ascii_lower(it[2]);
    const int step = name == "tomorrow" ? 1 : name == "yesterday" ? -1 : 0;
    const std::string shift = ascii_lower(it[1]);
    return in_days(step + (shift == "after" ? 1 : shift == "before" ? -1 : 0));
  }

  Found han_near_day(const Groups& it) const {
    const int step = static_cast<int>(std::string_view("前昨今明后").find(it[2]) / 3) - 2;
    // In 以前天气 and 然后天黑, the first character ends another word.
    if (std::abs(step) == 2 && follows(it[0], {"以", "之", "目", "提", "当", "然", "最"}))
      return {};
    return in_days(step + (it[1].empty() ? 0 : step / 2));
  }

  Found days_ago(const Groups& it) const { return in_days(-length_of(it)); }
  Found days_ahead(const Groups& it) const { return in_days(length_of(it)); }

  Found han_days_away(const Groups& it) const {
    return in_days(number(it[1]) * (it[2] == "天" ? 1 : kWeek) * (it[3] == "前" ? -1 : 1));
  }

  // People disagree on "last Monday" and "next Friday" when said on a Wednesday.
  Found weekday(const Groups& it) const {
    const int ahead = days_to(place_of(it[2], "montuewedthufrisatsun"));
    const std::string which = ascii_lower(it[1]);
    if (which == "last") return ahead < 0 ? in_days(ahead, kDoubtful) : in_days(ahead - kWeek);
    if (which == "next") return ahead > 0 ? in_days(ahead, kDoubtful) : in_days(ahead + kWeek);
    return in_days((ahead + kWeek) % kWeek, which == "this" && ahead >= 0 ? kLikely : kDoubtful);
  }

  Found han_weekday(const Groups& it) const {
    // 每周五 is every Friday, and 一周三次 is three times a week.
    if (it[1].empty() && follows(it[0], {"每", "每个", "一", "两"})) return std::nullopt;
    const int ahead = days_to(it[2] == "日" || it[2] == "天" ? 6 : number(it[2]) - 1);
    if (it[1].empty()) return in_days((ahead + kWeek) % kWeek, kDoubtful);
    // In 马上周五 and 等一下周五, the first character may end another word.
    const bool is_unclear = follows(it[0], {"马", "晚", "早", "加", "一"});
    const int sign = it[1].starts_with("上") ? -1 : it[1].starts_with("下") ? 1 : 0;
    return in_days(ahead + sign * kWeek * static_cast<int>(it[1].size() / 3),
                   is_unclear ? kDoubtful : kLikely);
  }

 private:
  Found in_days(int64_t days, double confidence = kLikely) const {
    return dated(today_ + days, confidence, true);
  }

  // Days from today to `weekday` (0 is Monday) of the current week. It may be negative.
  int days_to(int64_t weekday) const {
    return static_cast<int>(weekday) - static_cast<int>(absl::GetWeekday(today_));
  }

  static int64_t length_of(const Groups& it) {
    return count_in(it[1]) * (ascii_lower(it[2]) == "day" ? 1 : kWeek);
  }

  bool follows(std::string_view match, std::initializer_list<std::string_view> words) const {
    const std::string_view before = text_.substr(0, match.data() - text_.data());
    return std::ranges::any_of(words, [&](auto word) { return before.ends_with(word); });
  }

  // The date with this month and day, in the year that puts it nearest to today.
  Found nearest(int64_t month, int64_t day, double confidence) const {
    constexpr int kDaysWithoutDoubt = 120;
    std::optional<Day> best;
    for (const int step : {0, 1, -1}) {
      const auto it = valid_day(today_.year() + step, month, day);
      if (it && (!best || std::abs(*it - today_) < std::abs(*best - today_))) best = it;
    }
    const bool is_far = best && std::abs(*best - today_) > kDaysWithoutDoubt;
    Found found = dated(best, is_far ? kDoubtful : confidence, true);
    if (found) found->lacks_year = true;
    return found;
  }

  Found named(std::string_view name, std::string_view day, std::string_view year) const {
    const int month = month_number(name);
    // An implausible year is doubtful: in "Dec 28 1430", 1430 is a time of day.
    if (!year.empty())
      return dated(valid_day(number(year), month, number(day)),
                   year >= "1900" && year < "2100" ? kCertain : kDoubtful);
    return nearest(month, number(day), name == "may" || name == "march" ? kDoubtful : kLikely);
  }

  std::string_view text_;
  Day today_;
};

struct Form {
  RE2 pattern;
  Found (Calendar::*read)(const Groups&) const;
};

}  // namespace

void find_dates(std::string_view text, std::optional<Day> today, bool is_zone_unknown,
                std::vector<Entity>& found) {
  constexpr std::string_view kDay = R"((\d{1,2})(?:st|nd|rd|th)?)";
  constexpr std::string_view kYear = R"((?:(?:,| of)?\s(\d{4}))?\b)";
  static const std::array<Form, 12> kForms = {{
      {R"(\b(\d{4})([-/.])(\d\d?)([-/.])(\d\d?)(?:T\d\d:\d\d(?::\d\d)?|\b))",
       &Calendar::year_first},
      {R"(\b(\d\d?)([-/.])(\d\d?)(?:([-/.])(\d{4}|\d\d))?\b)", &Calendar::year_last},
      {fmt::format(R"((?i)\b{}\.? {}{})", kMonth, kDay, kYear), &Calendar::month_first},
      {fmt::format(R"((?i)\b{} (?:of )?{}{})", kDay, kMonth, kYear), &Calendar::day_first},
      {fmt::format(
           R"((?:(\d{{4}}|[〇零一二三四五六七八九]{{4}}|[前去今明后]) ?年 ?)?{0} ?月 ?{0} ?[日号])",
           kHanNumber),
       &Calendar::han_date},
      {R"((?i)\b(?:day (after|before) )?(today|tonight|tomorrow|yesterday)\b)",
       &Calendar::near_day},
      {"(大)?([前昨今明后])[天晚]", &Calendar::han_near_day},
      {fmt::format(R"((?i)\b{} (day|week)s? ago\b)", kCount), &Calendar::days_ago},
      {fmt::format(R"((?i)\bin {} (day|week)s?\b)", kCount), &Calendar::days_ahead},
      {fmt::format("{} ?个?(天|{})[以之]?([前后])", kHanNumber, kHanWeek),
       &Calendar::han_days_away},
      {R"((?i)\b(?:(last|this|next) )?((?:mon|tues|wednes|thurs|fri|satur|sun)day)\b)",
       &Calendar::weekday},
      {fmt::format("(?:(上上?|下下?|这|本)个?)?{}([一二三四五六日天])", kHanWeek),
       &Calendar::han_weekday},
  }};
  // If today is unknown, any day serves to locate the dates. A leap year lets February 29 match.
  const Calendar calendar(text, today.value_or(Day(2000, 7, 1)));
  for (const Form& form : kForms) {
    const auto read = [&](const Groups& groups) {
      Found date = (calendar.*form.read)(groups);
      if (date && today)
        date->is_ahead = date->is_relative && date->value > absl::FormatCivilTime(*today);
      if (date && date->is_relative && !today) {
        date->value.clear();
        date->confidence = kDoubtful;
      } else if (date && date->is_relative && is_zone_unknown) {
        for (const int step : {-1, 1}) {
          const Found elsewhere = (Calendar(text, *today + step).*form.read)(groups);
          if (!elsewhere || elsewhere->value != date->value) date->confidence = kDoubtful;
        }
      }
      return date;
    };
    scan(text, form.pattern, read, found);
  }
}

}  // namespace ctxvc::entities
