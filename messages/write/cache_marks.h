#pragma once

#include <string_view>
#include <vector>

#include "messages/write/writer.h"

namespace ctxvc::messages {

// Where Anthropic's cache marks go. Each list has the JSON of a `cache_control` for each entry of
// the request, which is empty where there is no mark.
struct CacheMarks {
  std::vector<std::string_view> system;
  std::vector<std::string_view> history;
};

// Keeps the caller's marks, and adds ours while there are fewer than the four that a request may
// have. If the caller has made too many, the oldest in the history go.
CacheMarks place_cache_marks(const Request& request);

// Whether the tools and the caller's system messages are long enough to be worth a mark.
bool has_long_start(const Request& request);

}  // namespace ctxvc::messages
