#include "engine/repository/collection/retain.h"

#include <algorithm>
#include <utility>

#include "engine/repository/catalog/child_index.h"
#include "engine/repository/children/inherited.h"
#include "engine/repository/collection/trim.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/format/job_locks.h"
#include "engine/repository/graph/thread.h"
#include "engine/repository/objects/input.h"
#include "engine/repository/verification/verify.h"

namespace ctxvc {
namespace {

using Action = Retained::Action;

constexpr size_t kContextsListedMax = 1000;
// History may outlive its age limit by a tenth of that limit, so that a context is trimmed in few
// steps.
constexpr int kStepsPerAge = 10;
constexpr Time kNoCutoff = Time::min();

Time cutoff_for(Duration age, Time now) { return age == Duration::zero() ? kNoCutoff : now - age; }

// One application of one rule.
struct Pass {
  Time drop_before;
  Time trim_before;
  bool dry_run = false;
  std::span<const RetentionRule> configured;
};

// A context that has its own ttl is never dropped as idle, only when that ttl expires.
bool is_idle(const Lease& lease, const Pass& pass) {
  return lease.ttl == Duration::zero() && lease.renewed_at < pass.drop_before;
}

class Retainer {
 public:
  Retainer(Repository& repository, std::span<const RetentionRule> rules, std::stop_token stop = {})
      : repository_(repository), rules_(rules), stop_(std::move(stop)) {}

  void apply(const RetentionRule& rule, const Pass& pass) {
    if (pass.drop_before == kNoCutoff && pass.trim_before == kNoCutoff) return;
    const size_t listed = result_.contexts.size();
    for (const Names::Entry& entry : repository_.names().in_stored_order(rule.prefix)) {
      const auto overrules = [&](const RetentionRule& other) {
        return other.prefix.size() > rule.prefix.size() && covers(other.prefix, entry.name);
      };
      if (stop_.stop_requested() || std::ranges::any_of(rules_, overrules)) continue;
      attempt(entry, [&] { visit(entry, pass, std::ranges::any_of(pass.configured, overrules)); });
    }
    std::ranges::stable_sort(std::span(result_.contexts).subspan(listed), {},
                             &Retained::Entry::name);
  }

  Retained finish() && {
    // Retry the idle parents, whose children may have been dropped since. Dropping one may in turn
    // free its own parents, so repeat until no more are dropped.
    for (size_t before = SIZE_MAX; parents_.size() < before && !stop_.stop_requested();) {
      before = parents_.size();
      for (const Parent& parent : std::exchange(parents_, {})) {
        attempt(parent.entry, [&] { drop(parent.entry, parent.pass); });
      }
    }
    for (const Parent& parent : parents_) {
      list({parent.entry.name, Action::kSpared, 0,
            "it is idle, but another context inherits from it, or did in a commit that remains"});
      if (parent.pass.trim_before != kNoCutoff && !stop_.stop_requested()) {
        attempt(parent.entry, [&] { trim(parent.entry, parent.pass); });
      }
    }
    return std::move(result_);
  }

  void trim(const Names::Entry& entry, const Pass& pass) {
    const MutexLock no_gc_meanwhile(repository_.job_locks().collection);
    const std::unique_ptr<Context> copy = repository_.view(entry.id);
    if (!copy) return;
    if (copy->find_ref(kKeepHistoryBranch, repository_.clock().now()) != nullptr) {
      return list({entry.name, Action::kSpared, 0, "it has a branch or tag `keep-history`"});
    }
    InheritedCommits inherited;
    const auto needed_in = [&](Context& context) {
      std::set<Serial> needed = inherited.find(repository_, context);
      needed.merge(graph::commits_to_resume_from(context, repository_.clock().now()));
      return needed;
    };
    const std::optional<uint64_t> trimmable =
        count_trimmable(*copy, pass.trim_before, needed_in(*copy));
    if (!trimmable) return;
    uint64_t removed = *trimmable;
    // Verify first, because the seals that a trim writes would make damaged rows verify.
    if (removed > 0 && !verify_context(repository_, entry).damage.empty()) {
      return spare_as_damaged(entry);
    }
    if (!pass.dry_run) {
      std::optional<Transaction> transaction = repository_.open(entry.id);
      if (!transaction) return;
      stop_pins_in_flight(repository_, *transaction);
      removed = trim_history(*transaction, pass.trim_before, needed_in(**transaction));
    }
    if (removed == 0) return;
    ++result_.contexts_trimmed;
    result_.commits_removed += removed;
    list({entry.name, Action::kTrimmed, removed});
  }

 private:
  struct Parent {
    Names::Entry entry;
    Pass pass;
  };

  void attempt(const Names::Entry& entry, const std::function<void()>& work) {
    try {
      repository_.resuming(work);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDamaged) throw;
      spare_as_damaged(entry);
    }
  }

  void visit(const Names::Entry& entry, const Pass& pass, bool has_own_rule) {
    const auto summary = repository_.summary_of(entry.id);
    if (!summary) return;
    const bool drops = is_idle(summary->lease, pass);
    if (!drops && pass.trim_before == kNoCutoff) return;
    if (has_own_rule) {
      list({entry.name, Action::kSpared, 0, "a configured rule covers it with a longer prefix"});
    } else if (drops) {
      drop(entry, pass);
    } else {
      trim(entry, pass);
    }
  }

  void drop(const Names::Entry& entry, const Pass& pass) {
    if (is_inherited_from(repository_, entry, planned_drops_))
      return parents_.push_back({entry, pass});
    if (pass.dry_run) {
      planned_drops_.insert(entry.id);
    } else {
      std::optional<Transaction> transaction = repository_.open(entry.id);
      if (!transaction || !is_idle((*transaction)->lease(), pass)) return;
      stop_pins_in_flight(repository_, *transaction);
      if (is_inherited_from(repository_, entry, {})) return parents_.push_back({entry, pass});
      transaction->drop();
    }
    ++result_.contexts_dropped;
    list({entry.name, Action::kDropped});
  }

  void spare_as_damaged(const Names::Entry& entry) {
    list({entry.name, Action::kSpared, 0, "it or a child is damaged; run `verify`"});
  }

  void list(Retained::Entry entry) {
    if (result_.contexts.size() < kContextsListedMax) result_.contexts.push_back(std::move(entry));
  }

  Repository& repository_;
  std::span<const RetentionRule> rules_;
  std::stop_token stop_;
  // Idle contexts that still had children when they were last checked.
  std::vector<Parent> parents_;
  std::set<ContextId> planned_drops_;
  Retained result_;
};

}  // namespace

Retained retain(Repository& repository, std::span<const RetentionRule> rules, bool dry_run,
                std::span<const RetentionRule> configured) {
  for (const RetentionRule& rule : rules) {
    require_duration(rule.drop_idle, "`drop_idle`");
    require_duration(rule.trim_after, "`trim_after`");
  }
  const Time now = repository.clock().now();
  Retainer retainer(repository, rules);
  for (const RetentionRule& rule : rules) {
    retainer.apply(rule, {.drop_before = cutoff_for(rule.drop_idle, now),
                          .trim_before = cutoff_for(rule.trim_after, now),
                          .dry_run = dry_run,
                          .configured = configured});
  }
  Retained result = std::move(retainer).finish();
  if (dry_run) return result;
  repository.children().prune();
  purge_pending(repository);
  return result;
}

Retained trim_to_heads(Repository& repository, const Names::Entry& context) {
  Retainer retainer(repository, {});
  repository.resuming([&] { retainer.trim(context, {.trim_before = kNever}); });
  purge_pending(repository);
  return std::move(retainer).finish();
}

Retention::Retention(Repository& repository, std::vector<RetentionRule> rules)
    : repository_(repository), rules_(std::move(rules)), trimmed_to_(rules_.size(), kNoCutoff) {}

Duration Retention::pause() const {
  Duration pause = std::chrono::hours(1);
  for (const RetentionRule& rule : rules_) {
    for (const Duration age : {rule.drop_idle, rule.trim_after}) {
      if (age != Duration::zero()) pause = std::min(pause, age / kStepsPerAge);
    }
  }
  return std::max<Duration>(pause, std::chrono::seconds(1));
}

Retained Retention::apply(const std::stop_token& stop) {
  const Time now = repository_.clock().now();
  Retainer retainer(repository_, rules_, stop);
  for (size_t i = 0; i < rules_.size(); ++i) {
    const RetentionRule& rule = rules_[i];
    const Time cutoff = cutoff_for(rule.trim_after, now);
    const bool trims = cutoff >= trimmed_to_[i] + rule.trim_after / kStepsPerAge;
    retainer.apply(rule, {.drop_before = cutoff_for(rule.drop_idle, now),
                          .trim_before = trims ? cutoff : kNoCutoff});
    if (trims) trimmed_to_[i] = cutoff;
  }
  repository_.children().prune();
  return std::move(retainer).finish();
}

}  // namespace ctxvc
