#pragma once

#include <absl/time/civil_time.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "engine/text/entities/entity.h"

namespace re2 {
class RE2;
}

// The internal parts of `find_entities`. The entities that they add to `found` may overlap.
namespace ctxvc::entities {

// What a pattern's first groups captured. The whole match is number 0.
using Groups = std::array<std::string_view, 6>;
using ReadMatch = std::function<std::optional<Entity>(const Groups&)>;

// Calls `read` on each of the first `kEntitiesMax` matches of `pattern`. Each entity that it
// returns is given the match's span and added to `found`.
void scan(std::string_view text, const re2::RE2& pattern, const ReadMatch& read,
          std::vector<Entity>& found);

// A whole number in digits or in Chinese. Empty if it is neither, or is over a billion or so.
std::optional<int64_t> whole_number(std::string_view text);

// Parts of patterns, each with one group, and what reads them.
inline constexpr std::string_view kMonth =
    "(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
inline constexpr std::string_view kCount =
    R"((\d{1,3}|a|one|two|three|four|five|six|seven|eight|nine|ten))";
inline constexpr std::string_view kHanNumber = R"((\d{1,3}|[一二两三四五六七八九十]{1,3}))";
int month_number(std::string_view month);
int64_t count_in(std::string_view count);

// The index of the word's first three letters in `names`, a run of three-letter abbreviations.
int place_of(std::string_view word, std::string_view names);

void find_amounts(std::string_view text, std::vector<Entity>& found);
void find_dates(std::string_view text, std::optional<absl::CivilDay> today, bool is_zone_unknown,
                std::vector<Entity>& found);

}  // namespace ctxvc::entities
