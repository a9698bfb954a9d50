#include "base/time.h"

#include <absl/time/time.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace ctxvc {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view name;
  Duration length;
};
// A duration is formatted in the first unit that divides it, so those after "us" are only parsed.
constexpr Unit kUnits[] = {{"d", 24h},    {"h", 1h},      {"m", 1min},    {"s", 1s},
                           {"ms", 1ms},   {"us", 1us},    {"w", 7 * 24h}, {"week", 7 * 24h},
                           {"day", 24h},  {"hour", 1h},   {"hr", 1h},     {"minute", 1min},
                           {"min", 1min}, {"second", 1s}, {"sec", 1s}};

const Unit* unit_named(std::string_view name) {
  if (name.size() > 2 && name.ends_with('s')) name.remove_suffix(1);
  const Unit* unit = std::ranges::find(kUnits, name, &Unit::name);
  return unit == std::end(kUnits) ? nullptr : unit;
}

}  // namespace

Time SystemClock::now() const {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

Time parse_time(std::string_view text) {
  constexpr size_t kDateLength = 10;
  std::string spelled(text);
  // RFC 3339 allows a space for the "T", and SQL and Python print one.
  if (spelled.size() > kDateLength && spelled[kDateLength] == ' ') spelled[kDateLength] = 'T';
  absl::Time time;
  const bool parsed = absl::ParseTime(absl::RFC3339_full, spelled, &time, nullptr) ||
                      absl::ParseTime("%Y-%m-%d%ET%H:%M%Ez", spelled, &time, nullptr);
  if (!parsed || absl::AbsDuration(time - absl::UnixEpoch()) > absl::Hours(24 * 366 * 8030)) {
    refuse(
        "{} is not a time with a date and an offset; write it like 2027-03-01T09:00:00Z or "
        "2027-03-01T09:00:00+09:00",
        in_quotes(text));
  }
  return Time(Duration(absl::ToUnixMicros(time)));
}

std::string format_time(Time time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

Duration parse_duration(std::string_view text) {
  if (text == "0") return Duration::zero();
  // A final capital M could mean months. It is not lower-cased, so it matches no unit and is
  // refused.
  std::string spelled = text.ends_with('M') ? std::string(text) : ascii_lower(text);
  std::erase(spelled, ' ');
  double total_us = 0;
  std::string_view rest = spelled;
  do {
    double count = 0;
    const auto [end, error] =
        std::from_chars(rest.begin(), rest.end(), count, std::chars_format::fixed);
    rest.remove_prefix(end - rest.begin());
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789"));
    const Unit* unit = unit_named(name);
    if (error != std::errc() || !(count >= 0) || unit == nullptr) {
      refuse("{} is not a duration; write a number and a unit, like 500ms, 90s, 5m, 24h or 7d",
             in_quotes(text));
    }
    total_us += count * static_cast<double>(unit->length.count());
    rest.remove_prefix(name.size());
  } while (!rest.empty());
  if (total_us > static_cast<double>(kDurationMax.count())) {
    refuse("the duration {} is over the limit of 1,000 years", in_quotes(text));
  }
  return Duration(std::llround(total_us));
}

std::string format_duration(Duration duration) {
  if (duration == Duration::zero()) return "0s";
  const auto* unit = std::ranges::find_if(
      kUnits, [&](const Unit& each) { return duration % each.length == Duration::zero(); });
  return fmt::format("{}{}", duration / unit->length, unit->name);
}

}  // namespace ctxvc
