#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>

#include "base/mutex.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// A lock for each context's name, and an LRU cache of contexts within a budget of bytes.
// Thread-safe.
class ContextCache {
  struct Slot;

 public:
  // The lock on a name, with access to the name's slot in the cache. To avoid deadlock, a thread
  // that holds one may take another only with `try_lock`.
  class Lock {
   public:
    Lock(Lock&& other) noexcept;
    Lock& operator=(Lock&&) = delete;
    ~Lock();
    void swap(Lock& other) noexcept;

    // False only if `try_lock` timed out.
    bool held() const { return guard_.owns_lock(); }
    const std::string& name() const;
    // The cached context, or null if it isn't loaded. If it has unsaved changes when the lock is
    // released, it is discarded.
    std::unique_ptr<Context>& context() const;

   private:
    friend ContextCache;
    Lock(ContextCache& cache, std::list<Slot>::iterator slot);

    ContextCache* cache_;
    std::list<Slot>::iterator slot_;
    std::unique_lock<std::timed_mutex> guard_;
  };

  // `lent_bytes` says how much of the budget is in use elsewhere.
  ContextCache(size_t budget_bytes, std::function<size_t()> lent_bytes);
  ~ContextCache();

  Lock lock(std::string_view name);
  Lock try_lock(std::string_view name, Duration wait);

  size_t memory_bytes();

 private:
  Lock enter(std::string_view name);
  void leave(Lock& lock);

  const size_t budget_bytes_;
  const std::function<size_t()> lent_bytes_;
  Mutex mutex_;
  std::list<Slot> slots_ GUARDED_BY(mutex_);  // The most recently used first.
  std::unordered_map<std::string_view, std::list<Slot>::iterator> by_name_ GUARDED_BY(mutex_);
  size_t memory_bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace ctxvc
