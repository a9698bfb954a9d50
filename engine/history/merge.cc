#include "engine/history/merge.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"

namespace ctxvc {
namespace {

// Stands in a merged base where the bases disagree. It equals nothing, so the two sides collide
// there unless they have settled it the same way.
constexpr ValueId kDisputed{~uint64_t{0}};

constexpr size_t kBaseMergesMax = 2000;

bool same_bytes(Values& values, ValueId a, ValueId b) {
  if (a == kDisputed || b == kDisputed) return false;
  if (a == b) return true;
  if (a == ValueId::kNone || b == ValueId::kNone) return false;
  return !values.get(a)->gone() && values.text(a) == values.text(b);
}

const Fact* pointee(const FactPtr* fact) { return fact != nullptr ? fact->get() : nullptr; }
ValueId value_of(const Fact* fact) { return fact != nullptr ? fact->value : ValueId::kNone; }

// All but when the fact was written and until when it holds.
bool same_claim(Values& values, const Fact& a, const Fact& b) {
  const auto attributes = [](const Fact& f) {
    return std::tuple(f.authority, f.trust, f.layer, f.standing == Standing::kDeprecated, f.pii,
                      f.priority, f.confidence, f.valid_until == kNever, std::string_view(f.kind));
  };
  return same_bytes(values, a.value, b.value) && attributes(a) == attributes(b) &&
         same_bytes(values, a.source, b.source) && same_bytes(values, a.span, b.span) &&
         same_bytes(values, a.when, b.when);
}

bool same_content(Values& values, const Fact* a, const Fact* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->valid_until == b->valid_until && same_claim(values, *a, *b);
}

class Planner {
 public:
  Planner(Values& values, const State& base, const State& ours, const State& theirs)
      : values_(values), base_(base), ours_(ours), theirs_(theirs) {}

  MergePlan plan(Purpose purpose) {
    messages(purpose);
    State::Facts::diff(base_.facts(), theirs_.facts(),
                       [&](const std::string& key, const FactPtr* base, const FactPtr* theirs) {
                         fact(key, pointee(base), theirs != nullptr ? *theirs : nullptr);
                       });
    claims();
    document(Document::kPolicy, "policy");
    document(Document::kInherits, "inherits");
    return std::move(plan_);
  }

 private:
  struct MessageEdit {
    std::optional<State::Messages::Entry> before;
    std::optional<State::Messages::Entry> after;
  };

  void fact(const std::string& key, const Fact* base, const FactPtr& their_fact) {
    const Fact* ours = ours_.fact(key);
    const Fact* theirs = their_fact.get();
    const FactChange take{key, their_fact};
    const bool disputed = value_of(base) == kDisputed;
    if ((!disputed && same_write(theirs, base)) || same_write(ours, theirs)) return;
    const bool untouched = !disputed && same_write(ours, base);
    if (!untouched && ours != nullptr && theirs != nullptr && same_claim(values_, *ours, *theirs)) {
      if (theirs->observed_at > ours->observed_at) plan_.changes.emplace_back(take);
    } else if (untouched || same_content(values_, ours, base)) {
      plan_.changes.emplace_back(take);
    } else if (!same_content(values_, theirs, base)) {
      collide(key, value_of(base), value_of(ours), value_of(theirs), take);
    }
  }

  // A claim only waits for a decision, so two of them are no reason to stop: ours stays.
  void claims() {
    State::Facts::diff(base_.claims(), theirs_.claims(),
                       [&](const std::string& key, const FactPtr* base, const FactPtr* theirs) {
                         const Fact* ours = pointee(ours_.claims().find(key));
                         if (same_write(pointee(theirs), pointee(base))) return;
                         if (same_write(ours, pointee(base)) || (ours == nullptr && theirs)) {
                           plan_.changes.emplace_back(ClaimChange{key, theirs ? *theirs : nullptr});
                         }
                       });
  }

  void document(Document document, std::string name) {
    three_way(std::move(name), base_.document(document), ours_.document(document),
              theirs_.document(document), DocumentChange{document, theirs_.document(document)});
  }

  // By id, since a message that came through a merge has another position on each side.
  std::map<MessageId, MessageEdit> message_edits(const State& side) const {
    std::map<MessageId, MessageEdit> edits;
    State::Messages::diff(base_.messages(), side.messages(),
                          [&](const MessageKey& key, const Message* before, const Message* after) {
                            if (before != nullptr) edits[key.id].before = {key, *before};
                            if (after != nullptr) edits[key.id].after = {key, *after};
                          });
    return edits;
  }

  void messages(Purpose purpose) {
    const auto our_edits = message_edits(ours_);
    std::vector<State::Messages::Entry> added;
    for (const auto& [id, theirs] : message_edits(theirs_)) {
      const auto edited = our_edits.find(id);
      const auto& ours = edited != our_edits.end() ? edited->second.after : theirs.before;
      if (!ours) {
        if (!theirs.before) added.push_back(*theirs.after);
      } else if (!theirs.after) {
        const MessageChange removal{ours->key, std::nullopt};
        const ValueId base =
            purpose == Purpose::kMerge ? ours->value.value : theirs.before->value.value;
        if (base == ours->value.value) {
          plan_.changes.emplace_back(removal);
        } else {
          three_way("message:" + hex(id), base, ours->value.value, ValueId::kNone, removal);
        }
      } else {
        three_way("message:" + hex(id), theirs.before ? theirs.before->value.value : ValueId::kNone,
                  ours->value.value, theirs.after->value.value,
                  MessageChange{ours->key, theirs.after->value});
      }
    }
    std::ranges::sort(added, {}, &State::Messages::Entry::key);
    uint64_t position = ours_.next_position();
    for (auto& [key, message] : added) {
      if (purpose == Purpose::kMerge) key.position = position++;
      plan_.changes.emplace_back(MessageChange{key, message});
    }
  }

  void three_way(std::string name, ValueId base, ValueId ours, ValueId theirs, Change take) {
    if (same_bytes(values_, theirs, base) || same_bytes(values_, theirs, ours)) return;
    if (same_bytes(values_, ours, base)) {
      plan_.changes.push_back(std::move(take));
    } else {
      collide(std::move(name), base, ours, theirs, std::move(take));
    }
  }

  void collide(std::string name, ValueId base, ValueId ours, ValueId theirs, Change take) {
    plan_.collisions.push_back({std::move(name), base == kDisputed ? ValueId::kNone : base, ours,
                                theirs, std::move(take)});
  }

  Values& values_;
  const State& base_;
  const State& ours_;
  const State& theirs_;
  MergePlan plan_;
};

Change as_disputed(Change change) {
  if (auto* fact = std::get_if<FactChange>(&change)) {
    fact->fact = std::make_shared<const Fact>(Fact{.value = kDisputed});
  } else if (auto* message = std::get_if<MessageChange>(&change)) {
    message->message->value = kDisputed;
  } else {
    std::get<DocumentChange>(change).value = kDisputed;
  }
  return change;
}

// The common ancestors that no other one descends from, newest first. Serials put every commit
// after its parents, so one pass from the newest down finds exactly those.
std::vector<Serial> find_bases(Context& context, std::span<const Serial> ours, Serial theirs) {
  enum : unsigned { kOurs = 1, kTheirs = 2, kBelowABase = 4 };
  std::map<Serial, unsigned, std::greater<>> frontier;
  for (const Serial serial : ours) frontier[serial] |= kOurs;
  frontier[theirs] |= kTheirs;
  const auto side_is_open = [&](unsigned side) {
    return std::ranges::any_of(
        frontier, [&](const auto& entry) { return (entry.second & (side | kBelowABase)) == side; });
  };
  CommitLog log = context.commits();
  std::vector<Serial> bases;
  while (side_is_open(kOurs) && side_is_open(kTheirs)) {
    auto [serial, marks] = *frontier.begin();
    frontier.erase(frontier.begin());
    if (marks == (kOurs | kTheirs)) {
      bases.push_back(serial);
      marks |= kBelowABase;
    }
    const VersionPtr cached = context.versions().find(serial);
    const CommitPtr commit = cached ? cached->commit : log.get(serial);
    for (const Serial parent : commit->parents) frontier[parent] |= marks;
  }
  return bases;
}

std::vector<Serial> merge_bases(Context& context, std::span<const Serial> ours, Serial theirs) {
  std::vector<Serial> bases = find_bases(context, ours, theirs);
  if (bases.empty()) refuse("retention has trimmed all that these two commits had in common");
  return bases;
}

State merge_of(Context& context, std::span<const Serial> bases, size_t& merges_left) {
  if (bases.size() == 1) return context.version(bases[0])->state;
  if (bases.size() - 1 > merges_left) {
    refuse("these branches have merged each other crosswise over {} times; merge an earlier commit",
           kBaseMergesMax);
  }
  --merges_left;
  const auto others = bases.first(bases.size() - 1);
  const State base = merge_of(context, merge_bases(context, others, bases.back()), merges_left);
  State merged = merge_of(context, others, merges_left);
  const MergePlan plan = plan_merge(context.values(), base, merged,
                                    context.version(bases.back())->state, Purpose::kMerge);
  for (const Change& change : plan.changes) merged.apply(change);
  for (const Collision& collision : plan.collisions) {
    merged.apply(as_disputed(collision.take_theirs));
  }
  return merged;
}

}  // namespace

MergePlan plan_merge(Values& values, const State& base, const State& ours, const State& theirs,
                     Purpose purpose) {
  return Planner(values, base, ours, theirs).plan(purpose);
}

bool is_ancestor(Context& context, Serial ancestor, Serial of) {
  return find_bases(context, {&of, 1}, ancestor) == std::vector{ancestor};
}

std::optional<State> merge_base_state(Context& context, Serial ours, Serial theirs) {
  const std::vector<Serial> bases = merge_bases(context, {&ours, 1}, theirs);
  if (bases.at(0) == theirs) return std::nullopt;
  size_t merges_left = kBaseMergesMax;
  return merge_of(context, bases, merges_left);
}

}  // namespace ctxvc
