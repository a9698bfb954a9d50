#include "engine/lifecycle/sweep.h"

#include <algorithm>
#include <tuple>

#include "base/json.h"
#include "engine/forgetting/steps.h"
#include "engine/history/keys.h"
#include "engine/rules/deadlines.h"
#include "engine/rules/ruled_draft.h"
#include "engine/upkeep/commits.h"

namespace ctxvc {
namespace {

constexpr size_t kContextsPerSweepMax = 256;
// So that turns get the lock in between, when many branches fall due together.
constexpr size_t kRefsPerVisitMax = 512;
constexpr std::string_view kAuthor = upkeep::kSchedulerAuthor;

// Time has passed whatever the rules say, so they are not asked. `validate` shows the result.
void enforce_deadlines(Engine& engine, Context& context, const std::string& branch, Time now) {
  RuledDraft draft(engine, context, branch, now, {Origin::kScheduler, kAuthor});
  if (next_deadline(draft.reading()) > now) return;
  for (const Deadline& deadline : deadlines(draft.policy(), draft.reading())) {
    if (deadline.time > now) continue;
    // Under the source that it had, so that whoever drives the task can go on from there.
    draft.offer({.key = deadline.state.key,
                 .value = json::quote(deadline.to),
                 .source = deadline.state.source});
  }
  draft.enter_steps();
  draft.finish(RuledDraft::Checks::kNone, "A deadline has passed");
}

void record_lapses(Engine& engine, Context& context, const std::string& branch, Time now) {
  Draft draft(context, branch, now);
  const Time deadline =
      next_deadline(Reading(engine, context, {draft.parent()->commit, now, true}));
  size_t expired = 0;
  for (const std::string& key : draft.before().lapsed_by(draft.moment())) {
    auto fact = std::make_shared<Fact>(*draft.before().fact(key));
    fact->standing = standing_at(*fact, draft.moment());
    if (fact->standing == Standing::kExpired) ++expired;
    draft.apply(FactChange{key, std::move(fact)});
  }
  if (draft.changes().empty()) {
    Ref unmoved = draft.branch();
    unmoved.due = std::min(deadline, draft.before().next_lapse(draft.moment().turn));
    context.put_ref(std::move(unmoved));
    return;
  }
  const size_t faded = draft.changes().size() - expired;
  draft.describe(
      Origin::kHousekeeping, kAuthor,
      fmt::format("Deprecate {}{}{}", expired > 0 ? "expired " : "",
                  expired > 0 && faded > 0 ? "and " : "", faded > 0 ? "faded facts" : "facts"));
  draft.finish(deadline);
}

// Oldest head first, so that each state is a short replay from one before. Has the scheduler come
// back for the rest.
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

void sweep_context(Engine& engine, Handle& handle) {
  erase_due(engine, handle);
  Context& context = *handle;
  context.edit_header().due = kNever;
  for (const Veil& veil : context.values().veils()) context.wake_by(veil.erasure.erase_at);
  for (const Ref& ref : take_due_refs(context, handle.now())) {
    if (ref.lease.expires_at() <= handle.now()) {
      context.erase_ref(ref);
    } else {
      enforce_deadlines(engine, context, ref.name, handle.now());
      record_lapses(engine, context, ref.name, handle.now());
    }
  }
  // A refusal would hold up the erasures and drops that are due after this.
  context.batch().makes_room = true;
  handle.save();
}

storage::Batch without_row(const ContextId& id, std::string key) {
  storage::Batch batch{.owner = std::string(id.view()), .makes_room = true};
  batch.erase(std::move(key));
  return batch;
}

// Does the work of one row of the index. Returns whether it has claimed the context's upkeep.
bool sweep_row(Engine& engine, Time time, const ContextId& id) {
  std::optional<Handle> handle = engine.open(id);
  const bool claims_upkeep = handle && (*handle)->header().upkeep <= handle->now();
  if (claims_upkeep) (*handle)->edit_header().upkeep = handle->now() + kUpkeepClaim;
  const bool is_done_elsewhere =
      handle && engine.is_shared() && !claims_upkeep && (*handle)->header().due > handle->now();
  if (handle && !is_done_elsewhere) sweep_context(engine, *handle);
  // A row that was put off is not the one that the context's header knows of.
  if (!handle || (*handle)->header().due != time) {
    storage::Batch batch = without_row(id, keys::due(time, id));
    if (engine.is_shared()) {
      if (!engine.store().get(keys::due(time, id))) return claims_upkeep;
      // Another daemon may be making this the context's time again.
      batch.require(keys::of(id, keys::Row::kHeader),
                    handle ? (*handle)->stored_header() : std::nullopt);
    }
    std::ignore = engine.store().write(batch);
  }
  return claims_upkeep;
}

}  // namespace

SweepReport sweep(Engine& engine) {
  const Time now = engine.clock().now();
  std::vector<std::pair<Time, ContextId>> due;
  engine.store().scan({keys::due(Time(), {}), keys::due(now + Duration(1), {})},
                      [&](std::string_view key, std::string_view) {
                        Decoder in(key.substr(1));
                        due.push_back({Time(Duration(in.fixed())), in.id<ContextId>()});
                        return due.size() < kContextsPerSweepMax;
                      });
  SweepReport report{.contexts = due.size()};
  for (const auto& row : due) {
    const Time time = row.first;
    const ContextId& id = row.second;
    try {
      engine.resuming([&] {
        if (sweep_row(engine, time, id)) report.upkeep.push_back(id);
      });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnavailable) throw;
      if (error.code() == ErrorCode::kOutcomeUnknown && engine.is_shared()) throw;
      ++report.failures;
      storage::Batch put_off = without_row(id, keys::due(time, id));
      put_off.put(keys::due(now + kSweepRetryAfter, id), "");
      std::ignore = engine.store().write(put_off);
    }
  }
  if (!due.empty()) engine.store().sync();
  return report;
}

void purge_pending(Engine& engine) {
  const MutexLock lock(engine.purge_mutex());
  std::vector<storage::Range> ranges;
  std::vector<storage::Batch> done;
  engine.store().scan(keys::under(keys::start(keys::Table::kPurges).take()),
                      [&](std::string_view key, std::string_view also) {
                        const auto id = Decoder(key.substr(1)).id<ContextId>();
                        ranges.push_back(keys::under(keys::of_context(id)));
                        if (!also.empty()) ranges.push_back(keys::under(std::string(also)));
                        done.push_back(without_row(id, std::string(key)));
                        return true;
                      });
  if (ranges.empty()) return;
  try {
    engine.store().purge(ranges);
    for (const storage::Batch& batch : done) std::ignore = engine.store().write(batch);
  } catch (const Error& error) {
    // That code would tell the caller that nothing has changed.
    if (error.code() != ErrorCode::kUnavailable) throw;
    fail(ErrorCode::kOutcomeUnknown,
         "what was dropped or erased can't be read any more, but may still be in the store's "
         "files; the daemon keeps trying, and `ctxvc gc` waits for it ({})",
         error.what());
  }
}

}  // namespace ctxvc
