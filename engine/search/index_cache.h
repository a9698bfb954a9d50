#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "engine/history/context.h"

namespace ctxvc::search {

class Index;

// The indexes of the contexts last searched, within a budget of bytes. Thread-safe, and a writer
// never waits here for an index to be built or read.
class IndexCache {
 public:
  using Load = std::function<std::unique_ptr<Context>()>;

  explicit IndexCache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Numbers a search. It never evicts what it has used itself, so one that is larger than the
  // budget still finds a part of its indexes the next time.
  uint64_t begin_search() { return ++searches_; }
  // Calls `read` with the context's index, brought up to date from `load` if need be. Doesn't if
  // `load` returns null. `read` must not use another index.
  // On a shared store, `stored` is the header as it is now, which shows what others have written.
  void use(const ContextId& id, uint64_t search, const Load& load,
           const std::function<void(const Index&)>& read, const Header* stored = nullptr);

  // Call these after the write: the first if it only added, the second if it took anything away.
  void mark_behind(const ContextId& id);
  void discard(const ContextId& id);

  size_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Slot;
  using Slots = std::list<std::shared_ptr<Slot>>;

  std::shared_ptr<Slot> enter(const ContextId& id, uint64_t search);
  void resize(const Slot& slot, size_t bytes);
  // The caller frees `removed` once it has released the mutex.
  void remove(Slots::iterator slot, Slots& removed) REQUIRES(mutex_);

  const size_t budget_bytes_;
  std::atomic<uint64_t> searches_ = 0;
  std::atomic<size_t> memory_bytes_ = 0;
  Mutex mutex_;
  Slots slots_ GUARDED_BY(mutex_);  // The last used first.
  std::map<ContextId, Slots::iterator> by_id_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::search
