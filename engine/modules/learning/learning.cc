#include "engine/modules/learning/learning.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "engine/modules/learning/rules.h"
#include "messages/read/message.h"

namespace ctxvc::learning {
namespace {

using policy::Lesson;

constexpr size_t kContextsMax = 20'000;
// The most commits and changes that are read each time the context's lock is held.
constexpr size_t kSliceMax = 2000;

}  // namespace

struct Observation {
  Input input;
  std::optional<MessageKey> message;
  Trust trust = Trust::kInferred;
  bool pii = false;
};

// One lesson's observations, the newest first.
struct Tally {
  std::vector<Observation> seen;
  bool is_closed = false;  // Nothing older counts, or is needed.

  void add(const Lesson& lesson, const Observation& observation) {
    const auto value_of = [](const Observation& each) { return each.input.value; };
    if (is_closed || std::ranges::count(seen, observation.input.value, value_of) > 0) return;
    seen.push_back(observation);
    is_closed = seen.size() == lesson.times;
  }
};

namespace {

bool is_in_thread(const Reading& head, const MessageKey& key, ValueId value) {
  const Message* message = head.state().messages().find(key);
  return message != nullptr && message->value == value;
}

bool says(const Value& message, const RE2& phrase) {
  const messages::Parts parts = messages::read_parts(json::View(message.bytes), false);
  return std::ranges::any_of(parts.list, [&](const messages::Part& part) {
    return part.kind == messages::Part::Kind::kText && RE2::PartialMatch(part.text, phrase);
  });
}

std::optional<Observation> observe(const Reading& head, const Lesson& lesson, const Commit& commit,
                                   const Change& change) {
  // Count only values that this commit wrote or merged in. A value that a revert or the scheduler's
  // housekeeping puts back has been counted before.
  const auto read_if_new = [&](ValueId id) {
    return writer_of(id) == commit.serial || commit.parents.size() > 1 ? head.readable(id)
                                                                       : nullptr;
  };
  if (const auto* said = std::get_if<MessageChange>(&change)) {
    if (!lesson.said || !said->message || said->message->role != Role::kUser ||
        !is_in_thread(head, said->key, said->message->value)) {
      return std::nullopt;
    }
    const ValuePtr value = read_if_new(said->message->value);
    if (!value || !says(*value, *lesson.said)) return std::nullopt;
    return Observation{{hex(said->key.id), said->message->value}, said->key};
  }
  const auto* set = std::get_if<FactChange>(&change);
  if (set == nullptr || !set->fact || set->fact->standing != Standing::kLive || !lesson.written ||
      set->key != lesson.written->keys()[0]) {
    return std::nullopt;
  }
  const Fact& fact = *set->fact;
  const ValuePtr value = read_if_new(fact.value);
  const auto as_written = [&](const std::string&) {
    return policy::LiveFact{json::View(value->bytes), fact.authority, fact.trust, fact.observed_at,
                            fact.pii};
  };
  if (!value || !lesson.written->holds(as_written)) return std::nullopt;
  return Observation{{set->key, fact.value}, std::nullopt, fact.trust, fact.pii};
}

bool touches(const Change& change, const std::string& key) {
  const auto* fact = std::get_if<FactChange>(&change);
  const auto* claim = std::get_if<ClaimChange>(&change);
  return (fact != nullptr && fact->key == key) || (claim != nullptr && claim->key == key);
}

// The serial of the erasure that took the key's value, or kNone. Forgetting makes no commit, so
// this reads the journal.
Serial forgotten_at(const Reading& head, const std::string& key) {
  const Fact* fact = head.state().fact(key);
  Serial when = Serial::kNone;
  if (fact == nullptr || head.readable(fact->value)) return when;
  Context& context = head.context();
  read_journal(
      context, writer_of(fact->value), context.last_serial(), [&](const JournalEntry& entry) {
        for (const Notice& notice : entry.notices) {
          if (notice.kind == Notice::Kind::kForgotten &&
              std::ranges::binary_search(context.erasure(notice.erasure).whole, fact->value)) {
            when = std::max(when, notice.erasure);
          }
        }
        return true;
      });
  return when;
}

// Whether the lesson may write its key. A learned fact is a guess, so it replaces only another
// guess.
bool may_set(const Reading& head, const policy::Policy& policy, const Lesson& lesson) {
  const auto is_guess = [](const Fact& fact) {
    return fact.authority <= Authority::kModel && fact.trust != Trust::kVerified;
  };
  // A fact that a pending erasure hides may yet be restored, so it keeps its key.
  const Fact* own = head.state().fact(lesson.key);
  if (own != nullptr && !is_guess(*own) &&
      std::ranges::any_of(
          head.context().values().pending_erasures(),
          [&](const PendingErasure& pending) { return pending.covers(own->value); })) {
    return false;
  }
  const std::optional<FactView> current = head.live_fact(lesson.key);
  if (!current) return true;
  const policy::Field* field = policy.field(lesson.key);
  return is_guess(*current->fact) && (field == nullptr || !field->critical) &&
         !json::equivalent(json::View(current->value->bytes), json::View(lesson.value));
}

jobs::Done learn(RuledDraft& draft, const Lesson& lesson, const std::vector<Observation>& seen) {
  const policy::Field* field = draft.policy().field(lesson.key);
  const std::shared_ptr<Fact> fact =
      draft.make({.key = lesson.key,
                  .value = lesson.value,
                  .kind = field != nullptr && !field->kind.empty() ? std::string_view(field->kind)
                                                                   : "preference",
                  .source = "model:learned",
                  .trust = Trust::kInferred});
  // Add the inputs here, since `make` can derive only from a key's current version.
  for (auto each = seen.rbegin(); each != seen.rend(); ++each) {
    fact->derived_from.push_back(each->input);
    fact->trust = std::min(fact->trust, each->trust);
    fact->pii = fact->pii || each->pii;
  }
  draft.draft().apply(FactChange{lesson.key, fact});
  return {fmt::format("Learn {} from {} observations", lesson.key, seen.size())};
}

}  // namespace

// The tallies of one context, valid for one policy and one epoch. Each pass reads from the head
// back to the commit at which the previous pass started, and then adds that pass's observations.
class LearningJob::Count {
 public:
  Count(const Reading& head, std::shared_ptr<const policy::Learning> rules)
      : rules_(std::move(rules)), epoch_(head.context().epoch()) {
    for (const Lesson& lesson : rules_->lessons) floors_.push_back(forgotten_at(head, lesson.key));
  }

  bool suits(const Reading& head, const policy::Policy& policy) const {
    return rules_ == policy.sections.find<policy::Learning>() && epoch_ == head.context().epoch();
  }

  // Reads one slice of history. Returns whether the tallies are now up to date with the head.
  bool catch_up(const Reading& head) {
    if (next_ == Serial::kNone) {
      if (top_ == head.commit().serial) return true;
      earlier_ = std::exchange(tallies_, std::vector<Tally>(floors_.size()));
      earlier_top_ = std::exchange(top_, head.commit().serial);
      next_ = top_;
    }
    CommitLog log = head.context().commits();
    for (size_t budget = kSliceMax; next_ != Serial::kNone;) {
      if (next_ == earlier_top_) {
        add_earlier(head);
        break;
      }
      const CommitPtr commit = log.find(next_);
      // Stop at a sealed commit: retention has squashed the commits before it, which may have
      // included a removal of the fact.
      if (!commit || commit->seal || std::ranges::all_of(tallies_, &Tally::is_closed)) break;
      if (!read(head, *commit, budget)) return false;
      next_ = commit->first_parent();
    }
    next_ = Serial::kNone;
    return top_ == head.commit().serial;
  }

  // Returns the lesson's observations if it has enough of them, and otherwise nothing. Returned
  // observations are used up, even if the write then fails.
  std::vector<Observation> take(size_t lesson) {
    if (tallies_[lesson].seen.size() < rules_->lessons[lesson].times) return {};
    return std::exchange(tallies_[lesson].seen, {});
  }

 private:
  // Returns false if the budget ran out first.
  bool read(const Reading& head, const Commit& commit, size_t& budget) {
    if (budget == 0) return false;
    --budget;
    for (size_t i = 0; i < tallies_.size() && changes_read_ == 0; ++i) {
      const auto resets = [&](const Change& it) { return touches(it, rules_->lessons[i].key); };
      if (commit.serial < floors_[i] || std::ranges::any_of(commit.changes, resets)) {
        tallies_[i].is_closed = true;
      }
    }
    for (; changes_read_ < commit.changes.size(); ++changes_read_, --budget) {
      if (budget == 0) return false;
      const Change& change = commit.changes[commit.changes.size() - 1 - changes_read_];
      for (size_t i = 0; i < tallies_.size(); ++i) {
        if (tallies_[i].is_closed) continue;
        const Lesson& lesson = rules_->lessons[i];
        if (const auto seen = observe(head, lesson, commit, change)) tallies_[i].add(lesson, *seen);
      }
    }
    changes_read_ = 0;
    return true;
  }

  void add_earlier(const Reading& head) {
    for (size_t i = 0; i < tallies_.size(); ++i) {
      for (const Observation& each : earlier_[i].seen) {
        if (!head.readable(each.input.value)) continue;
        if (each.message && !is_in_thread(head, *each.message, each.input.value)) continue;
        tallies_[i].add(rules_->lessons[i], each);
      }
    }
  }

  std::shared_ptr<const policy::Learning> rules_;
  uint64_t epoch_;
  std::vector<Serial> floors_;  // For each lesson, the result of `forgotten_at`.
  std::vector<Tally> tallies_;
  std::vector<Tally> earlier_;
  Serial top_ = Serial::kNone;
  Serial earlier_top_ = Serial::kNone;
  Serial next_ = Serial::kNone;  // The next commit to read, or kNone between passes.
  size_t changes_read_ = 0;      // How many of that commit's changes have been read, last first.
};

LearningJob::LearningJob() = default;
LearningJob::~LearningJob() = default;

jobs::Plan LearningJob::plan(const Reading& head, const policy::Policy& policy) {
  const auto rules = policy.sections.find<policy::Learning>();
  if (!rules) return kNever;
  const ContextId& context = head.context().id();
  if (counts_.size() == kContextsMax && !counts_.contains(context)) counts_.erase(counts_.begin());
  std::unique_ptr<Count>& count = counts_[context];
  if (!count || !count->suits(head, policy)) count = std::make_unique<Count>(head, rules);
  if (!count->catch_up(head)) return head.moment().time;

  for (size_t i = 0; i < rules->lessons.size(); ++i) {
    const Lesson& lesson = rules->lessons[i];
    if (!may_set(head, policy, lesson)) continue;
    if (std::vector<Observation> seen = count->take(i); !seen.empty()) {
      return jobs::Step{.finish = [lesson, seen = std::move(seen)](RuledDraft& draft, auto) {
        return learn(draft, lesson, seen);
      }};
    }
  }
  return kNever;
}

}  // namespace ctxvc::learning
