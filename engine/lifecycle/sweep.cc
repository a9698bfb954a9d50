#include "engine/lifecycle/sweep.h"

#include "base/json.h"
#include "engine/forgetting/steps.h"
#include "engine/history/keys.h"
#include "engine/rules/deadlines.h"
#include "engine/rules/ruled_draft.h"
#include "engine/upkeep/commits.h"

namespace ctxvc {
namespace {

constexpr size_t kContextsPerSweepMax = 256;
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

void sweep_context(Engine& engine, Handle& handle) {
  erase_due(engine, handle);
  Context& context = *handle;
  context.edit_header().due = kNever;
  for (const Veil& veil : context.values().veils()) context.wake_by(veil.erasure.erase_at);
  std::vector<Ref> due;
  for (const auto& [name, ref] : context.refs()) {
    const Time time = std::min(ref.due, ref.lease.expires_at());
    time <= handle.now() ? due.push_back(ref) : context.wake_by(time);
  }
  for (const Ref& ref : due) {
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

void replace_row(storage::Store& store, const std::string& key, std::optional<std::string> by) {
  storage::Batch batch{.makes_room = true};
  batch.erase(key);
  if (by) batch.put(*by, "");
  std::ignore = store.write(batch);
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
  for (const auto& [time, id] : due) {
    const std::string key = keys::due(time, id);
    try {
      std::optional<Handle> handle = engine.open(id);
      if (handle && (*handle)->header().upkeep <= handle->now()) {
        (*handle)->edit_header().upkeep = handle->now() + kUpkeepClaim;
        report.upkeep.push_back(id);
      }
      if (handle) sweep_context(engine, *handle);
      // A row that was put off is not the one that the context's header knows of.
      if (!handle || (*handle)->header().due != time) replace_row(engine.store(), key, {});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnavailable) throw;
      ++report.failures;
      replace_row(engine.store(), key, keys::due(now + kSweepRetryAfter, id));
    }
  }
  if (!due.empty()) engine.store().sync();
  return report;
}

void purge_pending(Engine& engine) {
  const std::lock_guard lock(engine.purge_mutex());
  std::vector<storage::Range> ranges;
  storage::Batch done{.makes_room = true};
  engine.store().scan(keys::under(keys::start(keys::Table::kPurges).take()),
                      [&](std::string_view key, std::string_view also) {
                        const auto id = Decoder(key.substr(1)).id<ContextId>();
                        ranges.push_back(keys::under(keys::of_context(id)));
                        if (!also.empty()) ranges.push_back(keys::under(std::string(also)));
                        done.erase(std::string(key));
                        return true;
                      });
  if (ranges.empty()) return;
  try {
    engine.store().purge(ranges);
    std::ignore = engine.store().write(done);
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
