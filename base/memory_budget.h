#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <utility>

#include "base/mutex.h"

namespace ctxvc {

// A bound on the memory that calls hold outside the caches: requests, answers, uploads, and the
// contexts and lists that a call reads for itself. Thread-safe.
//
// A holder is one charge, or all the charges of one call. The largest holder counts for at most
// half of the budget. So a job that needs more than the whole budget, such as verifying a huge
// context, can still run, and leaves the other half to the rest. A holder must also leave as much
// free as it takes, up to an eighth of the budget. So large calls are refused while there is still
// room for smaller ones.
class MemoryBudget {
 public:
  static constexpr size_t kDefaultBytes = size_t{256} << 20;
  // Charges are counted in whole units of this size. So a smaller one costs nothing and is never
  // refused, and ordinary turns go on while large calls have used the budget up.
  static constexpr size_t kUnitBytes = size_t{64} << 10;

  explicit MemoryBudget(size_t bytes_max) : bytes_max_(bytes_max) {}

  size_t bytes_max() const { return bytes_max_; }
  size_t used_bytes();
  // Whether `MemoryCharge::force` has taken it past its bound.
  bool is_overdrawn() const { return is_overdrawn_; }
  // What to charge for a request of this size. On its way to the store it is copied about three
  // times. The cap leaves room for whatever else its call needs, such as an upload.
  size_t cost_of_request(size_t bytes) const {
    return bytes < kUnitBytes ? bytes : std::min(4 * bytes, bytes_max_ / 8 * 3);
  }

 private:
  friend class MemoryCharge;

  bool change(const void* holder, size_t from, size_t to, bool is_forced);

  const size_t bytes_max_;
  std::atomic<bool> is_overdrawn_ = false;
  Mutex mutex_;
  std::map<const void*, size_t> by_holder_ GUARDED_BY(mutex_);
};

// Counts some bytes against a budget, which must outlive it, until it is destroyed. Not
// thread-safe.
class MemoryCharge {
 public:
  // Counts nothing.
  MemoryCharge() = default;
  explicit MemoryCharge(MemoryBudget& budget) : budget_(&budget) {}
  // All such charges of one thread have one holder, so that a call is never refused for what it
  // holds itself.
  static MemoryCharge for_this_call(MemoryBudget& budget);

  MemoryCharge(MemoryCharge&& other) noexcept { *this = std::move(other); }
  MemoryCharge& operator=(MemoryCharge&& other) noexcept;
  ~MemoryCharge() { force(0); }

  size_t bytes() const { return bytes_; }
  // Returns false, and changes nothing, if the budget has no room for so many bytes.
  [[nodiscard]] bool try_resize(size_t bytes) { return change(bytes, /*is_forced=*/false); }
  // Throws kUnavailable instead.
  void resize(size_t bytes);
  // Counts the bytes even past the budget, for memory that is in use already.
  void force(size_t bytes) { change(bytes, /*is_forced=*/true); }

 private:
  bool change(size_t bytes, bool is_forced);

  MemoryBudget* budget_ = nullptr;
  const void* holder_ = nullptr;  // Null if the charge is its own holder.
  size_t bytes_ = 0;
};

// The message of a call that is refused for lack of room.
inline constexpr char kMemoryBudgetIsFull[] =
    "other large calls have used up the daemon's `memory_budget`; try again later";

}  // namespace ctxvc
