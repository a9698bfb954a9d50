#include "engine/repository/collection/trim.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "engine/repository/collection/garbage.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/checkpoint.h"
#include "engine/repository/history/journal.h"

namespace ctxvc {
namespace {

using keys::Row;

struct Plan {
  // The old commits that stay, each with the nearest ancestors that stay too.
  std::map<Serial, std::vector<Serial>> parents;
  uint64_t removed = 0;
  // The versions of derived facts that old commits set, by their values.
  std::map<ValueId, FactChange> derivations;
};

class Planner {
 public:
  Planner(const Context& context, Time cutoff, std::set<Serial> inherited)
      : needed_(std::move(inherited)) {
    for (const auto& [name, ref] : context.refs()) needed_.insert(ref.head);
    context.commits().for_each(context.last_serial(),
                               [&](const Commit& commit) { classify(commit, cutoff); });
  }

  Plan plan() && {
    for (auto commit = old_.rbegin(); commit != old_.rend(); ++commit) decide(*commit);
    return std::move(plan_);
  }

 private:
  struct Old {
    Serial serial;
    std::vector<Serial> parents;
    bool is_housekeeping;
  };
  // A commit's nearest descendants that stay, each with whether first parents alone lead from it to
  // the commit.
  using Successors = std::map<Serial, bool>;

  void classify(const Commit& commit, Time cutoff) {
    const auto is_old = [&](Serial serial) {
      return std::ranges::binary_search(old_, serial, {}, &Old::serial);
    };
    if (commit.time >= cutoff || !std::ranges::all_of(commit.parents, is_old)) {
      std::ranges::copy_if(commit.parents, std::inserter(needed_, needed_.end()), is_old);
      return;
    }
    old_.push_back({commit.serial, commit.parents, commit.origin == Origin::kHousekeeping});
    for (const Change& change : commit.changes) {
      const auto* set = std::get_if<FactChange>(&change);
      if (set != nullptr && set->fact && !set->fact->derived_from.empty()) {
        plan_.derivations.try_emplace(set->fact->value, *set);
      }
    }
  }

  void decide(const Old& commit) {
    auto found = successors_.extract(commit.serial);
    Successors successors = found ? std::move(found.mapped()) : Successors();
    if (needed_.contains(commit.serial) || successors.size() > 1) {
      for (const auto& [successor, is_first] : successors) {
        std::vector<Serial>& parents = plan_.parents.at(successor);
        parents.insert(is_first ? parents.begin() : parents.end(), commit.serial);
      }
      plan_.parents[commit.serial];
      successors = {{commit.serial, true}};
      // Merges and revisions skip a housekeeping commit and use its parent, so keep that too.
      if (commit.is_housekeeping) needed_.insert(commit.parents.at(0));
    } else {
      ++plan_.removed;
    }
    for (const Serial parent : commit.parents) {
      for (const auto& [successor, is_first] : successors) {
        successors_[parent][successor] |= is_first && parent == commit.parents[0];
      }
    }
  }

  std::vector<Old> old_;  // Sorted by serial.
  std::set<Serial> needed_;
  std::map<Serial, Successors> successors_;
  Plan plan_;
};

// If fact B was derived from A, and C from B, forgetting A must erase C even after B has been
// overwritten. So the squashed changes that set C also set that old version of B, and then set B
// back to its real value.
void keep_derivations(std::vector<Change>& changes, const State& state, const Plan& plan) {
  std::vector<FactPtr> waiting;
  for (const Change& change : changes) {
    if (const auto* set = std::get_if<FactChange>(&change)) waiting.push_back(set->fact);
    if (const auto* claim = std::get_if<ClaimChange>(&change)) waiting.push_back(claim->fact);
  }
  for (std::set<ValueId> kept; !waiting.empty();) {
    const FactPtr fact = std::move(waiting.back());
    waiting.pop_back();
    if (!fact) continue;
    for (const Input& input : fact->derived_from) {
      const auto link = plan.derivations.find(input.value);
      if (link == plan.derivations.end() || !kept.insert(input.value).second) continue;
      const FactChange& version = link->second;
      const FactPtr* current = state.facts().find(version.key);
      if (current != nullptr && (*current)->value == input.value) continue;
      changes.emplace_back(version);
      changes.emplace_back(FactChange{version.key, current != nullptr ? *current : nullptr});
      waiting.push_back(version.fact);
    }
  }
}

std::vector<Change> squashed_changes(const State& before, const State& after, const Plan& plan) {
  std::vector<Change> changes = changes_between(before, after);
  keep_derivations(changes, after, plan);
  // A dummy removal at the last used position keeps that position from being used again.
  if (after.next_position() > before.next_position()) {
    changes.emplace_back(MessageChange{{after.next_position() - 1, MessageId{}}, std::nullopt});
  }
  return changes;
}

// Rewrites and seals each commit that stays, so that its parents are commits that stay too. That
// leaves the other old commits unreachable.
void seal_commits(Context& context, const Plan& plan) {
  std::map<Serial, uint64_t> replay_costs;
  for (const auto& [serial, parents] : plan.parents) {
    Commit commit = *context.commit(serial);
    if (commit.parents != parents) {
      const VersionPtr base = parents.empty() ? nullptr : context.version(parents[0]);
      commit.changes =
          squashed_changes(base ? base->state : State(), context.version(serial)->state, plan);
      commit.parents = parents;

      commit.follows_checkpoint =
          base && checkpoint_if_due(context, *base, replay_costs[parents[0]]);
      commit.replay_cost = 1 + commit.changes.size();
      if (base && !commit.follows_checkpoint) commit.replay_cost += replay_costs[parents[0]];
      std::vector<CommitId> parent_ids;
      parent_ids.reserve(parents.size());
      for (const Serial parent : parents) parent_ids.push_back(context.commit(parent)->id);
      commit.seal = compute_seal(commit, parent_ids, [&](ValueId id) {
        if (context.values().memory_bytes() > 4 * limits::kPageBytes) context.values().clear();
        return context.values().digest_of(id);
      });
      context.batch().put(keys::of(context.id(), Row::kCommit, serial), encode(commit));
    }
    replay_costs[serial] = commit.replay_cost;
  }
}

void trim_journal(Context& context, Time cutoff, const Plan& plan) {
  read_journal(context, Serial::kNone, context.last_serial(), [&](const JournalEntry& entry) {
    if (entry.time < cutoff && !plan.parents.contains(entry.serial) &&
        std::ranges::all_of(entry.notices, &Notice::is_alert)) {
      context.batch().erase(keys::of(context.id(), Row::kJournal, entry.serial));
    }
    return true;
  });
}

}  // namespace

std::optional<uint64_t> count_trimmable(const Context& context, Time cutoff,
                                        const std::set<Serial>& inherited) {
  // Every commit descends from the first, so if that is not old, none is.
  bool has_old = false;
  context.rows().scan(keys::under(keys::of(context.id(), Row::kCommit)),
                      [&](std::string_view key, std::string_view row) {
                        has_old = decode_commit(Serial{keys::last_number(key)}, row).time < cutoff;
                        return false;
                      });
  return has_old ? std::optional(Planner(context, cutoff, inherited).plan().removed) : std::nullopt;
}

uint64_t trim_history(Transaction& transaction, Time cutoff, const std::set<Serial>& inherited) {
  const Plan plan = Planner(*transaction, cutoff, inherited).plan();

  seal_commits(*transaction, plan);
  trim_journal(*transaction, cutoff, plan);
  if (transaction->has_unsaved_changes()) {
    transaction->use_disk_reserve();
    transaction.save();
    transaction->versions().keep_only(Serial::kNone);
  }
  Garbage garbage(cutoff);
  garbage.survey(*transaction, transaction.now(), inherited);
  if (garbage.empty()) return 0;
  const uint64_t removed = garbage.remove(transaction);
  transaction->use_disk_reserve();
  transaction->batch().put(keys::purge(transaction->id(), transaction->take_serial()), "");
  transaction.save();
  return removed;
}

}  // namespace ctxvc
