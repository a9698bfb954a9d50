#include "engine/repository/listing/contexts.h"

#include <algorithm>

#include "base/text.h"
#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/page.h"
#include "engine/repository/objects/input.h"

namespace ctxvc {
namespace {

constexpr size_t kContextsPerPageMax = 1000;

ContextInfo info_of(std::string name, const Lease& lease) {
  return {std::move(name), lease.renewed_at, lease.expires_at()};
}

}  // namespace

ContextList list_contexts(Repository& repository, std::string_view prefix, std::string_view page,
                          std::string_view containing) {
  const Time now = repository.clock().now();
  const auto entries = repository.names().list(prefix, read_name_cursor(page), kContextsPerPageMax);
  std::vector<ContextId> ids;
  const std::string wanted = ascii_lower(containing);
  for (const Names::Entry& entry : entries) {
    if (ascii_lower(entry.name).find(wanted) != std::string::npos) ids.push_back(entry.id);
  }

  ContextList list;
  for (Repository::Summary& each : repository.summaries_of(ids)) {
    if (now < each.lease.expires_at())
      list.contexts.push_back(info_of(std::move(each.name), each.lease));
  }
  std::ranges::sort(list.contexts, {}, &ContextInfo::name);
  if (entries.size() == kContextsPerPageMax) list.next = name_cursor(entries.back().name);
  return list;
}

void require_any_under(Repository& repository, std::string_view prefix) {
  require_optional_name(prefix, "the prefix");
  if (repository.names().list(prefix, "", 1).empty()) fail_as_empty_prefix(prefix);
}

Names::List require_under(Repository& repository, std::string_view prefix, Hidden hidden) {
  require_optional_name(prefix, "the prefix");
  Names::List all = repository.names().in_stored_order(prefix, hidden);
  if (all.entries.empty()) fail_as_empty_prefix(prefix);
  return all;
}

ContextInfo expire(Repository& repository, std::string_view context, Duration ttl) {
  require_duration(ttl, "the ttl");
  Transaction transaction = repository.open(context);
  transaction->set_lease({ttl, transaction.now()});
  transaction->use_disk_reserve();
  transaction.save();
  return info_of(transaction->name(), transaction->lease());
}

ContextId drop(Repository& repository, std::string_view context) {
  ContextId id;
  {
    Transaction transaction = repository.open(context);
    id = transaction->id();
    transaction.drop();
  }
  purge_pending(repository);
  return id;
}

Names::List drop_under(Repository& repository, std::string_view prefix, bool dry_run) {
  require_name(prefix, "the prefix");
  Names::List entries = require_under(repository, prefix, Hidden::kInclude);
  if (dry_run) return entries;
  for (const Names::Entry& entry : entries) {
    repository.resuming([&] {
      if (auto transaction = repository.open(entry.id, Hidden::kInclude)) transaction->drop();
    });
  }
  purge_pending(repository);
  return entries;
}

// Most contexts have no notes and cost one seek. The set makes the seeks go in the order of keys.
std::vector<ContextId> with_notes(Repository& repository, std::vector<ContextId> ids) {
  std::set<ContextId> found(ids.begin(), ids.end());
  std::erase_if(found, [&](const ContextId& id) {
    return !repository.store().has_any(keys::under(keys::of(id, keys::Row::kNote)));
  });
  std::erase_if(ids, [&](const ContextId& id) { return !found.contains(id); });
  return ids;
}

}  // namespace ctxvc
