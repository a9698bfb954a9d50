#pragma once

#include <unordered_map>

#include "engine/repository/history/context.h"

namespace ctxvc {

// When each of a context's commits, notes and journal entries was written. Reads them all.
class WriteTimes {
 public:
  explicit WriteTimes(Context& context);

  // False if nothing says when the value was written.
  bool is_after(ValueId id, Time time) const;

 private:
  std::unordered_map<Serial, Time> times_;
};

}  // namespace ctxvc
