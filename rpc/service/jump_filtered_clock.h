#pragma once

#include <functional>
#include <string_view>

#include "base/mutex.h"
#include "base/time.h"

namespace ctxvc {

// The time since boot, suspensions included. Nobody can set it.
class BootClock final : public Clock {
 public:
  Time now() const override;
};

// The wall clock, less the jumps that have not yet lasted long enough to be believed.
//
// A wrong jump forward would drop every context that has a TTL, end every grace period and forget
// every request id. One back would revive tokens and put erasures off. But a clock also jumps
// when it is set right, or when a virtual machine resumes. So a jump is followed once it has
// lasted a day for each year of its size, which is 10 s for an hour. Until then, time runs on
// by the steady clock.
class JumpFilteredClock final : public Clock {
 public:
  // Told of each jump and its end, on any thread. It must not read this clock.
  using Warn = std::function<void(std::string_view)>;

  // The clocks must outlive it. At first, `wall` is believed; lifecycle/last_seen.h checks that.
  JumpFilteredClock(const Clock& wall, const Clock& steady, Warn warn);

  Time now() const override;
  // How far the wall clock was ahead at the last reading. Zero while it is followed.
  Duration doubted_jump() const;

 private:
  const Clock& wall_;
  const Clock& steady_;
  Warn warn_;

  mutable Mutex mutex_;
  mutable Duration offset_ GUARDED_BY(mutex_);  // Our time less the steady clock's.
  mutable Duration jump_ GUARDED_BY(mutex_){};
  mutable Time jumped_at_ GUARDED_BY(mutex_);  // By the steady clock.
};

}  // namespace ctxvc
