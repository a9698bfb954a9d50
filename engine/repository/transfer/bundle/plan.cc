#include "engine/repository/transfer/bundle/plan.h"

#include "engine/repository/format/keys.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/history/journal_row.h"
#include "engine/repository/history/merge_base.h"
#include "engine/repository/history/revision.h"

namespace ctxvc::bundle {
namespace {

class Planner {
 public:
  Planner(const Bundle& bundle, Transaction& transaction, const Inventory& inventory)
      : bundle_(bundle), transaction_(transaction), context_(*transaction), inventory_(inventory) {}

  Plan run(const Holdings& holdings, std::optional<Time> unseen_up_to) {
    find_commits();
    try {
      find_values(holdings);
      trace_lines();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      refuse("the bundle is damaged: {}; {}", error.what(), kRefusedWhole);
    }
    if (unseen_up_to) find_doubtful(*unseen_up_to);
    for (const auto& [name, ref] : bundle_.refs) {
      Plan::Move& move = plan_.moves.emplace_back(judge(ref));
      if (move.takes_head() && doubtful_.contains(ref.head)) move.verdict = Verdict::kWithheld;
    }
    choose_commits();
    choose_notes_and_entries();
    return std::move(plan_);
  }

 private:
  // What `judge` needs to know about a commit's line of first parents.
  struct Line {
    uint64_t depth = 0;
    uint64_t turn = 0;
    Serial joins{};  // The local commit at which the line joins this copy's history, if it does.
    // Whether the line has a commit after `joins` that is neither housekeeping nor a job's.
    bool is_news = true;
  };

  void find_commits() {
    const std::string name = in_quotes(context_.name());
    for (const auto& [serial, node] : bundle_.commits) {
      if (const CommitPtr local = context_.is_new() ? nullptr : find_commit(context_, node.id)) {
        plan_.local_commits.emplace(serial, local->serial);
        lines_[serial] = {local->depth, local->turn, local->serial, false};
      } else if (node.row.empty()) {
        refuse("the bundle builds on commit {}, which {} doesn't have; get a whole bundle",
               short_id(node.id), name);
      }
    }
    if (context_.is_new()) {
      if (!bundle_.refs.contains(std::string(kMainBranch)) ||
          bundle_.erasures.size() != bundle_.erasure_ids.size()) {
        refuse("the bundle is only a part, and there is no context {}; get a whole bundle", name);
      }
    } else if (plan_.local_commits.empty() && bundle_.id != context_.id()) {
      refuse("the bundle has no history in common with context {}; give it another name", name);
    }
  }

  bool decides_something(Serial serial, const Bundle::Node& node) {
    if (node.origin != Origin::kScheduler) return node.origin == Origin::kCaller;
    const ValueId author = decode_commit(serial, node.row).author;
    if (author == ValueId::kNone) return true;
    // The bundle may lack the bytes of a value that is here.
    const auto local = plan_.local_values.find(author);
    return !is_by_job(node.origin, local != plan_.local_values.end()
                                       ? context_.values().get(local->second)->bytes
                                       : Value::decode(bundle_.values.at(author).row).bytes);
  }

  void trace_lines() {
    for (const auto& [serial, node] : bundle_.commits) {
      if (plan_.local_commits.contains(serial)) continue;
      Line line;
      if (!node.parents.empty()) {
        line = lines_.at(node.parents[0]);
        ++line.depth;
      }
      require(node.turn >= line.turn &&
                  (node.is_sealed ? node.depth >= line.depth : node.depth == line.depth),
              "a commit's turn or depth doesn't follow from its parent's");
      lines_[serial] = {node.depth, node.turn, line.joins,
                        line.is_news || decides_something(serial, node)};
    }
  }

  void find_values(const Holdings& holdings) {
    for (const auto& [id, local] : holdings.values()) {
      const std::optional<Value> value = context_.values().stored(local);
      if (!value) continue;
      plan_.local_values.emplace(id, local);
      // A value that came without its bytes could not be checked against its uses, so check the
      // local bytes.
      const Bundle::Payload& payload = bundle_.values.at(id);
      for (size_t use = 0; use < payload.uses.size() && !payload.is_whole(); ++use) {
        if (payload.uses[use]) check_value(*value, static_cast<Use>(use));
      }
    }
  }

  // Finds the new commits that are from `unseen_up_to` or earlier, and those that descend from one
  // or use a value from one.
  void find_doubtful(Time unseen_up_to) {
    for (const auto& each : bundle_.commits) {
      const Serial serial = each.first;
      if (plan_.local_commits.contains(serial)) continue;
      const Commit commit = decode_commit(serial, each.second.row);
      bool is_doubtful = commit.time <= unseen_up_to;
      for (const Serial parent : commit.parents) is_doubtful |= doubtful_.contains(parent);
      for_each_value(commit, [&](ValueId id) {
        if (plan_.local_values.contains(id)) return;
        const Serial writer = writer_of(id);
        const bool has_known_age = bundle_.commits.contains(writer) ||
                                   bundle_.notes.contains(writer) ||
                                   bundle_.journal.contains(writer);
        is_doubtful |= !has_known_age || doubtful_.contains(writer);
      });
      if (is_doubtful) doubtful_.insert(serial);
    }
  }

  Plan::Move judge(const Ref& theirs) {
    const Ref* ours = context_.find_ref(theirs.name, transaction_.now());
    if (ours == nullptr) return {&theirs, Verdict::kCreated};
    const Line& line = lines_.at(theirs.head);
    const bool is_here = plan_.local_commits.contains(theirs.head);
    if (ours->kind != theirs.kind || line.joins == Serial::kNone) {
      return {&theirs, Verdict::kDiverged};
    }
    if (is_here && line.joins == ours->head) return {&theirs, Verdict::kUnchanged};
    if (ours->kind == RefKind::kTag) return {&theirs, Verdict::kDiverged};

    CommitLog log = context_.commits();
    const CommitPtr joint = log.get(line.joins);
    const auto passes = [&](const Commit& commit) {
      const CommitPtr met =
          log.search_back(joint, [&](const Commit& it) { return it.depth <= commit.depth; });
      return met && met->serial == commit.serial;
    };
    const CommitPtr head = log.get(ours->head);
    if (passes(*head)) return {&theirs, Verdict::kMoved, joint->serial == head->serial};

    // Each copy's scheduler records expiry and runs jobs for itself, so such commits don't count as
    // divergence.
    const CommitPtr our_last = skip_jobs(context_, head);
    if (!line.is_news) {
      const Serial their_last = skip_jobs(context_, joint)->serial;
      if (their_last == our_last->serial) return {&theirs, Verdict::kUnchanged};
      if (is_ancestor(context_, their_last, head->serial)) return {&theirs, Verdict::kAhead};
    }
    return {&theirs, passes(*our_last) ? Verdict::kMoved : Verdict::kDiverged};
  }

  void choose_commits() {
    std::set<Serial> wanted;
    for (const Plan::Move& move : plan_.moves) {
      if (move.takes_head()) wanted.insert(move.ref->head);
    }
    // If this copy has a commit but lacks one of its ancestors, it has trimmed that ancestor. Such
    // commits are not added again as possible pins.
    std::set<Serial> behind;
    for (auto each = bundle_.commits.rbegin(); each != bundle_.commits.rend(); ++each) {
      const auto& [serial, node] = *each;
      const bool is_here = plan_.local_commits.contains(serial);
      const bool is_behind = is_here || behind.contains(serial);
      if (is_behind) behind.insert(node.parents.begin(), node.parents.end());
      const bool may_be_pinned = bundle_.is_inherited && !is_behind && !doubtful_.contains(serial);
      if (is_here || !(wanted.contains(serial) || may_be_pinned)) continue;
      plan_.commits.insert(serial);
      wanted.insert(node.parents.begin(), node.parents.end());
    }
  }

  void choose_notes_and_entries() {
    for (const auto& [serial, attached] : bundle_.notes) {
      const bool has_commit =
          plan_.commits.contains(attached.commit) || plan_.local_commits.contains(attached.commit);
      if (has_commit && !inventory_.has(item_hash_of(attached.note))) plan_.notes.insert(serial);
    }
    for (const auto& [serial, stored] : bundle_.journal) {
      const JournalEntry entry = decode_journal(serial, stored.row);
      if (doubtful_.contains(serial)) continue;
      const bool is_wanted = is_about_erasure(entry) ? context_.is_new()
                                                     : !inventory_.has(stored.hash) &&
                                                           entry.time > inventory_.trimmed_to;
      if (is_wanted) plan_.journal.insert(serial);
    }
  }

  const Bundle& bundle_;
  Transaction& transaction_;
  Context& context_;
  const Inventory& inventory_;
  Plan plan_;
  std::map<Serial, Line> lines_;
  std::set<Serial> doubtful_;
};

}  // namespace

Holdings::Holdings(const Bundle& bundle) {
  for (const auto& [id, payload] : bundle.values) wanted_.emplace(payload.digest, id);
}

void Holdings::catch_up(const Context& context) {
  // Scan in chunks, because an open scan delays the purging of files.
  constexpr uint64_t kStretch = 4096;
  const uint64_t last = raw(context.last_serial());
  while (raw(read_) < last && !wanted_.empty()) {
    const Serial first = next(read_);
    read_ = Serial{std::min(raw(read_) + kStretch, last)};
    context.rows().for_each({keys::of(context.id(), keys::Row::kValue, value_id(first, 0)),
                             keys::of(context.id(), keys::Row::kValue, value_id(next(read_), 0))},
                            [&](std::string_view key, std::string_view row) {
                              const auto found = wanted_.find(Value::decode(row).digest());
                              if (found != wanted_.end()) {
                                values_[found->second] = ValueId{keys::last_number(key)};
                              }
                            });
  }
}

Plan make_plan(const Bundle& bundle, Transaction& transaction, const Holdings& holdings,
               const Inventory& inventory, std::optional<Time> unseen_up_to) {
  return Planner(bundle, transaction, inventory).run(holdings, unseen_up_to);
}

}  // namespace ctxvc::bundle
