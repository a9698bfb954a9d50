#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "engine/repository/objects/hidden_name.h"
#include "engine/repository/objects/ids.h"
#include "engine/repository/objects/prefix.h"
#include "storage/fwd.h"

namespace ctxvc {

[[noreturn]] void fail_as_empty_prefix(std::string_view prefix);

// The index from names to context ids. Names are stored in the rows' values. A row's key is only a
// short hash of the name, called a bucket, which is too coarse to confirm a guess at an erased
// name. Thread-safe.
class Names {
 public:
  struct Entry {
    std::string name;
    ContextId id;
  };

  // All the entries under a prefix. They count against the memory budget while this exists.
  struct List {
    auto begin() const { return entries.begin(); }
    auto end() const { return entries.end(); }

    std::vector<Entry> entries;
    MemoryCharge charge;
  };

  Names(storage::Store& store, const Salt& store_salt, MemoryBudget& budget)
      : store_(store), salt_(store_salt), budget_(budget) {}

  std::optional<ContextId> find(std::string_view name) const;

  // Adds to `batch` a compare-and-swap that gives the name to `id`, or frees the name if `id` is
  // empty.
  void assign(storage::Batch& batch, std::string_view name, std::optional<ContextId> id) const;
  // Likewise, to give a context another name, which must be free.
  void rename(storage::Batch& batch, std::string_view from, std::string_view to,
              const ContextId& id) const;

  // Up to `count_max` names under `prefix` that sort after `after`, in order. Hidden contexts are
  // left out.
  std::vector<Entry> list(std::string_view prefix, const std::string& after,
                          size_t count_max) const;

  // Visits all names under `prefix`. The visitor may be slow or change names.
  void for_each(std::string_view prefix, const std::function<void(const Entry&)>& visit) const;
  // All names under `prefix`, in the order in which their contexts' rows are stored. Once the store
  // outgrows its cache, reading contexts in the order of their names would decompress a block for
  // each.
  List in_stored_order(std::string_view prefix, Hidden hidden = Hidden::kSkip) const;
  size_t count() const;

  // A hidden name has the bucket of the context's own name, so that one purge removes both.
  std::string key_of(std::string_view name) const;

 private:
  // Removes `from` from its bucket, and adds `added`, which must belong in the same one.
  void replace(storage::Batch& batch, std::string_view from,
               const std::optional<Entry>& added) const;
  // Visits the names under `prefix` that sort after `after`, in order, until `visit` returns false.
  void scan(std::string_view prefix, const std::string& after,
            const std::function<bool(Entry)>& visit) const;

  storage::Store& store_;
  Salt salt_;
  MemoryBudget& budget_;
};

}  // namespace ctxvc
