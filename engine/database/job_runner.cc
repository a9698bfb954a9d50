#include "engine/database/job_runner.h"

#include <set>

#include "base/error.h"
#include "base/mutex.h"
#include "engine/repository/scheduling/sweep.h"

namespace ctxvc::jobs {
namespace {

using namespace std::chrono_literals;

constexpr size_t kContextsWaitingMax = 10'000;
constexpr size_t kStepsUnderWayMax = 64;
constexpr size_t kStatesMax = 100'000;
constexpr int kDoublingsMax = 12;  // From a second to about an hour.

// The epochs of a context and its ancestors. A step's replies are discarded if these have changed,
// because what the step read may have been forgotten since.
std::vector<std::pair<ContextId, uint64_t>> epochs_of(const Reading& reading) {
  std::vector epochs = {std::pair(reading.context().id(), reading.context().epoch())};
  for (const Ancestor& each : reading.ancestors()) epochs.emplace_back(each.id, each.epoch);
  return epochs;
}

Reading head_of(Engine& engine, Transaction& transaction) {
  return {engine, *transaction, resolve(*transaction, kMainBranch, transaction.now())};
}

// Whether the job has committed since `planned_on`. Two daemons can run a step of the same job at
// once, and the first to finish makes the other's step stale.
bool has_run_since(Transaction& transaction, const Job& job, Serial planned_on) {
  for (Serial serial = transaction->branch(kMainBranch, transaction.now()).head;
       serial > planned_on;) {
    const CommitPtr commit = transaction->commit(serial);
    if (commit->origin == Origin::kScheduler &&
        transaction->values().text(commit->author) == job.name())
      return true;
    serial = commit->first_parent();
  }
  return false;
}

}  // namespace

struct Runner::Answered {
  Place place;
  std::vector<std::pair<ContextId, uint64_t>> epochs;
  Serial head;  // The commit that the step was planned on.
  Step step;
  std::vector<http_client::Reply> replies;
};

struct Runner::Inbox {
  Mutex mutex;
  std::condition_variable_any filled;
  std::set<ContextId> contexts GUARDED_BY(mutex);
  std::vector<Answered> answered GUARDED_BY(mutex);

  bool empty() const REQUIRES(mutex) { return contexts.empty() && answered.empty(); }
};

Runner::Runner(Engine& engine, http_client::Client& client, std::vector<std::unique_ptr<Job>> jobs,
               Warn warn)
    : engine_(engine),
      client_(client),
      jobs_(std::move(jobs)),
      warn_(std::move(warn)),
      inbox_(std::make_shared<Inbox>()) {}

void Runner::add(const ContextId& context) {
  const MutexLock lock(inbox_->mutex);
  if (inbox_->contexts.size() < kContextsWaitingMax) inbox_->contexts.insert(context);
  inbox_->filled.notify_one();
}

bool Runner::is_idle() {
  const MutexLock lock(inbox_->mutex);
  return under_way_ == 0 && inbox_->empty();
}

void Runner::work(const std::stop_token& stop) {
  MutexLock lock(inbox_->mutex);
  inbox_->filled.wait(lock, stop, [&]() REQUIRES(inbox_->mutex) { return !inbox_->empty(); });
  std::vector<Answered> answered = std::exchange(inbox_->answered, {});
  std::set<ContextId> contexts = std::exchange(inbox_->contexts, {});
  lock.unlock();

  // Do this before anything that can throw, so that no job stays marked as under way for ever.
  for (const Answered& each : answered) {
    states_[each.place].is_under_way = false;
    --under_way_;
    contexts.insert(each.place.first);
  }
  const auto attempt = [&](auto work) {
    try {
      if (!stop.stop_requested()) work();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnavailable) throw;
      warn_("a policy's job failed in a context; run `verify`");
    }
  };
  for (Answered& each : answered)
    attempt([&] { engine_.repository.retrying([&] { receive(each); }); });
  for (const ContextId& context : contexts)
    attempt([&] { engine_.repository.resuming([&] { visit(context); }); });
  if (states_.size() > kStatesMax) {
    std::erase_if(states_, [](const auto& each) { return !each.second.is_under_way; });
  }
  engine_.repository.sync();
}

void Runner::receive(Answered& answered) {
  std::optional<Transaction> transaction = engine_.repository.open(answered.place.first);
  if (!transaction || epochs_of(head_of(engine_, *transaction)) != answered.epochs) return;
  if (engine_.repository.is_shared() &&
      has_run_since(*transaction, *answered.place.second, answered.head))
    return;
  finish(*transaction, *answered.place.second, answered.step, answered.replies);
}

void Runner::visit(const ContextId& context) {
  std::optional<Transaction> transaction = engine_.repository.open(context);
  if (!transaction) return;
  Time next = kNever;
  for (const std::unique_ptr<Job>& job : jobs_) next = std::min(next, advance(*transaction, *job));
  (*transaction)->put_off_jobs_until(next);
  transaction->save();
}

Time Runner::advance(Transaction& transaction, Job& job) {
  const Place place{transaction->id(), &job};
  if (const auto found = states_.find(place); found != states_.end()) {
    if (found->second.is_under_way) return transaction.now() + kJobsLease;
    if (transaction.now() < found->second.held_until) return found->second.held_until;
  }
  const Reading head = head_of(engine_, transaction);
  Plan plan = kNever;
  try {
    plan = job.plan(head, *head.policy());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    return hold_back(place, transaction.now(), {.problem = "its policy or its input is unusable"});
  }
  if (const Time* later = std::get_if<Time>(&plan)) {
    states_.erase(place);
    return *later;
  }
  Step& step = std::get<Step>(plan);
  if (step.requests.empty()) return finish(transaction, job, step, {});
  if (under_way_ >= kStepsUnderWayMax) return transaction.now() + 1s;

  states_[place].is_under_way = true;
  ++under_way_;
  std::vector<http_client::Request> requests = std::move(step.requests);
  client_.send(std::move(requests),
               [inbox = inbox_,
                answered = Answered{place, epochs_of(head), head.commit().serial, std::move(step)}](
                   std::vector<http_client::Reply> replies) mutable {
                 answered.replies = std::move(replies);
                 const MutexLock lock(inbox->mutex);
                 inbox->answered.push_back(std::move(answered));
                 inbox->filled.notify_one();
               });
  return transaction.now() + kJobsLease;
}

Time Runner::finish(Transaction& transaction, Job& job, const Step& step,
                    std::span<const http_client::Reply> replies) {
  const Place place{transaction->id(), &job};
  Done done;
  bool has_committed = false;
  try {
    RuledDraft draft(engine_, *transaction, kMainBranch, transaction.now(),
                     {Origin::kScheduler, job.name()});
    done = step.finish(draft, replies);
    draft.enter_steps();
    has_committed = !draft.draft().changes().empty();
    if (has_committed) {
      draft.finish(RuledDraft::Checks::kOneStep, std::move(done.message));
    } else if (!draft.journal().decisions.empty()) {
      draft.finish_without_commit();
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid && error.code() != ErrorCode::kNotFound) throw;
    done.problem = "the policy refused what it made";
  }
  if (transaction->has_unsaved_changes()) transaction.save();
  // Back off after a step that changed nothing, or it would be planned again at once.
  if (!has_committed || !done.problem.empty()) return hold_back(place, transaction.now(), done);
  return (states_[place] = {.held_until = transaction.now() + done.wait}).held_until;
}

Time Runner::hold_back(const Place& place, Time now, const Done& done) {
  if (Time& warned_at = warned_at_[place.second];
      !done.problem.empty() && abs(now - warned_at) >= 1min) {
    warned_at = now;
    warn_(
        fmt::format("{} failed, and will be tried again: {}", place.second->name(), done.problem));
  }
  JobState& state = states_[place];
  const Duration back_off = 1s * (1 << std::min(state.failures++, kDoublingsMax));
  const bool chose_its_wait = done.problem.empty() && done.wait > Duration::zero();
  return state.held_until = now + (chose_its_wait ? done.wait : std::max(back_off, done.wait));
}

}  // namespace ctxvc::jobs
