#pragma once

#include <string_view>

namespace ctxvc {

// How the id in the source of a fetched fact starts. The name of the HTTP source follows.
inline constexpr std::string_view kFetchedSourcePrefix = "sources/";

}  // namespace ctxvc
