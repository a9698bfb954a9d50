#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "base/memory_budget.h"
#include "engine/repository/objects/pending_erasure.h"
#include "storage/fwd.h"

namespace ctxvc {

// A cache of one context's values. Each is read on demand, has the pending erasures applied to it,
// and is kept until `clear`. Not thread-safe.
class Values {
 public:
  Values(storage::Reader& store, const ContextId& context) : store_(store), context_(context) {}

  // Throws kDamaged if there is no such value.
  const ValuePtr& get(ValueId id);
  // The value's bytes. Empty for ValueId::kNone and for a value that is erased or hidden whole.
  std::string_view text(ValueId id) {
    return id == ValueId::kNone ? "" : std::string_view(get(id)->bytes);
  }

  // Null for ValueId::kNone and for a value that is erased or hidden whole.
  ValuePtr readable(ValueId id) {
    if (id == ValueId::kNone) return nullptr;
    const ValuePtr& value = get(id);
    return value->gone() ? nullptr : value;
  }

  bool is_loaded(ValueId id) const { return loaded_.contains(id); }

  // The digest that commit ids cover. Unlike `get`, it doesn't keep a blob in memory.
  Digest digest_of(ValueId id);

  // Loads many values in one pass, for later calls of `get`. Stops after about two pages of bytes
  // (limits::kPageBytes).
  void prefetch(std::span<const ValueId> ids);

  // Caches the result of `make()`, a shared `T` that is derived from the value and has
  // `memory_bytes()`. It is kept under `recipe` for as long as the value is cached, so forgetting
  // the value discards it too. The recipe must identify the type `T`, and everything else that
  // `make` depends on.
  template <typename T, typename Make>
  std::shared_ptr<const T> derived(ValueId id, const std::string& recipe, Make make) {
    if (auto known = find_derived<T>(id, recipe)) return known;
    std::shared_ptr<const T> made = make();
    add_derived(id, recipe, made, made->memory_bytes());
    return made;
  }
  // Null if `derived` would have to make it.
  template <typename T>
  std::shared_ptr<const T> find_derived(ValueId id, const std::string& recipe) const {
    return std::static_pointer_cast<const T>(find_untyped(id, recipe));
  }

  // `add` makes a value readable before it is stored. `remove` drops one from the cache, as when it
  // won't be stored after all.
  void add(ValueId id, Value value);
  void remove(ValueId id);

  const std::vector<PendingErasure>& pending_erasures() const { return pending_erasures_; }
  void set_pending_erasures(std::vector<PendingErasure> pending_erasures);
  // The cuts that earlier erasures have made in a value. Valid only for a value that a pending
  // erasure has yet to cut.
  const Cuts& cuts_made_in(ValueId id) const;
  // The stored value with the pending erasures applied. Empty if they don't change it.
  std::optional<Value> as_if_erased(ValueId id, const Value& stored) const;

  // These read rows as they are stored, bypassing the pending erasures and the cache.
  using Visit = std::function<void(ValueId, const Value&)>;
  std::optional<Value> stored(ValueId id) const;
  Value require_stored(ValueId id) const;  // Throws kDamaged if there is none.
  void for_each_stored(const Visit& visit) const;
  // Visits those of `ids` that exist. `ids` must be sorted.
  void for_each_stored(std::span<const ValueId> ids, const Visit& visit) const;
  // Like `for_each_stored`, but stops after about a page of bytes, and returns the remaining ids.
  std::span<const ValueId> for_a_page_of_stored(std::span<const ValueId> ids,
                                                const Visit& visit) const;

  void charge_to(MemoryBudget& budget) { memory_ = MemoryCharge::for_this_call(budget); }
  size_t memory_bytes() const { return memory_.bytes(); }
  void clear();

 private:
  struct Derived {
    std::map<std::string, std::shared_ptr<const void>> by_recipe;
    size_t memory_bytes = 0;
  };

  std::shared_ptr<const void> find_untyped(ValueId id, const std::string& recipe) const;
  void add_derived(ValueId id, const std::string& recipe, std::shared_ptr<const void> made,
                   size_t bytes);
  void add_stored(ValueId id, Value value);
  std::vector<std::string> keys_of(std::span<const ValueId> ids) const;

  storage::Reader& store_;
  ContextId context_;
  std::unordered_map<ValueId, ValuePtr> loaded_;
  std::unordered_map<ValueId, Derived> derived_;
  std::vector<PendingErasure> pending_erasures_;
  std::map<ValueId, Cuts> cuts_made_;
  MemoryCharge memory_;
};

}  // namespace ctxvc
