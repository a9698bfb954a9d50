#include "tests/engine/model.h"

#include <algorithm>
#include <deque>

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/format/keys.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

// What a client holds after a read.
struct Held {
  std::string commit;
  Rows facts;
  model::Messages messages;

  // As the schema tells a client to.
  void update(const Snapshot& answer) {
    if (!answer.since) *this = {};
    commit = answer.commit.hex();
    for (const std::string& key : answer.removed) facts.erase(key);
    for (const auto& [key, reason] : answer.deprecated) facts.erase(key);
    for (const FactView& fact : answer.facts) facts[fact.key] = fact.value->bytes;
    for (const MessageId id : answer.removed_messages) {
      std::erase_if(messages, [&](const auto& message) { return message.first == id; });
    }
    for (const auto& [id, value, stored] : answer.messages) {
      const auto held = std::ranges::find(messages, id, &model::Messages::value_type::first);
      (held != messages.end() ? *held : messages.emplace_back()) = {id, value->bytes};
    }
  }
};

// A revision, and what the model says it stands for.
struct Point {
  std::string rev;
  size_t index;
  Time time;
};

class RandomHistory : public EngineTest, public ::testing::WithParamInterface<int> {
 protected:
  void step() {
    const size_t roll = below(1000);
    if (roll < 560) return edit(any_branch());
    if (roll < 660) return merge_into(any_branch(), any_point());
    if (roll < 685) return merge_crosswise();
    if (roll < 725) return revert_on(any_branch());
    if (roll < 745) return roll_back(any_branch());
    if (roll < 785) return change_refs();
    if (roll < 910) return clock_.advance(below(20) * 1s);
    if (roll < 992) return sweep_and_follow();
    if (roll < 996) return collect();
    restart({.cache_bytes = below(2) == 0 ? 1 : size_t{1} << 24});
  }

  void edit(const std::string& name) {
    model::Commit next = child_of(name);
    model::Messages& messages = next.state.messages;
    CommitRequest request{.options = {.branch = name}, .next_turn = below(8) == 0};
    if (below(30) < messages.size()) {
      const auto victim = messages.begin() + below(messages.size());
      request.remove_messages.push_back(victim->first);
      messages.erase(victim);
    }
    if (!messages.empty() && below(4) == 0) {
      auto& [id, text] = messages[below(messages.size())];
      text = user_message(unique());
      request.replace.emplace_back(id, keep(text));
    }
    uint64_t turns = 0;
    for (size_t count = below(5) / 2; count > 0; --count) {
      const bool by_user = below(2) == 0;
      turns += by_user;
      request.append.push_back(
          keep(fmt::format(R"({{"role":"{}","n":{}}})", by_user ? "user" : "tool", unique())));
    }
    next.turn += std::max<uint64_t>(turns, request.next_turn);
    edit_facts(request, next);
    const Committed result = write(request);
    ASSERT_EQ(result.message_ids.size(), request.append.size());
    for (size_t i = 0; i < request.append.size(); ++i) {
      messages.emplace_back(result.message_ids[i], request.append[i]);
    }
    record(name, std::move(next), result.commit);
  }

  void edit_facts(CommitRequest& request, model::Commit& next) {
    constexpr std::array<std::string_view, 6> kKinds = {"",           "",    "fact",
                                                        "preference", "api", "summary"};
    for (int i = 0; i < 16; ++i) {
      if (below(12) != 0) continue;
      const std::string& key = keep(fmt::format("key{}", i));
      if (below(5) == 0) {
        request.remove.push_back(key);
        next.state.facts.erase(key);
        continue;
      }
      FactInput input{.key = key, .value = keep(unique()), .kind = kKinds[below(kKinds.size())]};
      if (below(3) == 0) input.ttl = (1 + below(60)) * 1s;
      model::Fact& fact = next.state.facts[key];
      fact = {std::string(input.value), input.kind.empty() ? fact.kind : std::string(input.kind),
              next.turn, input.ttl ? next.time + *input.ttl : kNever};
      request.set.push_back(input);
    }
  }

  void merge_into(const std::string& name, const Point& from) {
    merge_into(name, from, any_strategy());
  }

  void merge_into(const std::string& name, const Point& from, Strategy strategy) {
    const size_t theirs = past_.skip_housekeeping(from.index);
    const std::vector<size_t> bases = past_.merge_bases({branches_[name]}, theirs);
    const Outcome<Committed> outcome = try_merge(from.rev, name, strategy);
    ASSERT_EQ(bases[0] == theirs, is_unchanged(outcome));
    if (bases[0] == theirs) return;
    merges_with_several_bases_ += bases.size() > 1;
    model::Commit next = child_of(name);
    const model::Merged merged =
        model::three_way(past_.merged_bases(bases), next.state, at(theirs).state, strategy);
    if (stopped(outcome, merged, strategy)) return;
    next.state = merged.state;
    next.parents.push_back(theirs);
    next.turn = std::max(next.turn, at(theirs).turn);
    record(name, std::move(next), committed(outcome).commit);
  }

  void merge_crosswise() {
    const std::string a = any_branch();
    const std::string b = any_branch();
    edit(a);
    edit(b);
    const Point old_a = by_id(branches_[a]);
    merge_into(a, by_id(branches_[b]), Strategy::kOurs);
    merge_into(b, old_a, Strategy::kOurs);
    edit(b);
    merge_into(a, by_id(branches_[b]));
  }

  // Each takes in what the others had before any of them merged.
  void merge_in_step(const Strings& names) {
    std::vector<Point> heads;
    for (const std::string& name : names) {
      edit(name);
      heads.push_back(by_id(branches_[name]));
    }
    for (const std::string& name : names) {
      for (const Point& head : heads) {
        if (below(4) == 0) merge_into(name, head, Strategy::kStop);
        merge_into(name, head, below(4) == 0 ? Strategy::kTheirs : Strategy::kOurs);
      }
      check_state(head_of(name));
    }
  }

  void fork(const std::string& name) {
    branch(name);
    branches_[name] = branches_["main"];
  }

  void revert_on(const std::string& name) {
    const std::vector<size_t> line = past_.line(branches_[name]);
    const size_t undone = past_.skip_housekeeping(line[below(std::min<size_t>(line.size(), 8))]);
    const auto& parents = at(undone).parents;
    const Strategy strategy = any_strategy();
    model::Commit next = child_of(name);
    const model::Merged merged =
        model::three_way(at(undone).state, next.state,
                         parents.empty() ? model::State() : at(parents[0]).state, strategy, true);
    const auto outcome = database().revert({kContext, at(undone).id, {.branch = name}, strategy});
    if (stopped(outcome, merged, strategy)) return;
    ASSERT_EQ(merged.state == next.state, is_unchanged(outcome));
    if (is_unchanged(outcome)) return;

    // The model doesn't say where a restored message goes, only that the others stay in order.
    Held actual;
    actual.update(read(name));
    ASSERT_TRUE(std::ranges::is_permutation(actual.messages, merged.state.messages));
    const auto without_restored = [&](model::Messages messages) {
      std::erase_if(messages, [&](const auto& message) {
        return std::ranges::count(next.state.messages, message.first,
                                  &model::Messages::value_type::first) == 0;
      });
      return messages;
    };
    ASSERT_EQ(without_restored(actual.messages), without_restored(merged.state.messages));
    next.state = {merged.state.facts, actual.messages};
    record(name, std::move(next), committed(outcome).commit);
  }

  void roll_back(const std::string& name) {
    const Point target = any_point();
    const Committed result =
        committed(database().rollback({kContext, target.rev, {.branch = name}}));
    model::Commit next = child_of(name);
    if (result.unchanged) {
      ASSERT_TRUE(next.state == at(target.index).state);
      return;
    }
    next.state = at(target.index).state;
    next.turn = std::max(next.turn, at(target.index).turn);
    record(name, std::move(next), result.commit);
  }

  void change_refs() {
    const Point start = any_point();
    const std::string name = fmt::format("side{}", below(4));
    if (below(8) == 0) {
      const std::string label = "tag" + unique();
      tag(label, start.rev);
      tags_[label] = start.index;
    } else if (branches_.erase(name) > 0) {
      delete_branch(name);
    } else {
      branch(name, start.rev);
      branches_[name] = start.index;
    }
  }

  // Whatever the scheduler commits must read as the same state does at that time.
  void sweep_and_follow() {
    sweep_all();
    std::set<std::pair<size_t, std::string>> oldest_first;
    for (const auto& [name, head] : branches_) oldest_first.emplace(head, name);
    for (const auto& [head, name] : oldest_first) {
      const CommitId now_at = read(name).commit;
      if (now_at.hex() == at(head).id) continue;
      model::Commit next = child_of(name);
      next.housekeeping = true;
      record(name, std::move(next), now_at);
    }
  }

  void collect() {
    std::vector<size_t> heads;
    for (const auto* refs : {&branches_, &tags_}) {
      for (const auto& [name, head] : *refs) heads.push_back(head);
    }
    const std::set<size_t> reached = past_.ancestors(heads);
    EXPECT_EQ(database().collect_garbage().commits_removed, stored_.size() - reached.size());
    stored_.assign(reached.begin(), reached.end());
  }

  void check_state(const Point& point) {
    SCOPED_TRACE(point.rev);
    const model::Commit& expected = at(point.index);
    const Snapshot snapshot = read(point.rev);
    Held actual;
    actual.update(snapshot);
    ASSERT_EQ(actual.commit, expected.id);
    ASSERT_EQ(snapshot.turn, expected.turn);
    ASSERT_EQ(actual.messages, expected.state.messages);
    ASSERT_EQ(actual.facts, live_facts(point));
    ASSERT_EQ(snapshot.facts.size() + snapshot.deprecated.size(), expected.state.facts.size());
    for (const FactView& fact : snapshot.facts) {
      ASSERT_DOUBLE_EQ(fact.weight,
                       model::weight(expected.state.facts.at(fact.key), expected.turn));
    }
  }

  void check_since(Held& held, const Point& point) {
    const Snapshot answer =
        database().show({.context = kContext, .rev = point.rev, .since = held.commit});
    deltas_ += answer.since.has_value();
    held.update(answer);
    ASSERT_EQ(held.facts, live_facts(point));
    ASSERT_EQ(held.messages, at(point.index).state.messages);
  }

  void check_diff(const Point& from, const Point& to) {
    const Diff actual = database().diff({kContext, from.rev, to.rev});
    Strings removed;
    Strings added;
    for (const FactView& fact : actual.removed)
      removed.push_back(fact.key + "=" + fact.value->bytes);
    for (const FactView& fact : actual.added) added.push_back(fact.key + "=" + fact.value->bytes);
    for (const auto& [before, after] : actual.changed) {
      removed.push_back(before.key + "=" + before.value->bytes);
      added.push_back(after.key + "=" + after.value->bytes);
    }
    for (const auto& [id, value, stored] : actual.removed_messages) removed.push_back(value->bytes);
    for (const auto& [id, value, stored] : actual.added_messages) added.push_back(value->bytes);
    std::ranges::sort(removed);
    std::ranges::sort(added);
    ASSERT_EQ(removed, only_in(from, to));
    ASSERT_EQ(added, only_in(to, from));
  }

  void check_log(const Point& point) {
    const std::set<size_t> expected = past_.ancestors({point.index});
    const std::vector<CommitInfo> actual = history(point.rev);
    ASSERT_EQ(actual.size(), expected.size());
    auto index = expected.rbegin();
    for (const CommitInfo& info : actual) {
      const model::Commit& commit = at(*index++);
      ASSERT_EQ(info.id.hex(), commit.id);
      ASSERT_EQ(info.housekeeping, commit.housekeeping);
      ASSERT_EQ(info.parents.size(), commit.parents.size());
      for (size_t i = 0; i < info.parents.size(); ++i) {
        ASSERT_EQ(info.parents[i].hex(), at(commit.parents[i]).id);
      }
    }
  }

  Point any_point() {
    const std::string name = any_branch();
    const std::vector<size_t> line = past_.line(branches_[name]);
    const size_t steps = below(line.size());
    const auto named = [&](std::string rev, size_t index) {
      return Point{std::move(rev), index, at(index).time};
    };
    switch (below(8)) {
      case 0:
        return by_id(stored_[below(stored_.size())]);
      case 1: {
        const auto later = std::count_if(line.begin(), line.begin() + static_cast<ptrdiff_t>(steps),
                                         [&](size_t index) { return !at(index).housekeeping; });
        return named(fmt::format("{}~{}", name, later), past_.skip_housekeeping(line[steps]));
      }
      case 2: {
        const uint64_t turn = at(line[steps]).turn;
        const size_t last = *std::ranges::find_if(
            line, [&](size_t index) { return at(index).turn <= turn && !at(index).housekeeping; });
        return named(fmt::format("{}@turn:{}", name, turn), last);
      }
      case 3:
        if (!tags_.empty()) {
          const auto& [label, index] = *std::next(tags_.begin(), below(tags_.size()));
          return named(label, index);
        }
        [[fallthrough]];
      default:
        return head_of(name);
    }
  }

  Point head_of(const std::string& name) { return {name, branches_[name], clock_.now()}; }
  Point by_id(size_t index) const { return {at(index).id, index, at(index).time}; }

  std::vector<size_t> stored_;  // The commits that gc has not taken.
  size_t merges_with_several_bases_ = 0;
  size_t conflicts_ = 0;
  size_t deltas_ = 0;

 private:
  size_t below(size_t bound) { return dice_() % bound; }
  std::string unique() { return std::to_string(++values_made_); }
  const std::string& keep(std::string text) { return texts_.emplace_back(std::move(text)); }
  const model::Commit& at(size_t index) const { return past_.commits.at(index); }
  Strategy any_strategy() { return static_cast<Strategy>(below(3)); }
  std::string any_branch() {
    return below(4) == 0 ? "main" : std::next(branches_.begin(), below(branches_.size()))->first;
  }

  static bool is_unchanged(const Outcome<Committed>& outcome) {
    return std::holds_alternative<Committed>(outcome) && std::get<Committed>(outcome).unchanged;
  }

  bool stopped(const Outcome<Committed>& outcome, const model::Merged& merged, Strategy strategy) {
    const auto* conflict = std::get_if<Conflict>(&outcome);
    std::set<std::string> names;
    if (conflict != nullptr) {
      ++conflicts_;
      for (const Conflict::Entry& entry : conflict->entries) names.insert(entry.name);
    }
    EXPECT_EQ(names, strategy == Strategy::kStop ? merged.collisions : std::set<std::string>());
    return conflict != nullptr;
  }

  model::Commit child_of(const std::string& name) const {
    if (branches_.empty()) return {.time = clock_.now()};
    const size_t head = branches_.at(name);
    return {
        .parents = {head}, .turn = at(head).turn, .time = clock_.now(), .state = at(head).state};
  }

  void record(const std::string& name, model::Commit commit, const CommitId& id) {
    commit.id = id.hex();
    branches_[name] = past_.commits.size();
    stored_.push_back(past_.commits.size());
    past_.commits.push_back(std::move(commit));
    check_state(head_of(name));
  }

  Rows live_facts(const Point& point) const {
    Rows live;
    for (const auto& [key, fact] : at(point.index).state.facts) {
      if (model::is_live(fact, at(point.index).turn, point.time)) live[key] = fact.value;
    }
    return live;
  }

  Strings only_in(const Point& here, const Point& not_here) const {
    const auto entries = [&](const Point& point) {
      std::set<std::string> all;
      for (const auto& [key, value] : live_facts(point))
        all.insert(fmt::format("{}={}", key, value));
      for (const auto& [id, text] : at(point.index).state.messages) all.insert(text);
      return all;
    };
    Strings only;
    std::ranges::set_difference(entries(here), entries(not_here), std::back_inserter(only));
    return only;
  }

  std::mt19937_64 dice_{static_cast<uint64_t>(GetParam())};
  model::History past_;
  std::map<std::string, size_t> branches_;
  std::map<std::string, size_t> tags_;
  std::deque<std::string> texts_;  // What requests borrow.
  size_t values_made_ = 0;
};

TEST_P(RandomHistory, AgreesWithTheModel) {
  edit("main");
  Held follower;
  Held wanderer;
  for (int i = 0; i < 700 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    step();
    check_since(follower, head_of("main"));
    if (i % 2 == 0) continue;
    const Point point = any_point();
    check_state(point);
    check_since(wanderer, point);
    check_diff(point, any_point());
    if (i % 100 == 1) check_log(point);
  }
  ASSERT_FALSE(HasFailure());

  collect();
  restart({.cache_bytes = 1});
  for (const size_t index : stored_) check_state(by_id(index));
  check_log(head_of("main"));
  EXPECT_EQ(damage(), Strings());

  // The run must have reached the paths that it is here for.
  EXPECT_GT(merges_with_several_bases_, 0);
  EXPECT_GT(conflicts_, 0);
  EXPECT_GT(deltas_, 500);
  EXPECT_FALSE(rows(keys::of(read().incarnation, keys::Row::kCheckpoint)).empty());
}

// The model merges every level of bases whole, which takes twice as long for each round of three.
TEST_P(RandomHistory, AgreesWithTheModelThroughLongRunsOfCrosswiseMerges) {
  edit("main");
  for (const char* name : {"second", "third"}) fork(name);
  for (int round = 0; round < 5 && !HasFailure(); ++round)
    merge_in_step({"main", "second", "third"});
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    merge_in_step({"main", "second"});
    if (round % 7 == 6) restart();
  }
  EXPECT_GT(merges_with_several_bases_, 60);
  EXPECT_GT(conflicts_, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, ::testing::Range(0, 4));

}  // namespace
}  // namespace ctxvc::testing
