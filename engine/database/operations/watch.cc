#include <algorithm>

#include "base/error.h"
#include "engine/context/reading/lineage.h"
#include "engine/database/database.h"
#include "engine/database/operations/shared.h"
#include "engine/repository/history/page.h"
#include "engine/repository/history/revision.h"

namespace ctxvc {
namespace {

constexpr uint64_t kEventsMax = 256;

// A watcher's position, which its cursor encodes. Zeros mean that the context or branch didn't
// exist.
struct Position {
  uint64_t context_tag = 0;
  Serial branch{};
  Serial seen{};
  std::vector<uint64_t> ancestors;  // `stamp_of` each ancestor.

  std::string encode(Time alerted) const {
    std::vector<uint64_t> numbers = {context_tag, raw(branch), raw(seen),
                                     static_cast<uint64_t>(alerted.time_since_epoch().count())};
    numbers.insert(numbers.end(), ancestors.begin(), ancestors.end());
    return encode_cursor(numbers);
  }
};

uint64_t stamp_of(const Ancestor& ancestor) { return tag_of(ancestor.id) + ancestor.epoch; }

// Whether a watcher at `was` may hold something that the context no longer inherits.
bool has_lost_inheritance(const Position& was, const Position& is, const Lineage& lineage) {
  const auto is_gone = [&](uint64_t stamp) { return std::ranges::count(is.ancestors, stamp) == 0; };
  const auto has_forgotten_unseen = [&](const Ancestor& ancestor) {
    return ancestor.epoch > 0 && std::ranges::count(was.ancestors, stamp_of(ancestor)) == 0;
  };
  return std::ranges::any_of(was.ancestors, is_gone) ||
         std::ranges::any_of(lineage.ancestors, has_forgotten_unseen);
}

// The `Position::ancestors` of a watcher that read the ancestors when `commit` was made.
std::vector<uint64_t> ancestors_at(Engine& engine, Context& context, const Commit& commit,
                                   const Lineage& lineage) {
  std::vector<uint64_t> stamps;
  for (const Ancestor& ancestor : lineage.ancestors) {
    const bool has_forgotten = engine.repository.last_forget(ancestor.id) >= commit.time;
    if (!has_forgotten) stamps.push_back(stamp_of(ancestor));
  }
  for (const Pin& pin : pins_of(context, context.version(commit.serial)->state)) {
    const bool is_gone = std::ranges::count(lineage.ancestors, pin.context, &Ancestor::id) == 0;
    if (is_gone) stamps.push_back(tag_of(pin.context));
  }
  return stamps;
}

// A branch only ever moves to a child of its head, so its past is the line of first parents.
std::vector<CommitPtr> commits_after(Context& context, CommitLog& log, const Ref& branch,
                                     Serial seen) {
  if (branch.head <= seen) return {};
  CommitPtr commit = context.commit(branch.head);
  uint64_t first_unseen_depth = 0;  // Depths may leap, where history has been trimmed.
  log.search_back(commit, [&](const Commit& each) {
    if (each.serial > seen) first_unseen_depth = each.depth;
    return each.serial <= seen;
  });
  const uint64_t depth_end = first_unseen_depth + kEventsMax;
  std::vector<CommitPtr> commits = {
      log.search_back(commit, [&](const Commit& each) { return each.depth < depth_end; })};
  while (commits.back()->first_parent() > seen) {
    commits.push_back(log.get(commits.back()->first_parent()));
  }
  return {commits.rbegin(), commits.rend()};
}

// Adds the branch's commits and the context's notices in the order of writing, and returns the
// serial up to which it has looked.
Serial collect(Context& context, const Ref& branch, Serial seen, std::vector<Event>& events) {
  PageBudget budget;
  const auto add_notices_up_to = [&](Serial last) {
    read_journal(context, next(seen), last, [&](const JournalEntry& entry) {
      for (const Notice& notice : notices_of(context, entry)) {
        events.push_back({.notice = view_of(entry, notice)});
        budget.spend(sizeof(Event) + notice.key.size());
      }
      seen = entry.serial;
      return !budget.full();
    });
    if (!budget.full()) seen = std::max(seen, last);
  };
  CommitLog log = context.commits();
  for (const CommitPtr& commit : commits_after(context, log, branch, seen)) {
    add_notices_up_to(Serial{raw(commit->serial) - 1});
    if (budget.full()) return seen;
    CommitInfo info = describe(context, log, *commit);
    const size_t bytes = info.size_bytes();
    events.push_back({.commit = std::move(info)});
    add_notices_up_to(commit->serial);
    budget.spend(bytes);
  }
  if (seen >= branch.head && !budget.full()) add_notices_up_to(context.last_serial());
  return seen;
}

}  // namespace

Events Database::events_since(const WatchRequest& request) {
  return engine_.run([&] {
    const Transaction transaction = repository_->lock(request.context);
    const std::string_view name = request.branch.empty() ? kMainBranch : request.branch;
    const Ref* branch = transaction ? transaction->find_ref(name, transaction.now()) : nullptr;
    if (transaction) repository_->follow(*transaction);
    Position now;
    Lineage lineage;
    if (branch != nullptr) {
      // Serials are reused after a restore, so the restore generation invalidates older cursors.
      now = {tag_of(transaction->id()) ^ repository_->restore_generation() << 1, branch->serial,
             branch->serial};
      lineage = Lineage::current(engine_, *transaction, transaction->version(branch->head)->state,
                                 transaction.now());
      for (const Ancestor& ancestor : lineage.ancestors)
        now.ancestors.push_back(stamp_of(ancestor));
    }

    Position position = now;
    Time alerted;  // The time of the last prefix alert that the watcher has seen.
    if (!request.cursor.empty()) {
      const std::vector<uint64_t> numbers = decode_cursor(request.cursor, 4);
      position = {
          numbers[0], Serial{numbers[1]}, Serial{numbers[2]}, {numbers.begin() + 4, numbers.end()}};
      alerted = Time(Duration(numbers[3]));
    } else if (!request.since.empty()) {
      transaction.require();
      const CommitPtr head = transaction->commit(transaction->branch(name, transaction.now()).head);
      position.seen = ctxvc::resolve(*transaction, request.since, transaction.now()).commit->serial;
      const CommitPtr on_line = transaction->commits().search_back(
          head, [&](const Commit& each) { return each.serial <= position.seen; });
      if (!on_line || on_line->serial != position.seen) {
        refuse("branch {} was never at {}; start from one of its own commits", in_quotes(name),
               in_quotes(request.since));
      }
      position.ancestors = ancestors_at(engine_, *transaction, *on_line, lineage);
    } else if (branch != nullptr) {
      position.seen = transaction->last_serial();
    }

    Events events;
    if (position.context_tag != now.context_tag || position.branch != now.branch) {
      if (position.context_tag != 0) events.events.emplace_back();
      position = now;
      // `main` shares its serial with its first commit, which must be reported too.
      if (branch != nullptr) position.seen = Serial{raw(branch->serial) - 1};
    }
    if (has_lost_inheritance(position, now, lineage)) {
      events.events.push_back(
          {.notice = NoticeView{{Notice::Kind::kForgotten},
                                transaction.now(),
                                "something inherited was forgotten, restored or taken away; let go "
                                "of what you hold, and read again"}});
    }
    position.ancestors = std::move(now.ancestors);
    if (branch != nullptr)
      position.seen = collect(*transaction, *branch, position.seen, events.events);
    const Time seen = alerted;
    for (const auto& each : modules_) {
      for (NoticeView& alert : each->alerts_about(request.context, seen)) {
        alerted = std::max(alerted, alert.time);
        if (!request.cursor.empty()) events.events.push_back({.notice = std::move(alert)});
      }
    }
    events.cursor = position.encode(alerted);
    return events;
  });
}

}  // namespace ctxvc
