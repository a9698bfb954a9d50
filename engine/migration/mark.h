#pragma once

#include <string_view>

namespace ctxvc::migration {

// A store that is being filled has this row instead of its version, so no daemon of any age
// serves it. The value is the source's version row, which tells one store from another.
inline constexpr std::string_view kMarkKey = "M";

}  // namespace ctxvc::migration
