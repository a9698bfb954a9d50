#pragma once

#include "engine/repository/transfer/backup/packs.h"

// Finds what has happened to each context since a backup, and copies just that.
//
// A mark's `head` is a hash of the context's header and refs, which nearly every write changes.
// Its `past` is a hash of what changes when rows are altered or removed, rather than added. Its
// `anchor` is a hash of the newest commit and value that were copied: those are salted, so a data
// folder that was copied or rolled back by other means, and has gone its own way, lacks them.
namespace ctxvc::backup {

// Every context of the store, with a mark that says nothing yet of its commits and values.
Marks survey(storage::Reader& store);

// Returns the packs of a backup of the `current` contexts. `packs` and `marks` are those of the
// backup before, and are empty for a full one.
std::vector<Pack> copy_contexts(storage::Reader& store, const Marks& current, Folder& folder,
                                const std::vector<Pack>& packs, const Marks& marks);

}  // namespace ctxvc::backup
