#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/repository/repository.h"

// Takes a text out of the names of a context's branches and tags, in its refs and in its journal.
namespace ctxvc {

using Rename = ErasedNames::Rename;

// A new name for each that holds a copy of the texts. `main` keeps its name, and so does a branch
// or tag that another context inherits from, since the link would break.
std::vector<Rename> plan_renames(Repository& repository, Context& context,
                                 const privacy::Redactor& texts);
// Those of another copy of the store whose old names can be found here, with those filled in.
std::vector<Rename> locate_renames(Context& context, std::vector<Rename> renames);

// Both add their changes to the context's batch. A name that is taken is passed over.
void apply_renames(Context& context, const std::vector<Rename>& renames);
void undo_renames(Context& context, const std::vector<Rename>& renames);

}  // namespace ctxvc
