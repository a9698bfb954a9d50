#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "engine/modules/rollouts/rules.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::rollouts {

// The validations of the last `span`, in ten slices, and the breaker's verdict on them.
class RedWindow {
 public:
  void add(const policy::Breaker& rules, const ContextId& reader, bool is_red, Time now);

  // Whether the share of red ones is too high at present: in the last fifth of the span, or as much
  // more of it as makes enough samples. If not, the wait for `is_due` starts again.
  bool is_over(const policy::Breaker& rules, Time now);
  // Whether it has been so for the whole span, and still is.
  bool is_due(const policy::Breaker& rules, Time now);
  // When the present run of red ones began.
  std::optional<Time> over_since() const { return over_since_; }
  // As many as are known.
  std::set<ContextId> red_readers() const;

 private:
  struct Slice {
    Time start;
    uint64_t green = 0;
    uint64_t red = 0;
    std::map<ContextId, uint64_t> red_by_reader;  // The first few readers.

    void add(const Slice& other);
    // Without the excess of the few worst readers, so that they alone decide nothing.
    uint64_t telling_red(const policy::Breaker& rules) const;
  };

  void drop_old(const policy::Breaker& rules, Time now);

  std::deque<Slice> slices_;
  std::optional<Time> over_since_;
  Time last_red_;
};

}  // namespace ctxvc::rollouts
