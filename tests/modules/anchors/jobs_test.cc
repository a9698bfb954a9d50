#include "engine/modules/anchors/jobs.h"

#include <fmt/core.h>

#include "base/json.h"
#include "engine/database/database.h"
#include "engine/modules/model.h"
#include "engine/repository/erasure/forget.h"
#include "tests/modules/jobs_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The clock starts on Friday, 15 January 2027, at 08:00 UTC.
class AnchorsTest : public UpkeepTest {
 protected:
  AnchorsTest() {
    use_jobs(anchors::make_finding_job());
    use_rules("");
  }

  void use_rules(std::string_view more) {
    const std::string yaml = fmt::format(
        R"(anchors: {{patterns: {{order: 'A-\d{{4}}', pin: '\b\d{{4}}\b'}}, {}}})", more);
    committed(database().set_policy(kContext, yaml, "", {}));
  }

  // Their values, oldest first.
  Strings stored() {
    Strings values;
    for (const auto& [key, value] : facts()) {
      if (key.starts_with("anchor/0")) values.push_back(value);
    }
    return values;
  }

  std::string prompt() {
    return std::get<render::Prompt>(database().render(kContext, "", {})).text;
  }

  static std::string order(std::string_view id) {
    return fmt::format(R"({{"type":"order","value":"{}"}})", id);
  }
};

TEST_F(AnchorsTest, AreFactsDerivedFromTheirMessage) {
  use_rules("time_zone: UTC");
  const Committed said = say("Zoë got A-1234 last Friday, or on 03/04.");
  run_upkeep();

  EXPECT_THAT(stored(), ElementsAre(order("A-1234"),
                                    R"({"type":"date","value":"2027-01-08","text":"last Friday"})",
                                    R"({"type":"date","value":"2027-03-04","text":"03/04"})"));
  const FactView first = read().facts.at(0);
  EXPECT_EQ(first.key, "anchor/000000000/0");
  EXPECT_EQ(first.span->bytes, R"({"part":0,"start":8,"end":14})");
  EXPECT_EQ(first.source, "model:anchors");
  EXPECT_EQ(first.fact->derived_from.at(0).name, hex(said.message_ids.at(0)));
  const Review waiting = database().review(kContext, "", "");
  ASSERT_EQ(waiting.doubtful.size(), 1);
  EXPECT_EQ(waiting.doubtful[0].key, "anchor/000000000/2");
  EXPECT_THAT(prompt(), HasSubstr("2027-01-08"));
  EXPECT_THAT(prompt(), Not(HasSubstr("2027-03-04")));
  say("Thanks", {.expect = said.commit.hex()});
}

TEST_F(AnchorsTest, ADateCountsFromItsCommitInTheContextsZone) {
  set({.key = "time_zone", .value = R"("-10:00")"});
  say("昨天");
  run_upkeep(72h);
  EXPECT_THAT(stored(), ElementsAre(HasSubstr("2027-01-13")));

  set({.key = "time_zone", .value = R"("Nowhere")"});
  say("tomorrow");
  run_upkeep();
  EXPECT_EQ(stored().at(1), R"({"type":"date","text":"tomorrow"})");
}

TEST_F(AnchorsTest, WithNoZoneADateThatDependsOnOneIsDoubtful) {
  say("It came yesterday, and I paid on Dec. 30.");
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(HasSubstr("2027-01-14"), HasSubstr("2026-12-30")));
  EXPECT_EQ(database().review(kContext, "", "").doubtful.size(), 1);
  EXPECT_THAT(prompt(), AllOf(HasSubstr("2026-12-30"), Not(HasSubstr("2027-01-14"))));
}

TEST_F(AnchorsTest, NoneIsMadeOfAPersonalValueThatHasBeenOverwritten) {
  write({.context = "profile", .set = {{.key = "old", .value = R"("A-1111")", .pii = true}}});
  write({.context = "profile", .remove = {"old"}});
  committed(database().inherit({.context = kContext, .from = "profile"}));
  set({.key = "id", .value = R"("A-2222")", .pii = true});
  // Enough commits for the first to be in a stretch that is remembered.
  for (int i = 0; i < 100; ++i) set({.key = "id", .value = fmt::format(R"("B-{}")", i)});
  for (const std::string_view other : {"A-3333", "A-4444"}) {
    say(fmt::format("A-1111, A-2222 and {}", other));
    run_upkeep();
  }
  EXPECT_THAT(stored(), ElementsAre(order("A-3333"), order("A-4444")));
}

TEST_F(AnchorsTest, TurnsWithNothingNewLeaveNoCommit) {
  say("A-1234");
  run_upkeep();
  const size_t commits = history().size();
  restart();
  use_jobs(anchors::make_finding_job());
  for (const char* text : {"Hello", "Yes, A-1234"}) {
    say(text);
    run_upkeep();
  }
  EXPECT_EQ(history().size(), commits + 2);
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(AnchorsTest, OnlyTheNewestStayAndFewReachAPrompt) {
  use_rules("keep: 20, time_zone: UTC");
  for (int i = 10; i < 50; ++i) {
    say(fmt::format("A-10{0} comes in {0} days", i));
    run_upkeep();
  }
  ASSERT_EQ(stored().size(), 20);
  EXPECT_EQ(stored()[0], order("A-1040"));
  const std::string text = prompt();
  const std::string state = text.substr(text.find("<ctxvc_state>"));
  EXPECT_THAT(state, HasSubstr("in 44 days"));
  for (const char* absent : {"in 43 days", "A-10", "anchor/read"}) {
    EXPECT_THAT(state, Not(HasSubstr(absent)));
  }
}

TEST_F(AnchorsTest, NoMessageOfALargeCommitIsPassedOver) {
  Strings messages(1500, user_message(std::string(2000, '.')));
  for (const int i : {0, 511, 512, 700, 1499})
    messages[i] = user_message(fmt::format("A-{:04}", i));
  write({.append = {messages.begin(), messages.end()}});
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(order("A-0000"), order("A-0511"), order("A-0512"),
                                    order("A-0700"), order("A-1499")));
}

TEST_F(AnchorsTest, TheirCommitsChangeNoRevisionsMeaning) {
  const CommitId first = say("A-1111").commit;
  run_upkeep();
  const CommitId second = say("A-2222").commit;
  EXPECT_EQ(read("main~1").commit, first);
  run_upkeep();
  const CommitId head = read().commit;
  ASSERT_NE(head, second);

  EXPECT_EQ(read("main~1").commit, first);
  EXPECT_EQ(read("main~0").commit, second);
  EXPECT_EQ(read("main~1~1").commit, read("main~2").commit);
  EXPECT_EQ(read(head.hex() + "~1").commit, second);
  EXPECT_EQ(read(head.hex().substr(0, 8) + "~1").commit, second);
  for (const auto& [rev, meant] :
       {std::pair<std::string, CommitId>{"", second}, {"turn:1", first}, {head.hex(), head}}) {
    EXPECT_EQ(database().why(kContext, rev).commit, meant) << rev;
    EXPECT_EQ(database().feedback({kContext, FeedbackKind::kSuccess, rev}).commit, meant);
    EXPECT_EQ(database().notes({kContext, rev}).notes.size(), 1) << rev;
  }
  committed(database().rollback({kContext, "main~1"}));
  EXPECT_THAT(contents(), ElementsAre("A-1111"));
}

TEST_F(AnchorsTest, FollowEditsAndRemovals) {
  const MessageId edited = say("A-1111").message_ids.at(0);
  const MessageId removed = say("A-2222").message_ids.at(0);
  run_upkeep();
  write({.replace = {{edited, user_message("A-3333")}}, .remove_messages = {removed}});
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(order("A-3333")));
}

TEST_F(AnchorsTest, WorkOutNoDateWhoseOwnDayIsUnknown) {
  database().import_messages({kContext, 0, {user_message("It came yesterday.")}});
  use_rules("time_zone: UTC, results: true");
  const MessageId edited = say("It left today.").message_ids.at(0);
  write({.append = {R"({"role":"tool","tool_call_id":"c","content":"Due tomorrow."})"}});
  clock_.advance(48h);
  write({.replace = {{edited, user_message("It left today!")}}});
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(R"({"type":"date","text":"yesterday"})",
                                    R"({"type":"date","text":"today"})",
                                    R"({"type":"date","text":"tomorrow"})"));
}

TEST_F(AnchorsTest, LeaveCallersFactsAlone) {
  use_rules("keep: 1");
  set({.key = "anchor/000000000/0", .value = "7", .source = "web:page"});
  say("A-1111 A-2222");
  run_upkeep();
  say("A-3333");
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre("7", order("A-3333")));
}

TEST_F(AnchorsTest, HoldNothingPersonalAndAreForgotten) {
  set({.key = "door", .value = R"("A-9999")", .pii = true});
  say("Call +1 415 555 2671 about A-9999 and A-1234, says Rumpelstiltskin");
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(order("A-1234")));

  database().forget({.context = kContext, .text = "Rumpelstiltskin", .grace = {}});
  run_upkeep();
  EXPECT_THAT(stored(), IsEmpty());
  EXPECT_FALSE(any_row_holds(order("A-1234")));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(AnchorsTest, AChangeToTheInheritedAliasesShowsInTheNextPrompt) {
  const auto publish = [&](std::string_view table) {
    write({.context = "shop",
           .set = {{.key = "aliases", .value = table, .layer = Layer::kKnowledge}}});
  };
  publish(R"({"c-17": ["navy", "#0A2E5C"], "c-99": "mauve"})");
  committed(database().inherit({.context = kContext, .from = "shop"}));
  say("Navy, not sand");
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(R"({"type":"alias","text":"Navy"})"));
  EXPECT_THAT(prompt(), HasSubstr(R"(<fact key="aliases" for="Navy">c-17</fact>)"));
  EXPECT_THAT(prompt(), Not(HasSubstr("mauve")));

  publish(R"({"c-18": ["navy"], "<c>": ["sand"]})");
  EXPECT_THAT(prompt(), HasSubstr("<fact key=\"aliases\" for=\"Navy\">c-18</fact>\n"
                                  "<fact key=\"aliases\" for=\"sand\">&lt;c&gt;</fact>"));
}

class ExtractionTest : public AnchorsTest {
 protected:
  ExtractionTest() {
    use_jobs(anchors::make_finding_job(),
             anchors::make_extraction_job(std::make_shared<jobs::Model>(
                 jobs::ModelSettings{.url = server_.url("/v1/chat/completions"), .name = "m"})));
  }

  std::string answer_;
  int status_ = 200;
  std::string refused_ = "nothing so far";  // A request that has this text gets status 400.
  StandIn server_{[this](const StandIn::Request& request) {
    if (request.body.find(refused_) != std::string::npos)
      return StandIn::Reply{R"({"error":"No."})", 400};
    return StandIn::Reply{
        fmt::format(R"({{"choices":[{{"finish_reason":"stop","message":{{"content":{}}}}}]}})",
                    json::quote(answer_)),
        status_};
  }};
};

TEST_F(ExtractionTest, StoresNamesTheRequestAndTheIntentAsTheModels) {
  answer_ = R"({"names": ["Ada", "Nobody"], "request": {"action": "swap"},
                "intent": "Turns down the red coat", "confidence": 0.7})";
  write({.append = {R"({"role":"assistant","content":"The vermilion coat?"})"}});
  say("Not that one, Ada. Mail ada@example.com");
  run_upkeep();

  EXPECT_THAT(stored(), ElementsAre(R"({"type":"name","value":"Ada"})",
                                    HasSubstr(R"("type":"request","value":{"action":"swap"})"),
                                    HasSubstr("Turns down the red coat")));
  EXPECT_EQ(read().facts.at(1).source, "model:m");
  EXPECT_EQ(database().review(kContext, "", "").doubtful.size(), 3);
  EXPECT_THAT(prompt(), HasSubstr("Turns down"));
  ASSERT_EQ(server_.requests().size(), 1);
  EXPECT_THAT(server_.requests()[0].body, HasSubstr("vermilion"));
  EXPECT_THAT(server_.requests()[0].body, Not(HasSubstr("ada@")));

  database().forget({.context = kContext, .text = "vermilion", .grace = {}});
  EXPECT_THAT(stored(), ElementsAre(HasSubstr("Ada")));
}

TEST_F(ExtractionTest, AnAnswerOfAnotherFormStoresNothingAndIsNotAskedAgain) {
  size_t asked = 0;
  for (const char* answer :
       {R"({"names":["Ada"],"request":null,"intent":null})",
        R"({"names":["Ada"],"request":null,"intent":null,"confidence":2})",
        R"({"names":["Ada"],"request":{"a":{}},"intent":null,"confidence":1})",
        R"({"names":["Ada", 3],"request":null,"intent":null,"confidence":1})",
        R"({"names":["Ada"],"request":null,"intent":null,"confidence":1,"source":"user"})"}) {
    answer_ = answer;
    say("Ada");
    run_upkeep(2h);
    run_upkeep(2h);
    EXPECT_EQ(server_.requests().size(), ++asked);
    EXPECT_THAT(stored(), IsEmpty()) << answer;
  }
  EXPECT_EQ(warnings_.size(), asked);
}

TEST_F(ExtractionTest, AServerWithNoJsonModeIsAskedWithoutIt) {
  refused_ = "json_object";
  answer_ = R"({"names":["Ada","Bea"],"request":null,"intent":null,"confidence":1})";
  say("Ada");
  for (int i = 0; i < 3; ++i) run_upkeep(5s);
  EXPECT_THAT(stored(), ElementsAre(HasSubstr("Ada")));
  const size_t asked = server_.requests().size();
  say("Bea");
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(HasSubstr("Ada"), HasSubstr("Bea")));
  EXPECT_EQ(server_.requests().size(), asked + 1);
}

TEST_F(ExtractionTest, ARefusedInputLeavesJsonModeOn) {
  refused_ = "Ada";
  answer_ = R"({"names":[],"request":null,"intent":null,"confidence":1})";
  say("Ada");
  for (int i = 0; i < 3; ++i) run_upkeep(5s);
  refused_ = "nothing now";
  say("Bea");
  run_upkeep(1min);
  EXPECT_EQ(server_.requests().size(), 4);
  for (const auto& request : server_.requests())
    EXPECT_THAT(request.body, HasSubstr("json_object"));
}

TEST_F(ExtractionTest, TheObjectIsFoundAmidReasoningProseAndFences) {
  size_t found = 0;
  for (const auto& [before, after] :
       {std::pair("```json\n", "\n```"), std::pair("Here it is:\n```json\n", "\n```\nDone."),
        std::pair("<think>{\"names\"?}</think>", ""), std::pair("Say {a}.\n</think>\n", "")}) {
    const std::string name = fmt::format("Ada{}", ++found);
    answer_ = fmt::format(R"({}{{"names":["{}"],"request":null,"intent":null,"confidence":1}}{})",
                          before, name, after);
    say(name);
    run_upkeep(1min);
    EXPECT_EQ(stored().size(), found) << answer_;
  }
}

TEST_F(ExtractionTest, AnOutageHoldsUpNoOtherAnchorAndIsMadeUpFor) {
  status_ = 503;
  say("Ada has A-1234");
  run_upkeep();
  EXPECT_THAT(stored(), ElementsAre(order("A-1234")));

  status_ = 200;
  answer_ = R"({"names":["Ada"],"request":null,"intent":null,"confidence":1})";
  run_upkeep(1min);
  EXPECT_THAT(stored(), ElementsAre(order("A-1234"), HasSubstr("Ada")));
}

}  // namespace
}  // namespace ctxvc::testing
