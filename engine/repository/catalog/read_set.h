#pragma once

#include <vector>

#include "engine/repository/objects/ids.h"

namespace ctxvc {

// The contexts that a call has locked, viewed or read the header of. If the call reads nothing
// else, it can be answered as soon as their writes are durable, whatever other contexts are doing.
struct ReadSet {
  // While it exists, what the repository reads on this thread is added to the set.
  class Recording {
   public:
    explicit Recording(ReadSet& set);
    ~Recording();
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
  };

  // For the repository's own code. They do nothing unless this thread is recording.
  static void add(const ContextId& id);
  static void add_absence();

  std::vector<ContextId> contexts;
  // It looked for a context that wasn't there. Any write may be the one that removed it.
  bool has_absence = false;
};

}  // namespace ctxvc
