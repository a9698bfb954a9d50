#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "engine/repository/objects/pending_erasure.h"
#include "storage/fwd.h"

namespace ctxvc {

// One context's values, read on demand through its pending erasures and kept until `clear`. Not
// thread-safe.
class Values {
 public:
  Values(storage::Reader& store, const ContextId& context) : store_(store), context_(context) {}

  // Throws kDamaged if there is no such value.
  const ValuePtr& get(ValueId id);
  // The bytes, or nothing for ValueId::kNone and for a value that is gone.
  std::string_view text(ValueId id) {
    return id == ValueId::kNone ? "" : std::string_view(get(id)->bytes);
  }

  // Null for ValueId::kNone and for a value that is gone.
  ValuePtr readable(ValueId id) {
    if (id == ValueId::kNone) return nullptr;
    const ValuePtr& value = get(id);
    return value->gone() ? nullptr : value;
  }

  // Reads many in one pass, for the `get`s to come. Stops after about two pages of bytes.
  void prefetch(std::span<const ValueId> ids);

  // What `make()` derives from the value, as a shared `T` that has `memory_bytes()`. It is kept
  // under `recipe` for as long as the value is, so forgetting takes it too. The recipe must tell
  // apart both types and all else that `make` depends on.
  template <typename T, typename Make>
  std::shared_ptr<const T> derived(ValueId id, const std::string& recipe, Make make) {
    if (auto known = find_derived(id, recipe)) return std::static_pointer_cast<const T>(known);
    std::shared_ptr<const T> made = make();
    add_derived(id, recipe, made, made->memory_bytes());
    return made;
  }

  // Makes a value readable before it is stored, or withdraws one that won't be.
  void add(ValueId id, Value value);
  void remove(ValueId id);

  const std::vector<PendingErasure>& pending_erasures() const { return pending_erasures_; }
  void set_pending_erasures(std::vector<PendingErasure> pending_erasures);
  // What earlier erasures have cut from a value that a pending erasure has yet to cut.
  const Cuts& cuts_made_in(ValueId id) const;
  // What the pending erasures leave of a stored value. Empty if they leave it as it is.
  std::optional<Value> as_if_erased(ValueId id, const Value& stored) const;

  // These read rows as they are stored, past the pending erasures and the cache.
  using Visit = std::function<void(ValueId, const Value&)>;
  std::optional<Value> stored(ValueId id) const;
  void for_each_stored(const Visit& visit) const;
  // Those of `ids`, which must be in order, that exist.
  void for_each_stored(std::span<const ValueId> ids, const Visit& visit) const;
  // The same, but stops after about a page of bytes, and returns the ids that are left.
  std::span<const ValueId> for_a_page_of_stored(std::span<const ValueId> ids,
                                                const Visit& visit) const;

  size_t memory_bytes() const { return memory_bytes_; }
  void clear();

 private:
  struct Derived {
    std::map<std::string, std::shared_ptr<const void>> by_recipe;
    size_t memory_bytes = 0;
  };

  std::shared_ptr<const void> find_derived(ValueId id, const std::string& recipe) const;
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
  size_t memory_bytes_ = 0;
};

}  // namespace ctxvc
