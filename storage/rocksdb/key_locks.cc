#include "storage/rocksdb/key_locks.h"

#include <algorithm>

namespace ctxvc::storage {

KeyLocks::Stripes KeyLocks::stripes_of(const Batch& batch) {
  // A table's letter and a context's id. All the rows of one context then take one stripe.
  constexpr size_t kHashedBytes = 17;
  const auto start_of = [](std::string_view key) { return key.substr(0, kHashedBytes); };
  Stripes stripes;
  const auto add = [&](std::string_view key) {
    stripes.set(std::hash<std::string_view>()(start_of(key)) % stripes.size());
  };
  for (const Batch::Condition& condition : batch.conditions) add(condition.key);
  for (const auto& [kind, key, operand] : batch.writes) {
    if (kind == Batch::Write::kEraseRange && start_of(key) != start_of(operand))
      return stripes.set();
    add(key);
  }
  return stripes;
}

KeyLocks::Lock::Lock(KeyLocks& locks, const Stripes& stripes) : locks_(locks) {
  MutexLock lock(locks.mutex_);
  place_ = locks.queue_.insert(locks.queue_.end(), stripes);
  locks.released_.wait(lock, [&]() REQUIRES(locks.mutex_) {
    return std::none_of(locks.queue_.begin(), place_,
                        [&](const Stripes& earlier) { return (earlier & stripes).any(); });
  });
}

KeyLocks::Lock::~Lock() {
  const MutexLock lock(locks_.mutex_);
  locks_.queue_.erase(place_);
  locks_.released_.notify_all();
}

}  // namespace ctxvc::storage
