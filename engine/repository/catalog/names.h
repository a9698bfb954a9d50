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

// The index from names to contexts. A name is kept in a row's value; the key is a bucket too
// coarse to confirm a guess. Thread-safe.
class Names {
 public:
  struct Entry {
    std::string name;
    ContextId id;
  };

  Names(storage::Store& store, const Salt& store_salt) : store_(store), salt_(store_salt) {}

  std::optional<ContextId> find(std::string_view name) const;

  // Adds to `batch` what gives the name to `id`, or frees it. Call `changed` once it is written.
  void assign(storage::Batch& batch, std::string_view name, std::optional<ContextId> id) const;
  void changed(const std::string& name, std::optional<ContextId> id);

  // Up to `count_max` names under `prefix` that sort after `after`, in order.
  std::vector<Entry> list(std::string_view prefix, const std::string& after, size_t count_max);

  // Visits all of them, a stretch at a time, so the visitor may take long or change names.
  void for_each(std::string_view prefix, const std::function<void(const Entry&)>& visit);
  // All under `prefix`, in the order of their rows. Reading them by name would decompress a block
  // for each, once the store outgrows its cache.
  std::vector<Entry> in_stored_order(std::string_view prefix);
  size_t count();

  std::string key_of(std::string_view name) const;

 private:
  storage::Store& store_;
  Salt salt_;
  Mutex mutex_;
  std::optional<std::map<std::string, ContextId, std::less<>>> sorted_
      GUARDED_BY(mutex_);  // Read on first use.
};

}  // namespace ctxvc
