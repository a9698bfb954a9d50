#pragma once

#include <kj/async.h>

#include <map>
#include <string>

#include "base/mutex.h"

namespace ctxvc {

// Wakes the calls that wait for a context to change.
class Watchers {
 public:
  // Call on the loop. Resolves at the next `notify` of this name; drop it to stop waiting.
  kj::Promise<void> next_change(std::string_view context);

  // On any thread. An empty name stands for all.
  void notify(std::string_view context);

 private:
  Mutex mutex_;
  std::multimap<std::string, kj::Own<kj::CrossThreadPromiseFulfiller<void>>, std::less<>> waiting_
      GUARDED_BY(mutex_);
};

}  // namespace ctxvc
