// LangGraph's threads, as a saver's calls reach the engine. The clients' tests run real graphs.
#include <random>

#include "base/json_writer.h"
#include "engine/text/redaction/earlier_cuts.h"
#include "tests/engine/rules_fixture.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

using ::testing::HasSubstr;
using Texts = std::vector<std::string>;

class GraphThreads : public RulesTest {
 protected:
  struct Step {
    std::string parent;
    std::string ns;
    Texts messages;
    std::string value = "0";
    std::string branch;
  };

  // Sends the whole state, as a saver does that holds none of it. Returns the new id.
  std::string save(const Step& step) {
    std::string id = fmt::format("{:04}", ++count_);
    const std::string fields = fmt::format(R"({{"channel_versions":{{"x":{}}}}})", count_);
    const std::string values = json::Object().add("x", json::Raw{step.value}).json();
    graph::Put put{.place = {kContext, step.ns, id},
                   .options = {.branch = step.branch},
                   .parent = step.parent,
                   .fields = fields,
                   .metadata = "{}",
                   .values = values,
                   .messages = graph::MessageEdit()};
    for (const std::string& each : step.messages) put.messages->add.emplace_back(each);
    std::get<graph::Saved>(database().put_checkpoint(put));
    return id;
  }

  Step load(const std::string& ns, const std::string& id = "") {
    const graph::Loaded loaded = database().get_checkpoint({kContext, "", ns, id}, {}).value();
    Step step{loaded.heading.parent, ns, {}, std::string(json::View(loaded.values)["x"].raw())};
    for (const ValueId each : loaded.messages.value())
      step.messages.push_back(loaded.bodies.at(each));
    return step;
  }

 private:
  int count_ = 0;
};

TEST_F(GraphThreads, EveryCheckpointReadsBackAfterRandomEditsForksAndSubgraphs) {
  std::mt19937 dice(1);
  std::map<std::string, Step> saved;
  std::map<std::string, Texts> ids_by_ns;
  for (int round = 0; round < 300; ++round) {
    Step step{.ns = Texts{"", "", "a:1", "b:2"}[dice() % 4], .value = std::to_string(dice() % 3)};
    Texts& ids = ids_by_ns[step.ns];
    if (!ids.empty()) step.parent = dice() % 4 == 0 ? ids[dice() % ids.size()] : ids.back();
    for (size_t i = dice() % 6; i > 0; --i) {
      step.messages.push_back(
          fmt::format(R"({{"role":"user","content":"{}","id":"{}"}})", dice() % 2, dice() % 6));
    }
    saved[ids.emplace_back(save(step))] = step;
    ASSERT_EQ(load(step.ns).messages, step.messages);
    if (round % 100 == 99) restart();
  }
  database().collect_garbage();
  EXPECT_EQ(database().list_checkpoints({kContext}).checkpoints.size(), saved.size());
  for (const auto& [id, step] : saved) {
    const Step read = load(step.ns, id);
    ASSERT_EQ(std::tie(read.parent, read.messages, read.value),
              std::tie(step.parent, step.messages, step.value));
  }
  EXPECT_EQ(database().copy_thread(kContext, "copy"), saved.size());
  database().prune_thread(kContext);
  for (const auto& [ns, ids] : ids_by_ns) EXPECT_EQ(load(ns).messages, saved[ids.back()].messages);
}

TEST_F(GraphThreads, MergeOnlyIfTheGraphRanOnOneSide) {
  const std::string first = save({});
  branch("alone");
  const std::string second = save({.parent = first, .value = "2", .branch = "alone"});
  EXPECT_EQ(load("").value, "0");
  set({.key = "owner", .value = "1"});
  committed(try_merge("alone"));
  EXPECT_EQ(load("").value, "2");
  branch("rival");
  save({.parent = second, .branch = "rival"});
  save({.parent = second});
  EXPECT_THAT(std::get<Conflict>(try_merge("rival", "", Strategy::kTheirs)).message,
              HasSubstr("on both"));
}

TEST_F(GraphThreads, ASandboxedCallerCannotWriteToASubgraphOfMain) {
  save({});
  save({.ns = "a:1"});
  const std::string side = "main/subgraph-2";
  set({.key = "x", .value = "2"}, {.branch = side});
  EXPECT_FAILS(set({.key = "x", .value = "1"}, {.branch = side, .sandboxed = true}), kDenied,
               "a part of main");
}

TEST_F(GraphThreads, ANumberMustBeOfAMessage) {
  save({.value = R"("text")"});
  for (const char* number : {"0", "16777216", "-1", "1e300", "null"})
    EXPECT_FAILS(save({.messages = {number}}), kInvalid, "not the number of a message");
}

TEST(EarlierCuts, StayOnlyWhereTheRestIsTheSame) {
  const auto carried = [](std::string_view stored, std::string_view given) {
    return privacy::with_earlier_cuts(json::View(stored), json::View(given));
  };
  EXPECT_EQ(carried(R"(["to [forgotten]."])", R"(["to Ada.","to Ada."])"),
            R"(["to [forgotten].","to Ada."])");
  EXPECT_EQ(carried(R"("to [forgotten].")", R"("for Ada.")"), R"("for Ada.")");
  EXPECT_EQ(carried(R"({"[forgotten]":"[forgotten]","n":1})", R"({"Ada":4471,"n":2})"),
            R"({"[forgotten]":"[forgotten]","n":2})");
  EXPECT_EQ(carried(R"("{\"pin\":\"[forgotten]\"}")", R"("{\"pin\":4471}")"),
            R"("{\"pin\":\"[forgotten]\"}")");
}

}  // namespace
}  // namespace ctxvc::testing
