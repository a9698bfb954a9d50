#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/repository/objects/ids.h"
#include "storage/fwd.h"

namespace ctxvc {

// Small records that a module keeps about a context, outside its history, such as a rollout's
// counts. Erasures don't cover them, so neither a key nor a record may hold a user's text.
// Thread-safe.
class Counters {
 public:
  struct Key {
    ContextId context;
    std::string rest;  // At most 32 bytes.
  };

  explicit Counters(storage::Store& store) : store_(store) {}

  std::optional<std::string> get(const Key& key) const;
  // A compare-and-swap. Returns false, and changes nothing, unless the record is still `before`.
  bool replace(const Key& key, std::optional<std::string> before, std::string after) const;
  void remove(const Key& key) const;
  // Up to `count_max` keys that come after `after`, in order.
  std::vector<Key> list(const Key& after, size_t count_max) const;

 private:
  storage::Store& store_;
};

}  // namespace ctxvc
