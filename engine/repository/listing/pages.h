#pragma once

#include <functional>

#include "engine/repository/history/page.h"
#include "engine/repository/repository.h"

// One page of an answer that runs through many contexts, in the order of their names.
namespace ctxvc {

// Gives some of the contexts whose names come after this one, in order, or none at the end.
using NamesAfter = std::function<std::vector<Names::Entry>(const std::string&)>;
NamesAfter names_under(Repository& repository, std::string_view prefix);

// Adds a context's part to the page, from its own cursor on. Returns its next cursor, or nothing at
// its end.
using AddPart = std::function<std::string(const Transaction&, std::string_view page)>;

// Returns the cursor of the next page, or nothing after the last.
std::string page_across(Repository& repository, const NamesAfter& names_after,
                        std::string_view page, PageBudget& budget, const AddPart& add_part);

}  // namespace ctxvc
