// Two daemons share a store. They write, merge, forget, collect, trim and link, while the database
// drops calls and fails over. A seed fixes everything, so a failure can be run again:
//
//     CTXVC_SEEDS=10000 build/bin/simulation_test --gtest_filter='*/1234'

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/scheduling/sweep.h"
#include "engine/repository/verification/verify.h"
#include "tests/engine/model.h"
#include "tests/simulation/cluster.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::array<const char*, 3> kContexts = {"a", "b", "c"};

// Each write has a number of its own, and a secret that may be forgotten: "17 secret-17-x".
std::string secret_of(int number) { return fmt::format("secret-{}-x", number); }
std::string number_in(std::string_view text) {
  static const RE2 kNumber(R"((\d+) )");
  std::string number;
  RE2::PartialMatch(text, kNumber, &number);
  return number;
}

// What the daemons' callers have been told. One actor uses it at a time.
struct World {
  struct Read {
    std::vector<CommitId> parents;
    model::State state;  // With numbers for texts, which forgetting leaves alone.
  };

  explicit World(uint64_t seed) : cluster(seed) {}

  Cluster cluster;
  ManualClock clock;
  int writes = 0;
  std::map<std::string, std::vector<int>> on_main;  // By context.
  std::set<int> forgotten;
  std::set<int> erased;
  std::map<CommitId, Read> commits;
  // What the model makes of each commit's parents, to be compared once all have been read.
  std::vector<std::function<void()>> checks;
};

class Daemon {
 public:
  Daemon(World& world, uint64_t seed)
      : world_(world), connection_(world.cluster), random_(seed), dice_(seed) {}

  void step() {
    step_began_at_ = world_.clock.now();
    const std::string context = kContexts.at(below(kContexts.size()));
    const size_t roll = below(100);
    if (roll < 35) return world_.on_main[context].push_back(write(context, "main"));
    if (roll < 45) return try_in_sandbox(context);
    if (roll < 70) return check_main(context);
    if (roll < 78) return forget_a_secret(context);
    if (roll < 86) return link(context);
    if (roll < 92) return persist([&] { look_around(context); });
    if (roll < 96) return persist([&] { database_.collect_garbage(); });
    world_.clock.advance(10min);
    const RetentionRule rule{.trim_after = 5min};
    persist([&] { retain(database_.engine().repository, {&rule, 1}, false); });
  }

  // Returns the write's number.
  int write(const std::string& context, const std::string& branch) {
    const int number = ++world_.writes;
    const std::string id = std::to_string(number);
    const std::string key = fmt::format("{}{}", context, below(3));
    const std::string text = fmt::format("{} {}", number, secret_of(number));
    Committed done;
    persist([&] {
      done = committed(database_.commit({.context = context,
                                         .options = {.branch = branch, .request_id = id},
                                         .append = {user_message(text)},
                                         .set = {{key, '"' + text + '"'}}}));
    });
    expect_of(context, done.commit, [=](std::vector<model::State> parents) {
      parents.resize(1);
      parents[0].facts[key] = {id};
      parents[0].messages.emplace_back(MessageId(number), id);
      return parents[0];
    });
    return number;
  }

  // A read sees every write that was acknowledged before it began, once, and nothing forgotten.
  void check_main(const std::string& context) {
    const std::vector<int> acknowledged = world_.on_main[context];
    const std::optional<World::Read> main = read(context, "main");
    ASSERT_TRUE(main);
    for (const int number : acknowledged) {
      const std::pair message(MessageId(number), std::to_string(number));
      EXPECT_EQ(std::ranges::count(main->state.messages, message), 1) << "write " << number;
    }
  }

  void check_at_rest() {
    purge_pending(database_.engine().repository);
    for (const char* context : kContexts) {
      check_main(context);
      EXPECT_EQ(read(context, "main")->state.messages.size(), world_.on_main[context].size());
      std::set<std::string> reached;
      add_ancestors(context, reached);
      EXPECT_FALSE(reached.contains(context)) << "a cycle of links";
    }
    for (const auto& each : database_.verify("").damage) ADD_FAILURE() << each.problem;
  }

 private:
  size_t below(size_t bound) { return dice_() % bound; }

  // Calls again for as long as the answer says to, as a client does.
  void persist(const std::function<void()>& call) {
    for (int attempt = 0; attempt < 100; ++attempt) {
      try {
        database_.engine().repository.retrying(call);
        return database_.engine().repository.store().sync();
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kOutcomeUnknown)
          throw;
      }
    }
    throw std::runtime_error("a call never succeeds");
  }

  // Empty if the commit has been trimmed or collected.
  std::optional<World::Read> read(const std::string& context, const std::string& rev) {
    const std::set<int> forgotten = world_.forgotten;
    Snapshot snapshot;
    try {
      persist([&] { snapshot = database_.show({context, rev}); });
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kNotFound) return std::nullopt;
      throw;
    }
    const auto number_of = [&](const ValuePtr& value) {
      std::string number = number_in(value->bytes);
      const bool is_shown = value->bytes.find("secret") != std::string::npos;
      EXPECT_FALSE(is_shown && forgotten.contains(std::stoi(number))) << value->bytes;
      return number;
    };
    World::Read now{snapshot.parents};
    for (const MessageView& message : snapshot.messages) {
      const std::string number = number_of(message.value);
      now.state.messages.emplace_back(MessageId(std::stoi(number)), number);
    }
    for (const FactView& fact : snapshot.facts) {
      const std::string number = number_of(fact.value);
      if (fact.inherited_from.empty()) now.state.facts[fact.key] = {number};
    }
    const World::Read& first = world_.commits.emplace(snapshot.commit, now).first->second;
    EXPECT_TRUE(first.state == now.state) << "a commit reads otherwise than it did";
    return now;
  }

  void expect_of(const std::string& context, const CommitId& commit,
                 std::function<model::State(std::vector<model::State>)> from_parents) {
    const std::optional<World::Read> made = read(context, commit.hex());
    // A trim gives a commit other parents, and the clock moves before each trim.
    if (!made || world_.clock.now() != step_began_at_) return;
    world_.checks.emplace_back(
        [&world = world_, made = *made, from_parents = std::move(from_parents)] {
          std::vector<model::State> parents;
          for (const CommitId& parent : made.parents) {
            if (!world.commits.contains(parent)) return;
            parents.push_back(world.commits.at(parent).state);
          }
          EXPECT_TRUE(from_parents(parents) == made.state) << "the model disagrees";
        });
  }

  void try_in_sandbox(const std::string& context) {
    const std::string name = fmt::format("sandbox-{}", ++world_.writes);
    RefRequest branch{.kind = RefKind::kBranch, .context = context, .name = name};
    // It takes no request id, so a first try that ended in doubt may yet be undone.
    while (!read(context, name)) persist([&] { database_.refs(branch); });
    const model::State base = read(context, name)->state;
    const int number = write(context, name);
    if (below(3) != 0) {
      Committed done;
      persist([&] {
        done = committed(database_.merge({context, name, {.request_id = name}, Strategy::kTheirs}));
      });
      world_.on_main[context].push_back(number);
      expect_of(context, done.commit, [base](std::vector<model::State> parents) {
        return model::three_way(base, parents.at(0), parents.at(1), Strategy::kTheirs).state;
      });
    }
    branch.remove = true;
    unless_refused(ErrorCode::kNotFound, [&] { database_.refs(branch); });
  }

  void forget_a_secret(const std::string& context) {
    const std::vector<int>& numbers = world_.on_main[context];
    const int number = numbers[below(numbers.size())];
    const Duration grace = below(2) == 0 ? 0h : 1000h;
    persist(
        [&] { database_.forget({.context = context, .text = secret_of(number), .grace = grace}); });
    world_.forgotten.insert(number);
    if (grace == 0h) world_.erased.insert(number);
  }

  void link(const std::string& context) {
    const InheritRequest request{
        .context = context, .from = kContexts.at(below(kContexts.size())), .remove = below(3) == 0};
    unless_refused(request.remove ? ErrorCode::kNotFound : ErrorCode::kInvalid,
                   [&] { database_.inherit(request); });
  }

  void unless_refused(ErrorCode refusal, const std::function<void()>& call) {
    try {
      persist(call);
    } catch (const Error& error) {
      if (error.code() != refusal) throw;
    }
  }

  // The reads that take no lock. A race must never pass for damage.
  void look_around(const std::string& context) {
    const std::set<int> forgotten = world_.forgotten;
    for (const auto& hit :
         database_.search({.text = "secret", .history = true, .limit = 1000}).hits) {
      EXPECT_FALSE(forgotten.contains(std::stoi(number_in(hit.snippet)))) << hit.snippet;
    }
    database_.blame({context});
    for (const auto& each : database_.verify(context).damage) ADD_FAILURE() << each.problem;
  }

  void add_ancestors(const std::string& context, std::set<std::string>& reached) {
    for (const Link& link : database_.show({context}).inherits) {
      if (reached.insert(link.context).second) add_ancestors(link.context, reached);
    }
  }

  World& world_;
  Time step_began_at_;
  ClusterConnection connection_;
  SeededRandom random_;
  Database database_{connection_, world_.clock, random_, {}};
  std::mt19937_64 dice_;
};

std::unique_ptr<World> simulate(uint64_t seed) {
  constexpr int kSteps = 60;
  auto world = std::make_unique<World>(seed);
  std::array daemons = {std::make_unique<Daemon>(*world, 2 * seed),
                        std::make_unique<Daemon>(*world, 2 * seed + 1)};
  for (const char* context : kContexts)
    world->on_main[context].push_back(daemons[0]->write(context, "main"));

  std::vector<std::function<void()>> actors;
  actors.reserve(daemons.size());
  for (const auto& daemon : daemons) {
    actors.emplace_back([&] {
      try {
        for (int i = 0; i < kSteps; ++i) {
          daemon->step();
        }
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }
  world->cluster.has_faults = true;
  world->cluster.interleaver.run(actors);
  world->cluster.has_faults = false;

  for (const auto& daemon : daemons) daemon->check_at_rest();
  for (const auto& check : world->checks) check();
  for (const int number : world->erased)
    EXPECT_FALSE(world->cluster.rows.holds(secret_of(number))) << number;
  return world;
}

int seed_count() {
  // A failover that goes unnoticed shows in about one seed in forty. Sanitizers are too slow for
  // that.
  constexpr int kSeeds = CTXVC_SANITIZED ? 20 : 250;
  const char* given = std::getenv("CTXVC_SEEDS");
  return given != nullptr ? std::stoi(given) : kSeeds;
}

class Simulation : public ::testing::TestWithParam<int> {};

TEST_P(Simulation, KeepsEveryPromise) { simulate(GetParam()); }

INSTANTIATE_TEST_SUITE_P(Seeds, Simulation, ::testing::Range(0, seed_count()));

TEST(Simulations, AreTheSameForASeedAndReachTheirFaults) {
  const auto first = simulate(7);
  const auto again = simulate(7);
  EXPECT_EQ(first->cluster.calls, again->cluster.calls);
  EXPECT_EQ(first->commits.rbegin()->first, again->commits.rbegin()->first);
  EXPECT_GT(first->cluster.writes_undone, 0);
  EXPECT_GT(first->checks.size(), 20);
}

}  // namespace
}  // namespace ctxvc::testing
