#pragma once

#include <string>

#include "base/json_view.h"

// A caller that still holds a value may send it again after `forget` has cut the stored copy.
// Nothing of the cut text is kept, so these go by the place of each cut.
namespace ctxvc::privacy {

// `given`, but with each part of `stored` that differs from its own only where `stored` was cut.
std::string with_earlier_cuts(json::View stored, json::View given);

size_t count_cuts(std::string_view text);

}  // namespace ctxvc::privacy
