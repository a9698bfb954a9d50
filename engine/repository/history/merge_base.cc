#include "engine/repository/history/merge_base.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <span>

#include "base/error.h"
#include "engine/repository/history/merge.h"

namespace ctxvc {
namespace {

using Bases = std::vector<Serial>;  // Newest first.

// Bounds the entries that merging the bases may examine. `BaseMerger::merge` adds an allowance for
// several passes over the entries in which the two commits differ.
constexpr size_t kBaseEntriesMax = 1'000'000;

// Finds the merge bases: the common ancestors that no other common ancestor descends from. A
// commit's serial is greater than its parents', so one pass from the newest down finds them all.
Bases find_bases(Context& context, std::span<const Serial> ours, Serial theirs,
                 const std::function<void(const Commit&)>& visit_only_theirs = {}) {
  enum : unsigned { kOurs = 1, kTheirs = 2, kBoth = 3, kBelowABase = 4 };
  std::map<Serial, unsigned, std::greater<>> frontier;
  // How many commits in the frontier have each combination of marks.
  std::array<size_t, 8> marked{};
  const auto mark = [&](Serial serial, unsigned marks) {
    const auto [entry, is_new] = frontier.try_emplace(serial);
    if (!is_new) --marked.at(entry->second);
    ++marked.at(entry->second |= marks);
  };
  for (const Serial serial : ours) mark(serial, kOurs);
  mark(theirs, kTheirs);
  CommitLog log = context.commits();
  Bases bases;
  while (marked[kBoth] > 0 || (marked[kTheirs] > 0 && (marked[kOurs] > 0 || visit_only_theirs))) {
    auto [serial, marks] = *frontier.begin();
    frontier.erase(frontier.begin());
    --marked.at(marks);
    if (marks == kBoth) {
      bases.push_back(serial);
      marks |= kBelowABase;
    }
    const VersionPtr cached = context.versions().find(serial);
    const CommitPtr commit = cached ? cached->commit : log.get(serial);
    if (marks == kTheirs && visit_only_theirs) visit_only_theirs(*commit);
    for (const Serial parent : commit->parents) mark(parent, marks);
  }
  return bases;
}

Bases merge_bases(Context& context, std::span<const Serial> ours, Serial theirs) {
  Bases bases = find_bases(context, ours, theirs);
  if (bases.empty()) refuse("retention has trimmed all that these two commits had in common");
  return bases;
}

// Adds the entries in which the two states differ. Only for those does a merge consult its base.
void add_differences(EntryNames& names, const State& one, const State& other) {
  const auto add = [&](const std::string& key, const FactPtr* a, const FactPtr* b) {
    if (a == nullptr || b == nullptr || !same_write(a->get(), b->get())) names.insert(key);
  };
  State::Facts::diff(one.facts(), other.facts(), add);
  State::Facts::diff(one.claims(), other.claims(), add);
  for (const auto& [id, edit] : changed_messages(one, other)) names.insert(id);
  for (const Document document : kDocuments) {
    if (document != Document::kPins && one.document(document) != other.document(document))
      names.insert(document);
  }
}

State part_of(const State& state, const EntryNames& names) {
  State part;
  std::vector<MessageId> ids;
  for (const auto& name : names) {
    if (const auto* key = std::get_if<std::string>(&name)) {
      if (const FactPtr* fact = state.facts().find(*key)) part.apply(FactChange{*key, *fact});
      if (const FactPtr* claim = state.claims().find(*key)) part.apply(ClaimChange{*key, *claim});
    } else if (const auto* document = std::get_if<Document>(&name)) {
      part.apply(DocumentChange{*document, state.document(*document)});
    } else {
      ids.push_back(std::get<MessageId>(name));
    }
  }
  for (const auto& [key, message] : state.find_messages(std::move(ids))) {
    part.apply(MessageChange{key, message});
  }
  return part;
}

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

// Merges several merge bases into one. That needs their own merge bases, and so on recursively, for
// as long as the branches have merged each other crosswise. The recursion ends early where the
// bases agree on all the entries that are wanted, or where an earlier call has cached the answer.
class BaseMerger {
 public:
  explicit BaseMerger(Context& context) : context_(context) {}

  // The first base's state, with the entries in `names` set to the result of merging all the bases.
  State merge(const Bases& bases, EntryNames names) {
    constexpr size_t kPassesOverNames = 32;
    entries_left_ += kPassesOverNames * names.size();
    Level& top = steps_[bases] = {std::move(names)};
    // A step depends only on steps that sort before it in `steps_`. Going backwards therefore plans
    // each step after all the steps that need it.
    size_t count = 0;
    for (auto step = steps_.end(); step != steps_.begin();) {
      --step;
      // Narrowing the entries reads the bases' states. Going backwards, each state costs a replay,
      // which it doesn't going forwards. So after the first steps, narrow only now and then.
      plan(step->first, step->second, /*narrows=*/++count <= 8 || std::has_single_bit(count));
    }
    for (auto& [its_bases, step] : steps_) carry_out(its_bases, step);

    State state = context_.version(bases[0])->state;
    for (const Change& change : changes_between(part_of(state, top.names), top.merged)) {
      state.apply(change);
    }
    context_.versions().keep_merged({bases, epoch_, std::move(top.names), top.merged});
    return state;
  }

 private:
  struct Level {
    EntryNames names;
    // For each base after the first, the step that gives its merge base with the bases before it.
    std::vector<const Level*> below;
    const MergedBases* known = nullptr;
    State merged;
  };

  State part(Serial base, const Level& step) {
    return part_of(context_.version(base)->state, step.names);
  }

  EntryNames differences_of(const Bases& bases, const Level& step) {
    EntryNames names;
    const State first = part(bases[0], step);
    for (size_t i = 1; i < bases.size(); ++i) add_differences(names, first, part(bases[i], step));
    return names;
  }

  void plan(const Bases& bases, Level& step, bool narrows) {
    if (bases.size() == 1) return;
    if (step.names.size() >= entries_left_) {
      refuse(
          "these branches have merged each other crosswise too often, while they differed in the "
          "same keys; merge an earlier commit");
    }
    entries_left_ -= 1 + step.names.size();
    const EntryNames open = narrows ? differences_of(bases, step) : step.names;
    if (open.empty()) return;
    for (const MergedBases& known : context_.versions().merged_bases()) {
      if (known.bases != bases || known.epoch != epoch_) continue;
      if (!std::ranges::includes(known.names, open)) continue;
      step.known = &known;
      return;
    }
    for (size_t i = 1; i < bases.size(); ++i) {
      Level& lower = steps_[merge_bases(context_, std::span(bases).first(i), bases[i])];
      lower.names.insert(open.begin(), open.end());
      step.below.push_back(&lower);
    }
  }

  void carry_out(const Bases& bases, Level& step) {
    State& merged = step.merged = part(bases[0], step);
    if (step.known != nullptr) {
      const State first = part_of(merged, step.known->names);
      for (const Change& change : changes_between(first, part_of(step.known->state, step.names))) {
        merged.apply(change);
      }
    }
    for (size_t i = 0; i < step.below.size(); ++i) {
      const MergePlan plan = plan_merge(context_.values(), step.below[i]->merged, merged,
                                        part(bases[i + 1], step), Purpose::kMerge);
      for (const Change& change : plan.changes) merged.apply(change);
      for (const Collision& each : plan.collisions) merged.apply(as_disputed(each.take_theirs));
    }
  }

  Context& context_;
  const uint64_t epoch_ = context_.epoch();
  std::map<Bases, Level> steps_;
  size_t entries_left_ = kBaseEntriesMax;
};

}  // namespace

bool is_ancestor(Context& context, Serial ancestor, Serial of) {
  // An ancestor is usually on the line of first parents, which shortcuts make quick to search.
  const CommitPtr met = context.commits().search_back(
      context.commit(of), [&](const Commit& commit) { return commit.serial <= ancestor; });
  return (met && met->serial == ancestor) ||
         find_bases(context, {&of, 1}, ancestor) == Bases{ancestor};
}

void for_each_unmerged(Context& context, Serial ours, Serial theirs,
                       const std::function<void(const Commit&)>& visit) {
  find_bases(context, {&ours, 1}, theirs, visit);
}

std::optional<State> merge_base_state(Context& context, Serial ours, Serial theirs) {
  const Bases bases = merge_bases(context, {&ours, 1}, theirs);
  if (bases[0] == theirs) return std::nullopt;
  if (bases.size() == 1) return context.version(bases[0])->state;
  EntryNames names;
  add_differences(names, context.version(ours)->state, context.version(theirs)->state);
  return BaseMerger(context).merge(bases, std::move(names));
}

}  // namespace ctxvc
