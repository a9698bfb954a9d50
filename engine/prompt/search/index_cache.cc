#include "engine/prompt/search/index_cache.h"

#include <utility>

#include "base/mutex.h"
#include "engine/prompt/search/index.h"

namespace ctxvc::search {

// A slot is listed before its context is read. So a write either is in what was read, or finds the
// slot; and a slot that has been discarded is never listed again.
struct IndexCache::Slot {
  explicit Slot(const ContextId& id) : id(id) {}

  const ContextId id;
  std::atomic<bool> is_behind = true;
  Mutex mutex;
  Index index GUARDED_BY(mutex);
  uint64_t last_search = 0;
  size_t memory_bytes = 0;
};

void IndexCache::use(Repository& repository, const ContextId& id, uint64_t search,
                     const std::function<void(const Index&)>& read) {
  constexpr size_t kBookkeepingBytes = 256;
  const std::shared_ptr<Slot> slot = enter(id, search);
  const MutexLock guard(slot->mutex);
  // No notice comes of another daemon's write.
  const auto changed_elsewhere = [&]() REQUIRES(slot->mutex) {
    const auto stored = repository.summary_of(id);
    return !stored || stored->version != slot->index.version();
  };
  if (slot->is_behind.exchange(false) || (repository.is_shared() && changed_elsewhere())) {
    const auto give_up = [&]() REQUIRES(slot->mutex) {
      slot->index = {};
      slot->is_behind = true;
      discard(id);
    };
    try {
      const View context = repository.view(id);
      if (!context) return give_up();
      slot->index.catch_up(*context);
    } catch (...) {
      give_up();
      throw;
    }
    resize(*slot, slot->index.memory_bytes() + kBookkeepingBytes);
  }
  read(slot->index);
}

void IndexCache::notice(const ChangeNotice& change) {
  const ContextId& id = change.context;
  if (change.kind != ChangeNotice::Kind::kGrew) return discard(id);
  const MutexLock guard(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) (*found->second)->is_behind = true;
}

void IndexCache::discard(const ContextId& id) {
  Slots removed;
  const MutexLock guard(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) remove(found->second, removed);
}

std::shared_ptr<IndexCache::Slot> IndexCache::enter(const ContextId& id, uint64_t search) {
  const MutexLock guard(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) {
    slots_.splice(slots_.begin(), slots_, found->second);
  } else {
    slots_.push_front(std::make_shared<Slot>(id));
    by_id_.emplace(id, slots_.begin());
  }
  slots_.front()->last_search = search;
  return slots_.front();
}

void IndexCache::resize(const Slot& slot, size_t bytes) {
  Slots removed;
  const MutexLock guard(mutex_);
  const auto found = by_id_.find(slot.id);
  if (found == by_id_.end() || found->second->get() != &slot) return;
  const Slots::iterator place = found->second;
  memory_bytes_ += bytes - std::exchange((*place)->memory_bytes, bytes);
  while (bytes <= budget_bytes_ && memory_bytes_ > budget_bytes_ &&
         slots_.back()->last_search < slot.last_search) {
    remove(std::prev(slots_.end()), removed);
  }
  if (memory_bytes_ > budget_bytes_) remove(place, removed);
}

void IndexCache::remove(Slots::iterator slot, Slots& removed) {
  memory_bytes_ -= (*slot)->memory_bytes;
  by_id_.erase((*slot)->id);
  removed.splice(removed.end(), slots_, slot);
}

}  // namespace ctxvc::search
