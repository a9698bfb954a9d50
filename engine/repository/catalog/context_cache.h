#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>

#include "base/mutex.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// One lock for each name, and the contexts last used, within a budget of bytes. Thread-safe.
class ContextCache {
  struct Slot;

 public:
  // The lock on a name, and its place in the cache. While one is held, take another only with
  // `try_lock`.
  class Lock {
   public:
    Lock(Lock&& other) noexcept;
    Lock& operator=(Lock&&) = delete;
    ~Lock();

    // False only from `try_lock`.
    bool held() const { return guard_.owns_lock(); }
    const std::string& name() const;
    // Null if it isn't loaded. One that is left with unsaved changes is thrown away.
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
  std::list<Slot> slots_ GUARDED_BY(mutex_);  // The last used first.
  std::unordered_map<std::string_view, std::list<Slot>::iterator> by_name_ GUARDED_BY(mutex_);
  size_t memory_bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace ctxvc
