#include "engine/repository/catalog/child_index.h"

#include <vector>

#include "engine/repository/format/keys.h"

namespace ctxvc {
namespace {

// `parent` is either the key of the parent's name bucket, or the prefix of the parent's rows.
std::string child_key(std::string_view parent, std::string_view child = "") {
  return keys::start(keys::Table::kChildren).bytes(parent).bytes(child).take();
}

ContextId child_in(std::string_view key) {
  return Decoder(key.substr(key.size() - sizeof(ContextId))).id<ContextId>();
}

}  // namespace

// A branch is hashed as if it were a context's name. The separator 0xFF is not valid UTF-8, so no
// real name has it.
std::string ChildIndex::key_of_branch(std::string_view name, std::string_view branch) const {
  return names_.key_of(fmt::format("{}\xFF{}", name, branch));
}

void ChildIndex::add_link(Context& child, std::string_view parent,
                          std::initializer_list<std::string_view> revs) const {
  child.batch().put(child_key(names_.key_of(parent), child.id().view()), "");
  for (const std::string_view rev : revs) {
    if (rev.empty() || rev == kMainBranch) continue;
    child.batch().put(child_key(key_of_branch(parent, rev), child.id().view()), "");
  }
}

void ChildIndex::add_pin(Context& child, const ContextId& parent) {
  child.batch().put(child_key(keys::of_context(parent), child.id().view()), "");
}

ChildIndex::LinksVersion ChildIndex::links_version() const {
  return {store_.get(keys::only_row_of(keys::Table::kLinksVersion))};
}

void ChildIndex::require_no_other_link(Context& child, const LinksVersion& read) {
  if (!child.is_inherited()) return;  // Nothing links to the child, so no cycle can go through it.
  const std::string key = keys::only_row_of(keys::Table::kLinksVersion);
  child.batch().require(key, read.row);
  child.batch().put(key, std::string(child.random().draw<Salt>().view()));
}

std::set<ContextId> ChildIndex::of(std::string_view name, const ContextId& id) const {
  return list({names_.key_of(name), keys::of_context(id)}, SIZE_MAX);
}

std::set<ContextId> ChildIndex::of_branch(std::string_view name, std::string_view branch) const {
  return list({key_of_branch(name, branch)}, SIZE_MAX);
}

bool ChildIndex::has_any(const Context& parent) const {
  return !list({names_.key_of(parent.name()), keys::of_context(parent.id())}, 1).empty();
}

std::set<ContextId> ChildIndex::list(std::initializer_list<std::string> parents,
                                     size_t count_max) const {
  std::set<ContextId> children;
  for (const std::string& parent : parents) {
    store_.scan(keys::under(child_key(parent)), [&](std::string_view key, std::string_view) {
      children.insert(child_in(key));
      return children.size() < count_max;
    });
  }
  return children;
}

void ChildIndex::prune() const {
  constexpr size_t kStretch = 1024;
  for (storage::Range rest = keys::under(child_key(""));;) {
    std::vector<std::string> rows;
    store_.scan(rest, [&](std::string_view key, std::string_view) {
      rows.emplace_back(key);
      return rows.size() < kStretch;
    });
    for (const std::string& row : rows) {
      const ContextId child = child_in(row);
      const std::string header = keys::of(child, keys::Row::kHeader);
      if (store_.get(header)) continue;
      storage::Batch batch{.owner = std::string(child.view()), .makes_room = true};
      // An unbundle may be creating the child again, with the same id.
      batch.require(header, std::nullopt);
      batch.erase(row);
      std::ignore = store_.write(batch);
    }
    if (rows.size() < kStretch) return;
    rest.first = rows.back() + '\0';
  }
}

}  // namespace ctxvc
