#pragma once

#include <rocksdb/db.h>

#include <span>

#include "storage/rocksdb/purge_fences.h"
#include "storage/store.h"

namespace ctxvc::storage {

// Compacts the table files that overlap these ranges, so that no live file holds a row of theirs
// that was erased or overwritten before the last flush. No snapshot from before that flush may be
// open. `fences` must be the object in the database's options. If one range fails, the others are
// still compacted before this throws.
void compact_ranges(rocksdb::DB& db, PurgeFences& fences, std::span<const Range> ranges);

// Returns once the logs and tables that have been replaced are deleted. A read, flush or compaction
// keeps every table that was live when it began. Throws kUnavailable if one is left after a minute.
void remove_dead_files(rocksdb::DB& db);

}  // namespace ctxvc::storage
