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

void find_amounts(std::string_view text, std::vector<Entity>& found);
void find_dates(std::string_view text, std::optional<absl::CivilDay> today, bool is_zone_unknown,
                std::vector<Entity>& found);

}  // namespace ctxvc::entities
