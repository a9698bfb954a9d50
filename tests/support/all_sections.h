#pragma once

#include "engine/database/database.h"
#include "storage/memory/memory_store.h"

namespace ctxvc::testing {

// Parses policies as a database does, with the sections of every module that the build has.
inline const PolicyCache& all_sections() {
  static storage::MemoryStore store;
  static const SystemClock clock;
  static SecureRandom random;
  static Database database(store, clock, random, {});
  return database.engine().policies;
}

}  // namespace ctxvc::testing
