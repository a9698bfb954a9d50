#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "engine/modules/rollouts/rules.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc::rollouts {

// A sliding window of the validations in the last `span`, kept in ten slices.
class RedWindow {
 public:
  void add(const policy::Breaker& rules, const ContextId& reader, bool is_red, Time now);

  // Whether the share of red validations is too high now. It is measured over the last fifth of the
  // span, or further back if that is needed for enough samples. A false result restarts the wait
  // for `is_due`.
  bool is_over(const policy::Breaker& rules, Time now);
  // Whether the share has been too high for a whole span, and still is.
  bool is_due(const policy::Breaker& rules, Time now);
  // When the current run of red validations began.
  std::optional<Time> over_since() const { return over_since_; }
  // The readers that had red validations, as far as the slices record them.
  std::set<ContextId> red_readers() const;

 private:
  struct Slice {
    Time start;
    uint64_t green = 0;
    uint64_t red = 0;
    std::map<ContextId, uint64_t> red_by_reader;  // Only the first `kContextsMax` readers.

    void add(const Slice& other);
    // The red count, with the worst readers capped at the count of the `min_contexts`-th worst, so
    // that a few readers alone can't trip the breaker.
    uint64_t red_without_outliers(const policy::Breaker& rules) const;
  };

  void drop_old(const policy::Breaker& rules, Time now);

  std::deque<Slice> slices_;
  std::optional<Time> over_since_;
  Time last_red_;
};

}  // namespace ctxvc::rollouts
