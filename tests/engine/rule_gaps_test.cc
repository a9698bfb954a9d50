// Places where one feature could open a way round another.

#include "engine/database/database.h"
#include "tests/engine/rules_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;

class RuleGaps : public RulesTest {
 protected:
  std::string value(std::string_view key) { return fact(key).value->bytes; }
  size_t claims() { return database().review(kContext, "", "").claims.size(); }
};

TEST_F(RuleGaps, ForgettingAKeyLeavesTheWordsOfThePolicy) {
  use_policy("fields: {session: {status: {values: [cancelled, delivered]}}}");
  say("it was cancelled");
  set({"status", R"("cancelled")"});
  EXPECT_EQ(database().forget({.context = kContext, .key = "status", .grace = {}}).short_values, 1);
  EXPECT_EQ(contents(), Strings{"it was cancelled"});
  set({"status", R"("cancelled")"});
  EXPECT_EQ(value("status"), R"("cancelled")");
}

TEST_F(RuleGaps, APolicyStillHoldsAfterTextIsCutFromIt) {
  use_policy("fields:\n  session:\n    ada_lovelace: {type: string}\n    n: {type: number}\n");
  database().forget({.context = kContext, .text = "ada_lovelace", .grace = {}});
  EXPECT_FAILS(set({"n", R"("x")"}), kInvalid, "number");
}

TEST_F(RuleGaps, APolicyWithBareCarriageReturnsIsRead) {
  use_policy("# A comment\rfields:\r  session:\r    n: {type: number}\r");
  EXPECT_FAILS(set({"n", R"("x")"}), kInvalid, "number");
}

TEST_F(RuleGaps, AStepCannotOverwriteACriticalField) {
  use_policy(R"(
fields: {session: {amount: {critical: true}}}
tasks: {step: {states: {closed: {set: {amount: 0, label: sent}}}}})");
  offer("amount", "900", "user:u");
  offer("label", R"("none")", "user:u");
  offer("step", R"("closed")", "web:x");
  EXPECT_EQ(value("amount"), "900");
  EXPECT_EQ(claims(), 1);
  EXPECT_EQ(value("label"), R"("sent")");
  EXPECT_EQ(erasure_index("label").decisions.size(), 1);
}

TEST_F(RuleGaps, ABranchOlderThanThePolicyMeetsItWhenMerged) {
  offer("id", "1", "api:crm");
  branch("old");
  branch("leaky");
  use_policy("fields: {session: {id: {critical: true}}}\ndetect: {card: forget}");
  set({.key = "id", .value = "2", .source = "api:other"}, {.branch = "old"});
  committed(try_merge("old"));
  EXPECT_EQ(value("id"), "1");
  EXPECT_EQ(claims(), 1);
  say("4111 1111 1111 1111", {.branch = "leaky"});
  EXPECT_FAILS(try_merge("leaky"), kInvalid, "personal data");
}

TEST_F(RuleGaps, ARemovalHasItsMakersAuthorityInAMerge) {
  offer("k", "0", "web:a");
  branch("side");
  write({.remove = {"k"}, .source = "user:u"});
  set({.key = "k", .value = "1", .source = "web:a"}, {.branch = "side"});
  committed(try_merge("side", "", Strategy::kRules));
  EXPECT_TRUE(facts().empty());
}

TEST_F(RuleGaps, AHiddenFactKeepsItsRankInAMerge) {
  say("start");
  branch("side");
  offer("k", "0", "user:u");
  set({.key = "k", .value = "1", .source = "web:a"}, {.branch = "side"});
  database().forget({.context = kContext, .key = "k"});
  committed(try_merge("side", "", Strategy::kRules));
  bring_back("k");
  EXPECT_EQ(value("k"), "0");
}

TEST_F(RuleGaps, AModelCannotTakeAKeyByForgettingIt) {
  offer("k", "0", "user:u");
  database().forget({.context = kContext, .key = "k"});
  EXPECT_TRUE(std::holds_alternative<Conflict>(offer("k", "1", "model:m")));
  bring_back("k");
  EXPECT_EQ(value("k"), "0");
}

TEST_F(RuleGaps, AFactDerivedFromPersonalDataIsPersonalToo) {
  set({.key = "phone", .value = "1", .pii = true});
  set({.key = "contact", .value = "2", .derived_from = {"phone"}});
  write({.remove = {"phone"}});
  EXPECT_TRUE(fact("contact").fact->pii);
}

TEST_F(RuleGaps, AWeakSourceCannotResolve) {
  offer("k", "0", "user:u");
  EXPECT_FAILS(database().resolve({.context = kContext, .key = "k", .source = "web:x"},
                                  Resolution::kValue, "1"),
               kInvalid, "can't settle");
}

TEST_F(RuleGaps, AReasonLosesShortValuesAndOutlivesTheContextsValues) {
  set({"pin", "482193"});
  database().forget({.context = kContext, .key = "pin", .reason = "482193 leaked", .grace = {}});
  say("hello");
  database().forget(
      {.context = kContext, .everything = true, .reason = "ada@example.com asked", .grace = {}});
  const auto receipts = erasure_index().erasures;
  ASSERT_EQ(receipts.size(), 2);
  EXPECT_EQ(receipts[0].reason, "[forgotten] leaked");
  EXPECT_EQ(receipts[1].reason, "[forgotten] asked");
}

TEST_F(RuleGaps, PersonalDataInAMembersNameIsTraced) {
  set({"contacts", R"({"ada@example.com":"work"})"});
  say("mail ada@example.com");
  database().forget({.context = kContext, .key = "contacts"});
  EXPECT_EQ(contents(), Strings{"mail [forgotten]"});
}

TEST_F(RuleGaps, ADeletedBranchIsRenamedInTheAudit) {
  offer("k", "0", "user:u");
  branch("b-marker77");
  try_commit({.options = {.branch = "b-marker77"}, .set = {{"k", "1"}}});
  delete_branch("b-marker77");
  const Forgotten result =
      database().forget({.context = kContext, .text = "marker77", .grace = {}});
  EXPECT_EQ(result.receipts.at(0).first.branches_renamed, 1);
  EXPECT_EQ(database().audit(kContext, "", "").decisions.at(0).branch, "b-[forgotten]");
  EXPECT_FALSE(any_row_holds("marker77"));
}

TEST_F(RuleGaps, AKeyLabelsItsValueForTheDetectors) {
  use_policy("detect: {national_id: refuse}");
  EXPECT_FAILS(set({"ssn", R"("536221847")"}), kInvalid, "national_id");
}

TEST_F(RuleGaps, AFactDerivedFromAValueThatLostIsNoMoreTrusted) {
  offer("price", "10", "user:u");
  write({.set = {{.key = "price", .value = "99", .source = "web:x"},
                 {.key = "total", .value = "198", .derived_from = {"price"}}}});
  EXPECT_EQ(fact("total").trust, Trust::kUnverified);
}

TEST_F(RuleGaps, AnOlderObservationNeitherWinsNorBackdates) {
  const Time now = clock_.now();
  set({.key = "k", .value = "10", .source = "api:a", .observed_at = now});
  set({.key = "k", .value = "10", .source = "api:b", .observed_at = now - 9h});
  for (const std::string_view source : {"api:a", "api:c"}) {
    try_commit({.set = {{.key = "k", .value = "7", .source = source, .observed_at = now - 1h}}});
    EXPECT_EQ(value("k"), "10");
  }
}

}  // namespace
}  // namespace ctxvc::testing
