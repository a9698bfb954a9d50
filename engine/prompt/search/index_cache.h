#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "engine/prompt/search/index.h"
#include "engine/repository/repository.h"

namespace ctxvc::search {

// The contexts that a query looks in: one, or all under a prefix.
struct Scope {
  std::string name;
  bool is_prefix = false;

  auto operator<=>(const Scope&) const = default;
};

// An index for each of the scopes that were last asked about, within a budget of bytes. The index
// of one context is kept while it is the newest, even if it is larger. Thread-safe, and a writer
// never waits here for an index to be built or read.
class IndexCache {
 public:
  // `on_unstored` is told of each context that had to be indexed from its commits.
  IndexCache(size_t budget_bytes, std::function<void(const ContextId&)> on_unstored)
      : budget_bytes_(budget_bytes), on_unstored_(std::move(on_unstored)) {}

  // Calls `read` with indexes that together have the scope's contexts, up to date. That is one
  // index, unless the scope is too large for the budget. It takes no context's lock, and `read`
  // must take none either, nor use this cache. `held` is a context whose lock the caller has, or
  // null.
  using Read = std::function<void(const Index&)>;
  void use(Repository& repository, const Scope& scope, Context* held, const Read& read);
  // Whether `use` would find the scope's index in memory and free, with little to catch up on.
  bool is_at_hand(const Scope& scope);

  // It must be told of every change.
  void notice(const ChangeNotice& change);
  // Takes out of memory what the indexes have of contexts that were dropped or had something
  // forgotten. Queries pass over that anyway. Call it now and then.
  void scrub();

  size_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Slot;
  class Update;
  using Slots = std::list<std::shared_ptr<Slot>>;

  std::shared_ptr<Slot> enter(const Scope& scope);
  void resize(const Slot& slot, size_t bytes);
  // The caller frees `removed` once it has released the mutex.
  void remove(Slots::iterator slot, Slots& removed) REQUIRES(mutex_);

  const size_t budget_bytes_;
  const std::function<void(const ContextId&)> on_unstored_;
  std::atomic<size_t> memory_bytes_ = 0;
  Mutex mutex_;
  Slots slots_ GUARDED_BY(mutex_);  // The last used first.
  // By the scope's name, for contexts and for prefixes.
  std::array<std::map<std::string, Slots::iterator, std::less<>>, 2> by_name_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::search
