#include "engine/repository/catalog/context_cache.h"

#include <utility>

namespace ctxvc {

struct ContextCache::Slot {
  explicit Slot(std::string_view name) : name(name) {}

  const std::string name;
  std::timed_mutex mutex;
  // Guarded by `mutex`. The fields below are guarded by the cache's mutex.
  std::unique_ptr<Context> context;
  size_t users = 0;
  size_t memory_bytes = 0;
};

ContextCache::Lock::Lock(ContextCache& cache, std::list<Slot>::iterator slot)
    : cache_(&cache), slot_(slot), guard_(slot->mutex, std::defer_lock) {}

ContextCache::Lock::Lock(Lock&& other) noexcept
    : cache_(std::exchange(other.cache_, nullptr)),
      slot_(other.slot_),
      guard_(std::move(other.guard_)) {}

ContextCache::Lock::~Lock() {
  if (cache_ != nullptr) cache_->leave(*this);
}

void ContextCache::Lock::swap(Lock& other) noexcept {
  std::swap(cache_, other.cache_);
  std::swap(slot_, other.slot_);
  guard_.swap(other.guard_);
}

const std::string& ContextCache::Lock::name() const { return slot_->name; }
std::unique_ptr<Context>& ContextCache::Lock::context() const { return slot_->context; }

ContextCache::ContextCache(size_t budget_bytes, std::function<size_t()> lent_bytes)
    : budget_bytes_(budget_bytes), lent_bytes_(std::move(lent_bytes)) {}
ContextCache::~ContextCache() = default;

ContextCache::Lock ContextCache::lock(std::string_view name) {
  Lock lock = enter(name);
  lock.guard_.lock();
  return lock;
}

ContextCache::Lock ContextCache::try_lock(std::string_view name, Duration wait) {
  Lock lock = enter(name);
  if (!lock.guard_.try_lock() && wait > Duration::zero())
    std::ignore = lock.guard_.try_lock_for(wait);
  return lock;
}

size_t ContextCache::memory_bytes() {
  const MutexLock guard(mutex_);
  return memory_bytes_;
}

ContextCache::Lock ContextCache::enter(std::string_view name) {
  const MutexLock guard(mutex_);
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    slots_.splice(slots_.begin(), slots_, found->second);
  } else {
    slots_.emplace_front(name);
    by_name_.emplace(slots_.front().name, slots_.begin());
  }
  ++slots_.front().users;
  return {*this, slots_.begin()};
}

void ContextCache::leave(Lock& lock) {
  Slot& slot = *lock.slot_;
  size_t bytes = 0;
  if (lock.held() && slot.context) {
    if (slot.context->has_unsaved_changes() || slot.context->is_new()) {
      slot.context.reset();
    } else if (bytes = slot.context->memory_bytes(); bytes > budget_bytes_ / 2) {
      slot.context->shrink();
      bytes = slot.context->memory_bytes();
    }
  }

  std::list<Slot> evicted;  // Freed after the lock below is released.
  const MutexLock guard(mutex_);
  if (lock.held()) {
    memory_bytes_ += bytes - std::exchange(slot.memory_bytes, bytes);
    lock.guard_.unlock();
  }
  const auto evict = [&](std::list<Slot>::iterator victim) REQUIRES(mutex_) {
    memory_bytes_ -= victim->memory_bytes;
    by_name_.erase(victim->name);
    evicted.splice(evicted.end(), slots_, victim);
  };
  // The context that was just used stays, even if it alone exceeds the budget. Otherwise every turn
  // would have to load it again.
  for (auto after = slots_.end();
       memory_bytes_ + lent_bytes_() > budget_bytes_ && after != slots_.begin();) {
    const auto victim = std::prev(after);
    if (victim->users == 0) {
      evict(victim);
    } else {
      after = victim;
    }
  }
  if (--slot.users == 0 && slot.memory_bytes == 0) evict(lock.slot_);
}

}  // namespace ctxvc
