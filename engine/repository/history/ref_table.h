#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/repository/objects/ref.h"
#include "storage/fwd.h"

namespace ctxvc {

// One context's branches and tags in memory, including expired ones. If there are many, it reads
// the first few and `main` at once, and the rest when they are first needed. Not thread-safe.
class RefTable {
 public:
  using ByName = std::map<std::string, Ref, std::less<>>;

  RefTable() = default;
  // `store` must stay valid until `all` has been called, or until the table is destroyed.
  RefTable(storage::Reader& store, const ContextId& context);
  RefTable(RefTable&&) = default;
  RefTable& operator=(RefTable&&) = default;

  bool empty() const { return by_name_.empty() && !unread_; }
  const ByName& all() const;
  // Null if there is none.
  const Ref* find(std::string_view name) const;
  // The refs that point at `head` and have not expired by `now`, sorted by name.
  std::vector<const Ref*> at(Serial head, Time now) const;
  // The newest commit before `bound` that an unexpired ref points at, or kNone.
  Serial head_before(Serial bound, Time now) const;

  // Adds or replaces a ref. Returns the serial of the ref that had the same name, or kNone.
  Serial put(Ref ref);
  void erase(const Ref& ref);

  size_t memory_bytes() const;

 private:
  using ByHead = std::map<std::pair<Serial, std::string_view>, const Ref*>;

  void read(size_t count_max) const;
  const ByHead& by_head() const;

  storage::Reader* store_ = nullptr;
  // The range of keys that has yet to be read, if any.
  mutable std::optional<std::pair<std::string, std::string>> unread_;
  mutable ByName by_name_;
  mutable std::optional<ByHead> by_head_;  // Made on first use.
};

}  // namespace ctxvc
