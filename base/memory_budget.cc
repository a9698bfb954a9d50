#include "base/memory_budget.h"

#include <algorithm>

#include "base/error.h"

namespace ctxvc {

size_t MemoryBudget::used_bytes() {
  const MutexLock lock(mutex_);
  size_t total = 0;
  for (const auto& [holder, bytes] : by_holder_) total += bytes;
  return total;
}

bool MemoryBudget::change(const void* holder, size_t from, size_t to, bool is_forced) {
  const MutexLock lock(mutex_);
  size_t& held = by_holder_[holder];
  held += to - from;
  size_t total = 0;
  size_t largest = 0;
  for (const auto& [each, bytes] : by_holder_) {
    total += bytes;
    largest = std::max(largest, bytes);
  }
  const size_t counted = total - largest + std::min(largest, bytes_max_ / 2);
  const size_t left_free = std::min(held, bytes_max_ / 8);
  const bool fits = is_forced || to < from || counted + left_free <= bytes_max_;
  if (fits) {
    is_overdrawn_ = counted > bytes_max_;
  } else {
    held -= to - from;
  }
  if (held == 0) by_holder_.erase(holder);
  return fits;
}

MemoryCharge MemoryCharge::for_this_call(MemoryBudget& budget) {
  thread_local const char kThread = 0;
  MemoryCharge charge(budget);
  charge.holder_ = &kThread;
  return charge;
}

MemoryCharge& MemoryCharge::operator=(MemoryCharge&& other) noexcept {
  const size_t bytes = other.bytes_;
  force(0);
  budget_ = other.budget_;
  holder_ = other.holder_;
  force(bytes);
  other.force(0);
  return *this;
}

void MemoryCharge::resize(size_t bytes) {
  if (!try_resize(bytes)) throw Error(ErrorCode::kUnavailable, kMemoryBudgetIsFull);
}

bool MemoryCharge::change(size_t bytes, bool is_forced) {
  const auto counted = [](size_t it) { return it - it % MemoryBudget::kUnitBytes; };
  if (budget_ != nullptr && counted(bytes) != counted(bytes_) &&
      !budget_->change(holder_ != nullptr ? holder_ : this, counted(bytes_), counted(bytes),
                       is_forced))
    return false;
  bytes_ = bytes;
  return true;
}

}  // namespace ctxvc
