#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "engine/repository/history/context.h"
#include "engine/repository/repository.h"

namespace ctxvc::search {

class Index;

// The indexes of the contexts last searched, within a budget of bytes. Thread-safe, and a writer
// never waits here for an index to be built or read.
class IndexCache {
 public:
  explicit IndexCache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Numbers a search. It never evicts what it has used itself, so one that is larger than the
  // budget still finds a part of its indexes the next time.
  uint64_t begin_search() { return ++searches_; }
  // Calls `read` with the context's index, brought up to date, unless the context has been dropped.
  // `read` must not use another index.
  void use(Repository& repository, const ContextId& id, uint64_t search,
           const std::function<void(const Index&)>& read);
  // It must be told of every change.
  void notice(const ChangeNotice& change);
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
