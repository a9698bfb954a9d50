#include "engine/text/entities/finder.h"

#include <absl/time/time.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "base/text.h"
#include "engine/text/entities/scan.h"
#include "engine/text/entities/surroundings.h"

namespace ctxvc::entities {
namespace {

constexpr absl::CivilDay kEpoch(1970, 1, 1);

std::optional<absl::TimeZone> zone_named(const std::string& name) {
  static const RE2 kOffset(R"((?:UTC)?([+-])(0\d|1[0-4]):([0-5]\d))");
  static const RE2 kName(R"([A-Z][\w+-]{0,30}(?:/[A-Z][\w+-]{0,30}){0,2})");
  if (name == "UTC" || name == "Z") return absl::UTCTimeZone();
  std::string sign;
  int hours = 0;
  int minutes = 0;
  if (RE2::FullMatch(name, kOffset, &sign, &hours, &minutes)) {
    return absl::FixedTimeZone((sign == "-" ? -60 : 60) * (hours * 60 + minutes));
  }
  // The name may come from a user, so check it first: Abseil would open any path, and caches every
  // name that fails to load.
  absl::TimeZone zone;
  std::error_code ignored;
  const bool is_loaded = RE2::FullMatch(name, kName) &&
                         std::filesystem::is_regular_file("/usr/share/zoneinfo/" + name, ignored) &&
                         absl::LoadTimeZone(name, &zone);
  return is_loaded ? std::optional(zone) : std::nullopt;
}

void guess_ids(std::string_view text, std::vector<Entity>& found) {
  static const RE2 kWord(R"(#?(?:\w[\w.@/-]*)?\d(?:[\w.@/-]*\w)?)");
  static const RE2 kId(R"([A-Za-z]|\d{4})");
  static const RE2 kQuantity(R"([\d.-]+[a-z]{1,4})");  // Such as 20th or 1.5kg.
  const auto read = [](const Groups& match) -> std::optional<Entity> {
    const std::string word(match[0]);
    const bool is_id =
        word.size() >= 4 && RE2::PartialMatch(word, kId) && !RE2::FullMatch(word, kQuantity);
    return is_id ? std::optional(Entity{.type = "id", .value = word}) : std::nullopt;
  };
  scan(text, kWord, read, found);
}

}  // namespace

std::vector<Entity> find_entities(std::string_view text, const FindOptions& options) {
  const std::string_view whole = text;
  text = utf8_prefix(text, kTextBytesMax);
  std::vector<Entity> found;
  if (options.lexicon.patterns) {
    for (const Patterns::Shape& shape : options.lexicon.patterns->shapes) {
      const auto read = [&](const Groups& match) {
        return Entity{.type = shape.name, .value = std::string(match[0])};
      };
      scan(text, *shape.pattern, read, found);
    }
  }
  if (options.lexicon.aliases) {
    for (const auto& [begin, end, entry] : options.lexicon.aliases->spellings.find(text)) {
      const double confidence = entry->meanings.size() == 1 ? kCertain : kDoubtful;
      found.push_back({Entity::Kind::kAlias, "alias", "", begin, end, confidence});
    }
  }
  const bool has_patterns = options.lexicon.patterns && !options.lexicon.patterns->shapes.empty();
  if (options.guesses_ids && !has_patterns) guess_ids(text, found);
  find_amounts(text, found);
  std::optional<absl::CivilDay> today;
  if (options.today) today = kEpoch + options.today->time_since_epoch().count();
  find_dates(text, today, options.is_zone_unknown, found);

  std::ranges::stable_sort(found, [](const Entity& a, const Entity& b) {
    return std::tie(a.begin, b.end) < std::tie(b.begin, a.end);
  });
  // Drop overlaps, and matches inside a longer word or number, which would be false ids.
  std::vector<Entity> kept;
  for (Entity& it : found) {
    const bool is_free = kept.empty() || kept.back().end <= it.begin;
    const bool is_cut = it.end == text.size() && text.size() < whole.size();
    if (is_free && !is_cut && !is_inside_word(text, it.begin) &&
        (it.kind == Entity::Kind::kDate || !is_inside_word(text, it.end))) {
      if (it.kind >= Entity::Kind::kAmount && is_part_of_more(text, it)) it.confidence = kDoubtful;
      kept.push_back(std::move(it));
    }
    if (kept.size() == kEntitiesMax) break;
  }
  return kept;
}

double density(std::span<const Entity> entities, size_t text_bytes) {
  double bytes = 0;
  for (const Entity& entity : entities) bytes += static_cast<double>(entity.end - entity.begin);
  return text_bytes == 0 ? 0 : bytes / static_cast<double>(text_bytes);
}

double entity_density(std::string_view text, const Lexicon& lexicon) {
  // Search in chunks that are too short to hold more than `kEntitiesMax` entities.
  constexpr size_t kStretchBytes = 2 * kEntitiesMax;
  double sum = 0;
  for (std::string_view rest = text; !rest.empty();) {
    size_t size = std::min(rest.size(), kStretchBytes);
    if (const size_t line = rest.substr(0, size).rfind('\n'); size < rest.size() && line < size) {
      size = line + 1;
    }
    sum += density(find_entities(rest.substr(0, size), {lexicon}), text.size());
    rest.remove_prefix(size);
  }
  return sum;
}

std::optional<std::chrono::local_days> day_in(const std::string& zone, Time time) {
  const std::optional<absl::TimeZone> found = zone_named(zone);
  if (!found) return std::nullopt;
  const absl::Time instant = absl::FromUnixMicros(time.time_since_epoch().count());
  return std::chrono::local_days(std::chrono::days(absl::ToCivilDay(instant, *found) - kEpoch));
}

}  // namespace ctxvc::entities
