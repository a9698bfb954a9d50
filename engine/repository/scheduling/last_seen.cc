#include "engine/repository/scheduling/last_seen.h"

#include <algorithm>

#include "base/error.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/scheduling/sweep.h"

namespace ctxvc {
namespace {

constexpr Duration kSeenWithin = std::chrono::days(1);
constexpr Duration kAbsenceMax = std::chrono::days(30);

std::string last_seen_key() { return keys::only_row_of(keys::Table::kLastSeen); }

std::optional<Time> last_seen(storage::Store& store) {
  const auto row = store.get(last_seen_key());
  return row ? std::optional(Decoder(*row).time()) : std::nullopt;
}

bool has_lapsed_lease(Repository& repository, const ContextId& id, Time now) {
  const auto has_lapsed = [&](const auto& ref) { return ref.second.lease.expires_at() <= now; };
  try {
    const std::unique_ptr<Context> context = repository.view(id, Hidden::kInclude);
    return context && (context->lease().expires_at() <= now ||
                       std::ranges::any_of(context->refs(), has_lapsed));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    return false;  // The scheduler can't read a damaged context either, so it won't drop it.
  }
}

bool would_drop(Repository& repository, Time now) {
  return std::ranges::any_of(list_due(repository, now), [&](const auto& due) {
    return has_lapsed_lease(repository, due.second, now);
  });
}

}  // namespace

void mark_seen(Repository& repository) {
  const Time now = repository.clock().now();
  if (const auto seen = last_seen(repository.store()); seen && abs(now - *seen) < kSeenWithin)
    return;
  storage::Batch batch{.makes_room = true};
  batch.put(last_seen_key(), Encoder().time(now).take());
  std::ignore = repository.store().write(batch);
  repository.sync();
}

void require_believable_clock(Repository& repository, bool has_retention) {
  const Time now = repository.clock().now();
  const Time seen = last_seen(repository.store()).value_or(now);
  if (now - seen <= kAbsenceMax || !(has_retention || would_drop(repository, now))) return;
  fail(ErrorCode::kFailed,
       "the clock says {}, but this store was last served around {}, and what has run out in "
       "between would be dropped for good; set the clock, or if it is right, start once with "
       "`accept_clock`",
       format_time(now), format_time(seen));
}

}  // namespace ctxvc
