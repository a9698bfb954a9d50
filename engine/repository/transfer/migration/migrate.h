#pragma once

#include <cstdint>
#include <functional>

#include "base/crypto.h"
#include "base/time.h"
#include "storage/store.h"

namespace ctxvc::migration {

struct Options {
  bool with_damaged = false;
  // Called after each batch, with the number of rows that this run has written.
  std::function<void(uint64_t)> on_progress;
};

struct Migrated {
  bool resumed = false;
  uint64_t rows = 0;
  uint64_t rows_written = 0;  // By this run, deletions included.
  uint64_t contexts = 0;
  uint64_t commits = 0;
  uint64_t problems = 0;  // That `verify` finds, in the source as in the target.
};

// Makes `target` a copy of `source`, with every id, compares their rows and verifies the copy.
// Only then can the target be served. The source is only read, once it has the present format.
// After a failure or a crash, another call goes on from what the target has, whatever has happened
// to the source.
//
// Throws kInvalid if the source holds no store, or if the target holds anything but an unfinished
// or exact copy of it; kUnavailable if the source is written to meanwhile; and kDamaged if the copy
// doesn't verify, unless `with_damaged`.
Migrated migrate(storage::Store& source, storage::Store& target, const Clock& clock, Random& random,
                 const Options& options = {});

}  // namespace ctxvc::migration
