#pragma once

#include "engine/repository/transfer/backup/packs.h"

// Incremental backup: finds what has changed in each context since the last backup, and copies only
// that. It compares the context's `Extent` in that backup with its present one:
//
// - `head` is a hash of the context's header and refs, which nearly every write changes.
// - `past` is a hash of the fields that change when rows are altered or removed, rather than added.
// - `anchor` is a hash of the newest commit and value that were copied. Those rows are salted, so
//   they differ in a data folder that was copied or rolled back outside ctxvc and has since
//   diverged.
namespace ctxvc::backup {

// Returns the present extent of every context. `anchor`, `last_commit` and `last_value` are not
// filled in yet.
Extents survey(storage::Reader& store);

// Copies the `current` contexts, and returns the new backup's packs. `packs` and `extents` are
// those of the previous backup, and are empty for a full backup.
std::vector<Pack> copy_contexts(storage::Reader& store, const Extents& current, Folder& folder,
                                const std::vector<Pack>& packs, const Extents& extents);

}  // namespace ctxvc::backup
