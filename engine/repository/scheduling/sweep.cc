#include "engine/repository/scheduling/sweep.h"

#include <algorithm>
#include <tuple>

#include "engine/repository/erasure/steps.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"

namespace ctxvc {
namespace {

constexpr size_t kContextsPerSweepMax = 256;
// Bounds one visit, so that turns can take the lock in between when many branches fall due
// together.
constexpr size_t kRefsPerVisitMax = 512;

// Returns up to kRefsPerVisitMax refs that are due, and schedules another visit for the rest. They
// are sorted by head, so that each state is a short replay from an earlier one.
std::vector<Ref> take_due_refs(Context& context, Time now) {
  std::vector<const Ref*> due;
  for (const auto& [name, ref] : context.refs()) {
    const Time time = std::min(ref.due, ref.lease.expires_at());
    time <= now ? due.push_back(&ref) : context.wake_by(time);
  }
  const auto end = due.begin() + std::min(due.size(), kRefsPerVisitMax);
  std::ranges::partial_sort(due, end, {},
                            [](const Ref* ref) { return std::tie(ref->head, ref->name); });
  if (end != due.end()) context.wake_by(now);
  std::vector<Ref> taken;
  for (auto ref = due.begin(); ref != end; ++ref) taken.push_back(**ref);
  return taken;
}

void sweep_context(Transaction& transaction, const TendBranch& tend) {
  erase_due(transaction);
  Context& context = *transaction;
  context.edit_header().due = kNever;
  for (const PendingErasure& pending : context.values().pending_erasures())
    context.wake_by(pending.erasure.erase_at);
  // A hidden context stays as it is. Restoring it makes its branches due again.
  for (const Ref& ref : is_hidden_name(context.name())
                            ? std::vector<Ref>()
                            : take_due_refs(context, transaction.now())) {
    if (ref.lease.expires_at() <= transaction.now()) {
      context.erase_ref(ref);
    } else {
      tend(context, ref.name, transaction.now());
    }
  }
  // If a full disk refused this save, it would hold up the erasures and drops that are due later.
  context.use_disk_reserve();
  transaction.save();
}

storage::Batch without_row(const ContextId& id, std::string key) {
  storage::Batch batch{.owner = std::string(id.view()), .makes_room = true};
  batch.erase(std::move(key));
  return batch;
}

// Does the work of one row of the due index. Returns whether it has taken the context's jobs.
bool sweep_row(Repository& repository, Time time, const ContextId& id, const TendBranch& tend) {
  std::optional<Transaction> transaction = repository.open(id, Hidden::kInclude);
  const bool takes_jobs = transaction && (*transaction)->header().jobs_due <= transaction->now();
  if (takes_jobs) (*transaction)->edit_header().jobs_due = transaction->now() + kJobsLease;
  const bool is_done_elsewhere = transaction && repository.is_shared() && !takes_jobs &&
                                 (*transaction)->header().due > transaction->now();
  if (transaction && !is_done_elsewhere) sweep_context(*transaction, tend);
  // A save removes only the index row for the header's `due` time. A row that was put off after a
  // failure has another time, so it is removed here.
  if (!transaction || (*transaction)->header().due != time) {
    storage::Batch batch = without_row(id, keys::due(time, id));
    if (repository.is_shared()) {
      if (!repository.store().get(keys::due(time, id))) return takes_jobs;
      // Another daemon may be setting the context's due time to this same time, and need the row.
      batch.require(keys::of(id, keys::Row::kHeader),
                    transaction ? (*transaction)->stored_header() : std::nullopt);
    }
    std::ignore = repository.store().write(batch);
  }
  return takes_jobs;
}

}  // namespace

std::vector<std::pair<Time, ContextId>> list_due(Repository& repository, Time until,
                                                 size_t count_max) {
  std::vector<std::pair<Time, ContextId>> due;
  repository.store().scan({keys::due(Time(), {}), keys::due(until + Duration(1), {})},
                          [&](std::string_view key, std::string_view) {
                            Decoder in(key.substr(1));
                            due.push_back({Time(Duration(in.fixed())), in.id<ContextId>()});
                            return due.size() < count_max;
                          });
  return due;
}

SweepReport sweep(Repository& repository, const TendBranch& tend) {
  const Time now = repository.clock().now();
  const auto due = list_due(repository, now, kContextsPerSweepMax);
  SweepReport report{.contexts = due.size()};
  for (const auto& row : due) {
    const Time time = row.first;
    const ContextId& id = row.second;
    try {
      repository.resuming([&] {
        if (sweep_row(repository, time, id, tend)) report.jobs.push_back(id);
      });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnavailable) throw;
      if (error.code() == ErrorCode::kOutcomeUnknown && repository.is_shared()) throw;
      ++report.failures;
      storage::Batch put_off = without_row(id, keys::due(time, id));
      put_off.put(keys::due(now + kSweepRetryAfter, id), "");
      std::ignore = repository.store().write(put_off);
    }
  }
  if (!due.empty()) repository.sync();
  return report;
}

}  // namespace ctxvc
