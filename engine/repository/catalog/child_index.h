#pragma once

#include <set>
#include <string_view>

#include "engine/repository/catalog/names.h"
#include "engine/repository/history/context.h"

namespace ctxvc {

// The index from a parent to the contexts that may inherit from it. A link names its parent and a
// pin holds the parent's id, so a child is listed under both. It is therefore found even if the
// parent was created again, or arrives later. The index has false positives, because names share
// hash buckets and links get removed. Only a child's own commits can say for sure. Thread-safe.
class ChildIndex {
 public:
  ChildIndex(storage::Store& store, const Names& names) : store_(store), names_(names) {}

  // Both add their index rows to the child's batch.
  void add_link(Context& child, std::string_view parent,
                std::initializer_list<std::string_view> revs = {}) const;
  static void add_pin(Context& child, const ContextId& parent);

  // Two links that are made at once could close a cycle that neither writer sees. So a writer reads
  // this version before it follows any link, and its save is a compare-and-swap on it.
  struct LinksVersion {
    std::optional<std::string> row;
  };
  LinksVersion links_version() const;
  static void require_no_other_link(Context& child, const LinksVersion& read);

  std::set<ContextId> of(std::string_view name, const ContextId& id) const;
  // The children that may link to this branch of the parent. The branch must not be `main`.
  std::set<ContextId> of_branch(std::string_view name, std::string_view branch) const;
  bool has_any(const Context& parent) const;

  // Removes the rows of children that have been dropped. Reads the whole index.
  void prune() const;

 private:
  std::string key_of_branch(std::string_view name, std::string_view branch) const;
  std::set<ContextId> list(std::initializer_list<std::string> parents, size_t count_max) const;

  storage::Store& store_;
  const Names& names_;
};

}  // namespace ctxvc
