#include "engine/operations/contexts.h"

#include <algorithm>

#include "base/text.h"
#include "engine/backup/ledger_updates.h"
#include "engine/forgetting/backup_folders.h"
#include "engine/history/keys.h"
#include "engine/input.h"
#include "engine/lifecycle/sweep.h"
#include "engine/operations/page.h"

namespace ctxvc {
namespace {

constexpr size_t kContextsPerPageMax = 1000;
// There each page costs a pass over all names, so a caller who wants more gets much more.
constexpr size_t kContextsPerLaterSharedPageMax = 25'000;

ContextInfo info_of(const Header& header) {
  return {header.name, header.lease.renewed_at, header.lease.expires_at()};
}

}  // namespace

ContextList list_contexts(Engine& engine, std::string_view prefix, std::string_view page,
                          std::string_view containing) {
  const Time now = engine.clock().now();
  const size_t count_max =
      engine.is_shared() && !page.empty() ? kContextsPerLaterSharedPageMax : kContextsPerPageMax;
  const auto entries = engine.names().list(prefix, read_name_cursor(page), count_max);
  std::vector<std::string> headers;
  headers.reserve(entries.size());
  const std::string wanted = ascii_lower(containing);
  for (const Names::Entry& entry : entries) {
    if (ascii_lower(entry.name).find(wanted) != std::string::npos)
      headers.push_back(keys::of(entry.id, keys::Row::kHeader));
  }
  std::ranges::sort(headers);

  ContextList list;
  engine.store().get_many(headers, [&](std::string_view, std::string_view row) {
    ContextInfo info = info_of(Header::decode(row));
    if (now < info.expires_at) list.contexts.push_back(std::move(info));
    return true;
  });
  std::ranges::sort(list.contexts, {}, &ContextInfo::name);
  if (entries.size() == count_max) list.next = name_cursor(entries.back().name);
  return list;
}

ContextInfo expire(Engine& engine, std::string_view context, Duration ttl) {
  require_duration(ttl, "the ttl");
  Handle handle = engine.open(context);
  handle->edit_header().lease = {ttl, handle.now()};
  handle->batch().makes_room = true;
  handle.save();
  return info_of(handle->header());
}

uint64_t drop(Engine& engine, std::string_view context) {
  ContextId id;
  {
    Handle handle = engine.open(context);
    id = handle->id();
    handle.drop();
  }
  purge_pending(engine);
  backup::update_ledgers(engine, backup::IfBusy::kWait);
  return backup_folders::count_behind(engine.store(), id, Serial::kNone);
}

}  // namespace ctxvc
