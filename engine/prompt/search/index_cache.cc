#include "engine/prompt/search/index_cache.h"

#include <set>
#include <utility>

namespace ctxvc::search {

// A slot is listed before its contexts are read. So a write either is in what was read, or finds
// the slot.
struct IndexCache::Slot {
  explicit Slot(Scope scope) : scope(std::move(scope)) {}

  void reset() REQUIRES(mutex) {
    index = {};
    is_whole = false;
    left_over.clear();
  }

  const Scope scope;

  Mutex mutex;
  Index index GUARDED_BY(mutex);
  // Whether each of the scope's contexts is in the index, in `left_over` or in `changed`.
  bool is_whole GUARDED_BY(mutex) = false;
  std::vector<ContextId> left_over GUARDED_BY(mutex);  // The index has no room for them.

  // The cache's mutex guards these.
  std::set<ContextId> changed;
  std::set<ContextId> outdated;  // Since the last `scrub`.
  bool has_removed = false;      // Whether a query has removed a member since then.
  size_t notices = 0;            // Since it was last used.
  size_t memory_bytes = 0;
  bool is_listed = true;
};

// Brings a slot's index up to date. The contexts that it has no room for are left over.
class IndexCache::Update {
 public:
  Update(const IndexCache& cache, Repository& repository, Context* held)
      : cache_(cache), repository_(repository), held_(held) {}

  std::vector<ContextId> run(Slot& slot, std::set<ContextId> changed) REQUIRES(slot.mutex) {
    Index& index = slot.index;
    if (index.is_mostly_removed() ||
        (slot.scope.is_prefix && index.memory_bytes() > cache_.budget_bytes_)) {
      slot.reset();
    }
    // No notice comes of another daemon's write.
    if (!slot.is_whole || repository_.is_shared()) add_differences(slot.scope, index, changed);
    changed.insert(slot.left_over.begin(), slot.left_over.end());
    std::vector<ContextId> left_over;
    // Ids sort as the rows are stored.
    for (const ContextId& id : changed) {
      // Some of the budget is kept for the members to grow in.
      const bool has_room =
          !slot.scope.is_prefix || index.memory_bytes() < cache_.budget_bytes_ / 8 * 7;
      has_room || index.find(id) != nullptr ? catch_up(index, id) : left_over.push_back(id);
    }
    index.settle();
    slot.is_whole = true;
    return slot.left_over = std::move(left_over);
  }

  void catch_up(Index& index, const ContextId& id) {
    if (held_ != nullptr && held_->id() == id) return take(index, *held_);
    // One context's lost race must not restart a query of thousands.
    repository_.resuming([&] {
      const View context = repository_.view(id);
      context ? take(index, *context) : index.remove(id);
    });
  }

 private:
  void take(Index& index, Context& context) {
    const bool is_new = index.find(context.id()) == nullptr;
    if (!index.catch_up(context, analyser_) && is_new) cache_.on_unstored_(context.id());
  }

  void add_differences(const Scope& scope, const Index& index, std::set<ContextId>& changed) const {
    std::vector<ContextId> ids;
    if (scope.is_prefix) {
      repository_.names().for_each(scope.name,
                                   [&](const Names::Entry& it) { ids.push_back(it.id); });
    } else if (held_ != nullptr && held_->name() == scope.name) {
      ids.push_back(held_->id());
    } else if (const std::optional<ContextId> id = repository_.names().find(scope.name)) {
      ids.push_back(*id);
    }
    std::ranges::sort(ids);
    std::vector<ContextId> known;
    for (const Index::Member& member : index.members()) {
      if (member.name.empty()) continue;
      std::ranges::binary_search(ids, member.id) ? known.push_back(member.id)
                                                 : void(changed.insert(member.id));
    }
    for (const ContextId& id : ids) {
      if (index.find(id) == nullptr) changed.insert(id);
    }
    if (!repository_.is_shared()) return;
    if (held_ != nullptr && std::erase(known, held_->id()) > 0 &&
        held_->save_version() != index.find(held_->id())->version) {
      changed.insert(held_->id());
    }
    std::set<ContextId> unconfirmed(known.begin(), known.end());
    for (const Repository::Summary& stored : repository_.summaries_of(known)) {
      if (stored.version == index.find(stored.id)->version) unconfirmed.erase(stored.id);
    }
    changed.merge(unconfirmed);
  }

  const IndexCache& cache_;
  Repository& repository_;
  Context* held_;
  Analyser analyser_;
};

void IndexCache::use(Repository& repository, const Scope& scope, Context* held, const Read& read) {
  constexpr size_t kBookkeepingBytes = 256;
  // The members of a prefix may have been added or removed by other calls.
  if (scope.is_prefix) ReadSet::add_absence();
  const std::shared_ptr<Slot> slot = enter(scope);
  Update update(*this, repository, held);
  std::vector<ContextId> left_over;
  {
    const MutexLock one_query(slot->mutex);
    std::set<ContextId> changed;
    {
      const MutexLock guard(mutex_);
      changed.swap(slot->changed);
      slot->notices = 0;
      // A slot that is no longer listed has missed notices.
      if (!slot->is_listed) slot->reset();
    }
    try {
      left_over = update.run(*slot, std::move(changed));
    } catch (...) {
      slot->reset();
      resize(*slot, kBookkeepingBytes);
      throw;
    }
    resize(*slot, slot->index.memory_bytes() + scope.name.size() + kBookkeepingBytes);
    if (slot->index.has_unscrubbed()) {
      const MutexLock guard(mutex_);
      slot->has_removed = true;
    }
    read(slot->index);
  }
  for (auto id = left_over.begin(); id != left_over.end();) {
    Index passing;
    do update.catch_up(passing, *id);
    while (++id != left_over.end() && passing.memory_bytes() < budget_bytes_ / 8);
    read(passing);
  }
}

bool IndexCache::is_at_hand(const Scope& scope) {
  constexpr size_t kFewNotices = 32;
  const MutexLock guard(mutex_);
  const auto& by_name = by_name_.at(raw(scope.is_prefix));
  const auto found = by_name.find(scope.name);
  // Whoever uses a slot holds a reference to it.
  return found != by_name.end() && found->second->use_count() == 1 &&
         (*found->second)->notices <= kFewNotices;
}

void IndexCache::notice(const ChangeNotice& change) {
  // Past this many, the list would outweigh making the index again.
  constexpr size_t kChangedMax = size_t{1} << 16;
  Slots removed;
  const MutexLock guard(mutex_);
  const auto tell = [&](bool is_prefix, std::string_view name) REQUIRES(mutex_) {
    const auto& by_name = by_name_.at(raw(is_prefix));
    const auto found = by_name.find(name);
    if (found == by_name.end()) return;
    Slot& slot = **found->second;
    slot.changed.insert(change.context);
    if (change.outdates_reads()) slot.outdated.insert(change.context);
    ++slot.notices;
    if ((change.outdates_reads() && !is_prefix) || slot.changed.size() > kChangedMax)
      remove(found->second, removed);
  };
  const std::string_view name = change.name;
  tell(/*is_prefix=*/false, name);
  if (by_name_[1].empty()) return;
  for (size_t size = 0; size <= name.size(); ++size) {
    if (covers(name.substr(0, size), name)) tell(/*is_prefix=*/true, name.substr(0, size));
  }
}

void IndexCache::scrub() {
  std::vector<std::pair<std::shared_ptr<Slot>, std::set<ContextId>>> due;
  {
    const MutexLock guard(mutex_);
    for (const std::shared_ptr<Slot>& slot : slots_) {
      if (std::exchange(slot->has_removed, false) || !slot->outdated.empty())
        due.emplace_back(slot, std::exchange(slot->outdated, {}));
    }
  }
  for (const auto& [slot, outdated] : due) {
    const MutexLock one_query(slot->mutex);
    {
      const MutexLock guard(mutex_);
      // One that is no longer listed as changed has been removed or read again already.
      for (const ContextId& id : outdated) {
        if (slot->changed.contains(id)) slot->index.remove(id);
      }
    }
    slot->index.scrub();
  }
}

std::shared_ptr<IndexCache::Slot> IndexCache::enter(const Scope& scope) {
  const MutexLock guard(mutex_);
  const auto [place, is_new] = by_name_.at(raw(scope.is_prefix)).try_emplace(scope.name);
  if (is_new) {
    place->second = slots_.insert(slots_.begin(), std::make_shared<Slot>(scope));
  } else {
    slots_.splice(slots_.begin(), slots_, place->second);
  }
  return slots_.front();
}

void IndexCache::resize(const Slot& slot, size_t bytes) {
  Slots removed;
  const MutexLock guard(mutex_);
  if (!slot.is_listed) return;
  const Slots::iterator place = by_name_.at(raw(slot.scope.is_prefix)).at(slot.scope.name);
  slots_.splice(slots_.begin(), slots_, place);
  memory_bytes_ += bytes - std::exchange((*place)->memory_bytes, bytes);
  while (memory_bytes_ > budget_bytes_ && slots_.size() > 1)
    remove(std::prev(slots_.end()), removed);
}

void IndexCache::remove(Slots::iterator slot, Slots& removed) {
  memory_bytes_ -= (*slot)->memory_bytes;
  (*slot)->is_listed = false;
  by_name_.at(raw((*slot)->scope.is_prefix)).erase((*slot)->scope.name);
  removed.splice(removed.end(), slots_, slot);
}

}  // namespace ctxvc::search
