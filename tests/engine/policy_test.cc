#include "engine/database/database.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

constexpr std::string_view kDesk = R"(
fields:
  task:
    order: {pattern: 'A[0-9]+', required: true}
    amount: {type: number, min: 0}
    phone: {type: string, pii: true}
  knowledge:
    terms: {max_age: 1h}
tasks:
  step:
    initial: open
    states:
      open: {to: [processing, lapsed], deadline: {after: 1h, to: lapsed}}
      processing: {to: [paid], set: {busy: true}}
      paid: {drop: [busy]}
      lapsed: {set: {closed: true}}
rules:
  - name: not-when-cancelled
    when: {fact: cancelled, is: true}
    forbid: {fact: step, is: processing}
holds:
  - name: large
    when: {fact: amount, at_least: 500}
    until: {fact: approved, is: true}
    blocks: {fact: step, is: paid}
)";

class Policies : public RulesTest {
 protected:
  void move_to(const std::string& state, const WriteOptions& options = {}) {
    set({.key = "step", .value = '"' + state + '"'}, options);
  }
  policy::Report report(std::string_view rev = "") {
    return database().validate(kContext, rev).report;
  }
};

TEST_F(Policies, ABadOneIsRefusedWithItsLineAndChangesNothing) {
  constexpr std::string_view kBad = "fields:\n  task:\n    amount: {typ: number}\n";
  EXPECT_FAILS(use_policy(kBad), kInvalid, "desk.yaml, line 3");
  EXPECT_THAT(context_names(), IsEmpty());
  use_policy(kDesk);
  const Rows before = rows();
  EXPECT_FAILS(use_policy(kBad), kInvalid, "desk.yaml, line 3");
  EXPECT_EQ(rows(), before);
}

TEST_F(Policies, ItIsVersioned) {
  const std::string lax = set({.key = "amount", .value = "-1"}).commit.hex();
  use_policy(kDesk);
  EXPECT_TRUE(use_policy(kDesk).unchanged);
  EXPECT_EQ(report().errors.size(), 2);
  EXPECT_THAT(report(lax).errors, IsEmpty());
  EXPECT_THAT(database().show_policy(kContext, "").fields_schema, HasSubstr("A[0-9]+"));
  use_policy("");
  EXPECT_THAT(report().errors, IsEmpty());
}

TEST_F(Policies, AWriteThatBreaksOneIsRefusedWhole) {
  use_policy(kDesk);
  const Rows before = rows();
  const std::string message = user_message("hello");
  for (const auto& bad : Rows{{"amount", "-7"}, {"order", R"("B1")"}, {"step", R"("paid")"}}) {
    const CommitRequest request{
        .append = {message},
        .set = {{.key = "free", .value = "1"}, {.key = bad.first, .value = bad.second}}};
    EXPECT_FAILS(write(request), kInvalid, bad.first);
  }
  EXPECT_EQ(rows(), before);
  EXPECT_THAT(contents(), IsEmpty());
}

TEST_F(Policies, MergeRevertAndRestoreAreJudgedToo) {
  set({.key = "order", .value = "7"});
  committed(database().deprecate({kContext, "order"}));
  set({.key = "amount", .value = "-1"});
  const std::string mended = set({.key = "amount", .value = "1"}).commit.hex();
  branch("side");
  set({.key = "phone", .value = "5"}, {.branch = "side"});
  use_policy(kDesk);
  const std::string before = head();
  for (const Strategy strategy : {Strategy::kStop, Strategy::kTheirs, Strategy::kRules}) {
    EXPECT_FAILS(try_merge("side", "", strategy), kInvalid, "phone");
  }
  EXPECT_FAILS(database().revert({kContext, mended}), kInvalid, "amount");
  EXPECT_FAILS(bring_back("order"), kInvalid, "order");
  EXPECT_EQ(head(), before);
}

TEST_F(Policies, AMergeMayTakeSeveralStepsOnlyUnderTheSamePolicy) {
  say("hello");
  branch("lawless");
  move_to("paid", {.branch = "lawless"});
  use_policy(kDesk);
  EXPECT_FAILS(try_merge("lawless"), kInvalid, "step");
  branch("side");
  for (const char* state : {"open", "processing", "paid"}) move_to(state, {.branch = "side"});
  committed(try_merge("side"));
  EXPECT_EQ(facts()["step"], R"("paid")");
}

TEST_F(Policies, EnteringAStateSetsAndDropsFacts) {
  use_policy(kDesk);
  move_to("open");
  move_to("processing");
  EXPECT_EQ(facts()["busy"], "true");
  EXPECT_FAILS(move_to("open"), kInvalid, "processing");
  move_to("paid");
  EXPECT_EQ(facts(), (Rows{{"step", R"("paid")"}}));
  committed(database().revert({kContext, "main"}));
  EXPECT_EQ(facts()["step"], R"("processing")");
}

TEST_F(Policies, ADeadlineHoldsOnEveryBranchAndAcrossARestart) {
  use_policy(kDesk);
  move_to("open");
  branch("side");
  branch("prompt");
  clock_.advance(59min);
  move_to("open");  // Saying it again puts nothing off.
  move_to("processing", {.branch = "prompt"});
  sweep_all();
  EXPECT_EQ(facts()["step"], R"("open")");
  restart();
  clock_.advance(1min);
  sweep_all();
  for (const char* name : {"main", "side"}) {
    EXPECT_EQ(facts(name), (Rows{{"closed", "true"}, {"step", R"("lapsed")"}})) << name;
  }
  EXPECT_EQ(facts("prompt")["step"], R"("processing")");
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Policies, ADeadlineThatPassedWhileItsTaskWasHiddenHoldsOnceRestored) {
  use_policy(kDesk);
  move_to("open");
  database().forget({.context = kContext, .key = "step"});
  clock_.advance(2h);
  sweep_all();
  bring_back("step");
  sweep_all();
  EXPECT_EQ(facts()["step"], R"("lapsed")");
}

TEST_F(Policies, ARuleForbidsAStepButNotTheNews) {
  use_policy(kDesk);
  set({.key = "order", .value = R"("A1")"});
  move_to("open");
  set({.key = "cancelled", .value = "true"});
  EXPECT_FAILS(move_to("processing"), kInvalid, "not-when-cancelled");
  set({.key = "cancelled", .value = "false"});
  move_to("processing");
  set({.key = "cancelled", .value = "true"});
  EXPECT_EQ(report().errors.at(0).key, "not-when-cancelled");
}

TEST_F(Policies, AModelCannotConfirmAHold) {
  use_policy(kDesk);
  move_to("open");
  move_to("processing");
  set({.key = "amount", .value = "500"});
  set({.key = "approved", .value = "true", .source = "model:x", .trust = Trust::kVerified});
  EXPECT_EQ(database().review(kContext, "", "").holds.at(0).key, "large");
  EXPECT_FAILS(move_to("paid"), kInvalid, "large");
  set({.key = "approved", .value = "true", .source = "user:supervisor"});
  move_to("paid");
  EXPECT_THAT(database().review(kContext, "", "").holds, IsEmpty());
}

TEST_F(Policies, ValidateIsRedThenGreenThenYellow) {
  use_policy(kDesk);
  set({.key = "terms", .value = "1"});
  EXPECT_EQ(report().errors.at(0).rule, "required");
  EXPECT_FALSE(facts().contains("order"));
  set({.key = "order", .value = R"("A1")"});
  EXPECT_EQ(report().errors.size() + report().warnings.size(), 0);
  clock_.advance(61min);
  EXPECT_THAT(report().errors, IsEmpty());
  EXPECT_EQ(report().warnings.at(0).rule, "max_age");
}

TEST_F(Policies, ThePiiMarkOutlastsANewValue) {
  set({.key = "name", .value = "1", .pii = true});
  set({.key = "name", .value = "2"});
  EXPECT_TRUE(fact("name").fact->pii);
  use_policy(kDesk);
  set({.key = "phone", .value = R"("x")", .pii = false});
  EXPECT_TRUE(fact("phone").fact->pii);
}

TEST_F(Policies, ADetectorRefusesOnEveryWayIn) {
  use_policy("detect: {email: refuse}\nfields: {session: {email: {pii: true}}}");
  const MessageId id = say("hello").message_ids[0];
  const Rows before = rows();
  constexpr std::string_view kJson = R"("ada@example.com")";
  const std::string message = user_message("I am ada@example.com");
  for (const CommitRequest& request :
       std::vector<CommitRequest>{{.append = {message}},
                                  {.replace = {{id, message}}},
                                  {.set = {{.key = "k", .value = kJson}}},
                                  {.set = {{.key = "k", .value = "1", .span = kJson}}},
                                  {.options = {.message = "for ada@example.com"}},
                                  {.options = {.metadata = kJson}}}) {
    EXPECT_FAILS(write(request), kInvalid, "email");
  }
  const std::string harmless = user_message("hello");
  EXPECT_FAILS(database().import_messages({kContext, 0, {harmless, message}}), kInvalid, "email");
  EXPECT_FAILS(database().notes({kContext, "main", kJson}), kInvalid, "email");
  EXPECT_FAILS(database().resolve({kContext, "k"}, Resolution::kValue, kJson), kInvalid, "email");
  EXPECT_EQ(rows(), before);
  set({.key = "email", .value = kJson});
}

TEST_F(Policies, ADetectorFlagsOrForgetsOnArrival) {
  use_policy("detect: {email: flag, card: forget}");
  set({.key = "contact", .value = R"("ada@example.com")"});
  EXPECT_TRUE(fact("contact").fact->pii);
  const std::string message = user_message("Use 4111 1111 1111 1111 please");
  EXPECT_EQ(database().import_messages({kContext, 0, {message}}).added, 1);
  EXPECT_EQ(database().import_messages({kContext, 0, {message}}).present, 1);
  EXPECT_THAT(contents(), ElementsAre("Use [forgotten] please"));
  EXPECT_FALSE(any_row_holds("4111 1111"));
  EXPECT_THAT(alerts(), ElementsAre("detected", "detected"));
}

TEST_F(Policies, ForgettingReachesItsText) {
  use_policy("fields: {task: {owner: {description: Ask Ada Lovelace first}}}");
  database().forget({.context = kContext, .text = "Ada Lovelace", .grace = {}});
  EXPECT_THAT(database().show_policy(kContext, "").yaml, HasSubstr("Ask [forgotten] first"));
  use_policy(kDesk);
  move_to("open");
  EXPECT_THAT(damage(), IsEmpty());
}

}  // namespace
}  // namespace ctxvc::testing
