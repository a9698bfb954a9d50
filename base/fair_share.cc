#include "base/fair_share.h"

#include <utility>

namespace ctxvc {

FairShare::Slot::Slot(Slot&& other) noexcept
    : all_(std::exchange(other.all_, nullptr)), caller_(std::move(other.caller_)) {}

FairShare::Slot& FairShare::Slot::operator=(Slot&& other) noexcept {
  std::swap(all_, other.all_);
  std::swap(caller_, other.caller_);
  return *this;
}

FairShare::Slot::~Slot() {
  if (all_ == nullptr) return;
  const MutexLock lock(all_->mutex_);
  ++all_->free_;
  const auto held = all_->held_.find(caller_);
  if (--held->second == 0) all_->held_.erase(held);
}

std::optional<FairShare::Slot> FairShare::try_take(const CallerId& caller) {
  constexpr size_t kHeldPerFreeMax = 3;
  const MutexLock lock(mutex_);
  if (free_ == 0) return std::nullopt;
  size_t& held = held_[caller];
  if (!caller.is_operator() && held >= kHeldPerFreeMax * free_) return std::nullopt;
  ++held;
  --free_;
  return Slot(*this, caller);
}

size_t FairShare::held_by(const CallerId& caller) const {
  const MutexLock lock(mutex_);
  const auto held = held_.find(caller);
  return held == held_.end() ? 0 : held->second;
}

}  // namespace ctxvc
