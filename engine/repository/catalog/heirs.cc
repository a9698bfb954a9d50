#include "engine/repository/catalog/heirs.h"

#include <vector>

#include "engine/repository/format/keys.h"

namespace ctxvc {
namespace {

// `parent` is the key of its name's bucket, or the prefix of its rows.
std::string heir_key(std::string_view parent, std::string_view heir = "") {
  return keys::start(keys::Table::kHeirs).bytes(parent).bytes(heir).take();
}

ContextId heir_in(std::string_view key) {
  return Decoder(key.substr(key.size() - sizeof(ContextId))).id<ContextId>();
}

}  // namespace

// As if the branch were a context. No name has this byte, which is not UTF-8.
std::string Heirs::key_of_branch(std::string_view name, std::string_view branch) const {
  return names_.key_of(fmt::format("{}\xFF{}", name, branch));
}

void Heirs::add_link(Context& heir, std::string_view parent,
                     std::initializer_list<std::string_view> revs) const {
  heir.batch().put(heir_key(names_.key_of(parent), heir.id().view()), "");
  for (const std::string_view rev : revs) {
    if (rev.empty() || rev == kMainBranch) continue;
    heir.batch().put(heir_key(key_of_branch(parent, rev), heir.id().view()), "");
  }
}

void Heirs::add_pin(Context& heir, const ContextId& parent) {
  heir.batch().put(heir_key(keys::of_context(parent), heir.id().view()), "");
}

Heirs::LinksVersion Heirs::links_version() const {
  return {store_.get(keys::only_row_of(keys::Table::kLinksVersion))};
}

void Heirs::require_no_other_link(Context& heir, const LinksVersion& read) {
  if (!heir.is_inherited()) return;  // No link leads to it, so no cycle goes through it.
  const std::string key = keys::only_row_of(keys::Table::kLinksVersion);
  heir.batch().require(key, read.row);
  heir.batch().put(key, std::string(heir.random().draw<Salt>().view()));
}

std::set<ContextId> Heirs::of(std::string_view name, const ContextId& id) const {
  return list({names_.key_of(name), keys::of_context(id)}, SIZE_MAX);
}

std::set<ContextId> Heirs::of_branch(std::string_view name, std::string_view branch) const {
  return list({key_of_branch(name, branch)}, SIZE_MAX);
}

bool Heirs::has_any(const Context& parent) const {
  return !list({names_.key_of(parent.name()), keys::of_context(parent.id())}, 1).empty();
}

std::set<ContextId> Heirs::list(std::initializer_list<std::string> parents,
                                size_t count_max) const {
  std::set<ContextId> heirs;
  for (const std::string& parent : parents) {
    store_.scan(keys::under(heir_key(parent)), [&](std::string_view key, std::string_view) {
      heirs.insert(heir_in(key));
      return heirs.size() < count_max;
    });
  }
  return heirs;
}

void Heirs::prune() const {
  constexpr size_t kStretch = 1024;
  for (storage::Range rest = keys::under(heir_key(""));;) {
    std::vector<std::string> rows;
    store_.scan(rest, [&](std::string_view key, std::string_view) {
      rows.emplace_back(key);
      return rows.size() < kStretch;
    });
    for (const std::string& row : rows) {
      const ContextId heir = heir_in(row);
      const std::string header = keys::of(heir, keys::Row::kHeader);
      if (store_.get(header)) continue;
      storage::Batch batch{.owner = std::string(heir.view()), .makes_room = true};
      batch.require(header, std::nullopt);  // A bundle may be bringing it back.
      batch.erase(row);
      std::ignore = store_.write(batch);
    }
    if (rows.size() < kStretch) return;
    rest.first = rows.back() + '\0';
  }
}

}  // namespace ctxvc
