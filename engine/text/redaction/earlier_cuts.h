#pragma once

#include <span>
#include <string>

#include "base/json_view.h"

// A caller that still holds a value may send it again after `forget` has cut the stored copy.
// Nothing of the cut text is kept, so these go by the place of each cut.
namespace ctxvc::privacy {

// `given`, but with each part of `stored` that differs from its own only where `stored` was cut.
std::string with_earlier_cuts(json::View stored, json::View given);

// `given`, with a cut wherever it has as many bytes as one of the cuts in `stored` took, between
// the words that stand around that one. The two may differ in any other way. `lengths` has one for
// each cut.
std::string with_cuts_between_same_words(std::string_view stored, std::span<const size_t> lengths,
                                         std::string given);

size_t count_cuts(std::string_view text);

}  // namespace ctxvc::privacy
