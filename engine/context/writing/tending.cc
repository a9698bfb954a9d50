#include "engine/context/writing/tending.h"

#include "base/json.h"
#include "engine/context/writing/deadlines.h"
#include "engine/context/writing/ruled_draft.h"
#include "engine/repository/history/job_commits.h"

namespace ctxvc {

namespace {

// A deadline passes whatever the policy's rules say, so they are not checked. `validate` reports
// any violation that results.
void enforce_deadlines(Engine& engine, Context& context, const std::string& branch, Time now) {
  RuledDraft draft(engine, context, branch, now, {Origin::kScheduler, kSchedulerAuthor});
  if (next_deadline(draft.reading()) > now) return;
  for (const Deadline& deadline : deadlines(draft.policy(), draft.reading())) {
    if (deadline.time > now) continue;
    // Keep the fact's source, so that whoever drives the task can still move it afterwards.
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
      Origin::kHousekeeping, kSchedulerAuthor,
      fmt::format("Deprecate {}{}{}", expired > 0 ? "expired " : "",
                  expired > 0 && faded > 0 ? "and " : "", faded > 0 ? "faded facts" : "facts"));
  draft.finish(deadline);
}

}  // namespace

void tend_branch(Engine& engine, Context& context, const std::string& branch, Time now) {
  enforce_deadlines(engine, context, branch, now);
  record_lapses(engine, context, branch, now);
}

}  // namespace ctxvc
