#pragma once

#include "base/mutex.h"

namespace ctxvc {

// Each lets one long job of its kind run at a time. They are taken before any context's lock.
struct JobLocks {
  Mutex collection;  // Held while `gc` or a trim removes commits.
  Mutex backup;      // Held while a folder of backups is written to.
  Mutex purge;       // Held while files are rewritten, so that one pass serves all who wait.
};

}  // namespace ctxvc
