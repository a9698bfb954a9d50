#include "rpc/service/jump_filtered_clock.h"

#include <ctime>
#include <utility>

namespace ctxvc {
namespace {

// A smaller difference is not a jump. It may be a leap second, or a pause between reading the two
// clocks.
constexpr Duration kStepMax = std::chrono::seconds(2);
constexpr int kJumpPerWait = 365;

}  // namespace

Time BootClock::now() const {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Time(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000));
}

JumpFilteredClock::JumpFilteredClock(const Clock& wall, const Clock& steady, Warn warn)
    : wall_(wall), steady_(steady), warn_(std::move(warn)), offset_(wall.now() - steady.now()) {}

Time JumpFilteredClock::now() const {
  const MutexLock lock(mutex_);
  const Time wall = wall_.now();
  const Time ticks = steady_.now();
  const Duration gap = wall - (ticks + offset_);
  if (abs(gap) > kStepMax) {
    if (jump_ == Duration::zero() || abs(gap - jump_) > kStepMax) {
      jump_ = gap;
      jumped_at_ = ticks;
      warn_("the system's clock has jumped; the daemon keeps its own time unless that lasts");
    }
    if (ticks - jumped_at_ < abs(jump_) / kJumpPerWait) return ticks + offset_;
  }
  if (std::exchange(jump_, {}) != Duration::zero()) warn_("following the system's clock again");
  offset_ += gap;
  return wall;
}

Duration JumpFilteredClock::doubted_jump() const {
  const MutexLock lock(mutex_);
  return jump_;
}

}  // namespace ctxvc
