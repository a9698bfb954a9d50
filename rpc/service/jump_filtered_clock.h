#pragma once

#include <functional>
#include <string_view>

#include "base/mutex.h"
#include "base/time.h"

namespace ctxvc {

// The time since boot, including time spent suspended. It can't be set.
class BootClock final : public Clock {
 public:
  Time now() const override;
};

// The wall clock, ignoring jumps that have not yet lasted long enough to be believed.
//
// A wrong jump forward would drop every context that has a TTL, end every grace period and forget
// every request id. A wrong jump back would revive tokens and postpone erasures. But a clock also
// jumps when it is corrected, or when a virtual machine resumes. So a jump is accepted once it has
// lasted 1/365 of its size: a day for a year, or 10 s for an hour. Until then, time advances by the
// steady clock.
class JumpFilteredClock final : public Clock {
 public:
  // Called when a jump starts or ends, on any thread. It must not read this clock.
  using Warn = std::function<void(std::string_view)>;

  // The two clocks must outlive this one. `wall` is trusted at first, and
  // engine/repository/scheduling/last_seen.h checks it at start-up.
  JumpFilteredClock(const Clock& wall, const Clock& steady, Warn warn);

  Time now() const override;
  // How far the wall clock was ahead of this one at the last reading. Zero unless a jump is being
  // ignored.
  Duration doubted_jump() const;

 private:
  const Clock& wall_;
  const Clock& steady_;
  Warn warn_;

  mutable Mutex mutex_;
  mutable Duration offset_ GUARDED_BY(mutex_);  // Our time minus the steady clock's.
  mutable Duration jump_ GUARDED_BY(mutex_){};
  mutable Time jumped_at_ GUARDED_BY(mutex_);  // By the steady clock.
};

}  // namespace ctxvc
