#pragma once

#include <unordered_map>

#include "engine/repository/history/context.h"

namespace ctxvc {

// When each of a context's commits, notes and journal entries was written. The constructor reads
// them all.
class WriteTimes {
 public:
  explicit WriteTimes(Context& context);

  // Whether the value was written after `time`. False if its time of writing is unknown.
  bool is_after(ValueId id, Time time) const;

 private:
  std::unordered_map<Serial, Time> times_;
};

}  // namespace ctxvc
