#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "engine/repository/objects/ids.h"
#include "storage/fwd.h"

namespace ctxvc {

// Whether `prefix` is a run of whole segments at the start of `name`. Empty covers everything.
bool covers(std::string_view prefix, std::string_view name);

// The index from names to context ids. Names are stored in the rows' values. A row's key is only a
// short hash of the name, called a bucket, which is too coarse to confirm a guess at an erased
// name. Thread-safe.
class Names {
 public:
  struct Entry {
    std::string name;
    ContextId id;
  };

  Names(storage::Store& store, const Salt& store_salt) : store_(store), salt_(store_salt) {}

  std::optional<ContextId> find(std::string_view name) const;

  // Adds to `batch` a compare-and-swap that gives the name to `id`, or frees the name if `id` is
  // empty. Call `changed` once the batch is written.
  void assign(storage::Batch& batch, std::string_view name, std::optional<ContextId> id) const;
  void changed(const std::string& name, std::optional<ContextId> id);

  // Up to `count_max` names under `prefix` that sort after `after`, in order.
  std::vector<Entry> list(std::string_view prefix, const std::string& after, size_t count_max);

  // Visits all names under `prefix`. They are read in chunks, so the visitor may be slow or change
  // names.
  void for_each(std::string_view prefix, const std::function<void(const Entry&)>& visit);
  // All names under `prefix`, in the order in which their contexts' rows are stored. Once the store
  // outgrows its cache, reading contexts in the order of their names would decompress a block for
  // each.
  std::vector<Entry> in_stored_order(std::string_view prefix);
  size_t count();

  std::string key_of(std::string_view name) const;

 private:
  storage::Store& store_;
  Salt salt_;
  Mutex mutex_;
  // A cache of all names, which is read on first use.
  std::optional<std::map<std::string, ContextId, std::less<>>> sorted_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc
