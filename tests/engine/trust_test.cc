#include "engine/database/database.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

constexpr std::string_view kCritical = "fields: {task: {amount: {type: number, critical: true}}}";

Strings keys_of(const std::vector<FactView>& views) {
  Strings keys;
  for (const FactView& view : views) keys.push_back(view.key);
  return keys;
}

Strings rulings(const std::vector<DecisionView>& decisions) {
  Strings lines;
  for (const DecisionView& each : decisions) {
    lines.push_back(fmt::format("{} {} {}", each.key, name_of(each.verdict), name_of(each.ground)));
  }
  return lines;
}

Strings lost_by(const Outcome<Committed>& outcome) {
  return rulings(std::get<Conflict>(outcome).lost);
}

class Sources : public RulesTest {
 protected:
  Review waiting() { return database().review(kContext, "", ""); }
  Committed settle(std::string_view key, Resolution how, std::string_view value = "") {
    return committed(database().resolve({kContext, key}, how, value));
  }
};

TEST_F(Sources, TrustComesFromTheSourceUnlessGiven) {
  write({.set = {{.key = "u", .value = "1", .source = "user:chat"},
                 {.key = "a", .value = "1"},
                 {.key = "m", .value = "1", .source = "model:x"},
                 {.key = "w", .value = "1", .source = "web:x"},
                 {.key = "checked", .value = "1", .source = "web:x", .trust = Trust::kVerified}}});
  for (const char* key : {"u", "a", "checked"}) EXPECT_EQ(fact(key).trust, Trust::kVerified);
  EXPECT_EQ(fact("m").trust, Trust::kInferred);
  EXPECT_EQ(fact("w").trust, Trust::kUnverified);
  EXPECT_THAT(keys_of(waiting().unverified), ElementsAre("w"));
}

TEST_F(Sources, LowConfidenceWaitsForReview) {
  write({.set = {{.key = "yes", .value = "1", .trust = Trust::kVerified, .confidence = 0.84},
                 {.key = "no", .value = "1", .confidence = 0.2},
                 {.key = "sure", .value = "1", .confidence = 0.85}}});
  EXPECT_EQ(fact("yes").trust, Trust::kInferred);
  EXPECT_THAT(keys_of(waiting().doubtful), ElementsAre("no", "yes"));
  settle("yes", Resolution::kAccept);
  settle("no", Resolution::kReject);
  EXPECT_EQ(fact("yes").trust, Trust::kVerified);
  EXPECT_FAILS(fact("no"), kNotFound, "deprecated");
  EXPECT_THAT(waiting().doubtful, IsEmpty());
  EXPECT_FAILS(settle("sure", Resolution::kAccept), kNotFound, "nothing waits");
}

TEST_F(Sources, APreferenceNearItsExpiryReadsAsInferred) {
  write({.set = {{.key = "seat", .value = "1", .kind = "preference", .ttl = 3h},
                 {.key = "stock", .value = "1", .ttl = 3h}}});
  clock_.advance(59min);
  EXPECT_EQ(fact("seat").trust, Trust::kVerified);
  clock_.advance(2min);
  EXPECT_EQ(fact("seat").trust, Trust::kInferred);
  EXPECT_EQ(fact("stock").trust, Trust::kVerified);
}

TEST_F(Sources, ADerivedFactIsAsTrustedAsItsWeakestInput) {
  const std::string reply =
      hex(write({.append = {R"({"role":"assistant","content":"Hm"})"}}).message_ids[0]);
  write({.set = {{.key = "far", .value = "1", .trust = Trust::kVerified, .derived_from = {"near"}},
                 {.key = "near", .value = "1", .derived_from = {"sound", "rumour"}},
                 {.key = "sound", .value = "1"},
                 {.key = "rumour", .value = "1", .source = "web:x"},
                 {.key = "quoted", .value = "1", .derived_from = {reply}}}});
  EXPECT_EQ(fact("far").trust, Trust::kUnverified);
  EXPECT_EQ(fact("quoted").trust, Trust::kInferred);
}

TEST_F(Sources, TheHigherAuthorityWinsAndAmongEqualsTheLaterCommit) {
  const Strings ranks = {"web", "model", "api", "user"};
  for (size_t first = 0; first < ranks.size(); ++first) {
    for (size_t second = 0; second < ranks.size(); ++second) {
      const std::string key = ranks[first] + "-" + ranks[second];
      offer(key, "1", ranks[first] + ":a");
      EXPECT_EQ(std::holds_alternative<Conflict>(offer(key, "2", ranks[second] + ":b")),
                second < first);
      EXPECT_EQ(facts()[key], second < first ? "1" : "2");
      EXPECT_THAT(rulings(erasure_index(key).decisions),
                  ElementsAre(key + (second < first   ? " kept authority"
                                     : second > first ? " replaced authority"
                                                      : " replaced later_commit")));
    }
  }
}

TEST_F(Sources, TheLaterObservationWinsOnlyIfBothGaveOne) {
  const Time now = clock_.now();
  set({.key = "k", .value = "1", .source = "api:a", .observed_at = now - 1h});
  EXPECT_THAT(
      lost_by(try_commit(
          {.set = {{.key = "k", .value = "2", .source = "api:b", .observed_at = now - 2h}}})),
      ElementsAre("k kept later_observation"));
  set({.key = "k", .value = "3", .source = "api:b"});
  set({.key = "k", .value = "4", .source = "api:a", .observed_at = now - 9h});
  EXPECT_EQ(facts()["k"], "4");
}

TEST_F(Sources, AWriteThatLosesWholeMakesNoCommitAndNamesTheOverride) {
  offer("k", "1", "user:chat");
  const std::string before = head();
  EXPECT_THAT(std::get<Conflict>(offer("k", "2", "web:x")).message, HasSubstr("`force`"));
  EXPECT_EQ(head(), before);
  restart();
  const DecisionView decision = erasure_index().decisions.at(0);
  EXPECT_EQ(decision.standing.value->bytes + decision.standing.source, "1user:chat");
  EXPECT_EQ(decision.offered.value->bytes + decision.offered.source, "2web:x");

  committed(offer("k", "2", "web:x", {.force = true}));
  EXPECT_THAT(rulings(erasure_index().decisions),
              ElementsAre("k kept authority", "k replaced forced"));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Sources, TheRestOfACommitGoesThroughAndARetrySaysWhatLost) {
  offer("k", "1", "user:chat");
  const CommitRequest request{.options = {.request_id = "r"},
                              .set = {{.key = "k", .value = "2"}, {.key = "other", .value = "3"}}};
  EXPECT_THAT(rulings(write(request).lost), ElementsAre("k kept authority"));
  restart();
  const Committed again = write(request);
  EXPECT_TRUE(again.replayed);
  EXPECT_THAT(rulings(again.lost), ElementsAre("k kept authority"));
  EXPECT_EQ(facts(), (Rows{{"k", "1"}, {"other", "3"}}));
  EXPECT_EQ(erasure_index().decisions.size(), 1);
}

TEST_F(Sources, AgreeingDoesNotTakeAKeyOver) {
  offer("k", "1", "user:chat");
  committed(offer("k", "1", "web:x"));
  EXPECT_EQ(fact("k").source, "user:chat");
  EXPECT_THAT(lost_by(offer("k", "2", "web:x")), ElementsAre("k kept authority"));
}

TEST_F(Sources, AKeyThatIsNotLiveIsAnyones) {
  set({.key = "k", .value = "1", .source = "user:chat", .ttl = 1s});
  clock_.advance(1s);
  committed(offer("k", "2", "web:x"));
  EXPECT_EQ(facts()["k"], "2");
}

TEST_F(Sources, RemovingAndDeprecatingFaceTheSameTest) {
  for (const char* key : {"a", "b"}) offer(key, "1", "user:chat");
  EXPECT_THAT(lost_by(try_commit({.remove = {"a"}})), ElementsAre("a kept authority"));
  EXPECT_THAT(lost_by(database().deprecate({kContext, "b"})), ElementsAre("b kept authority"));
  EXPECT_EQ(facts().size(), 2);
  write({.remove = {"a"}, .source = "user:other"});
  committed(database().deprecate({kContext, "b", {.force = true}}));
  EXPECT_THAT(facts(), IsEmpty());
  bring_back("b");
  EXPECT_EQ(fact("b").source, "user:chat");
}

TEST_F(Sources, ARestoredFactHoldsForAsLongAsItDid) {
  set({.key = "k", .value = "1", .observed_at = clock_.now() - 100h, .ttl = 1h});
  for (int round = 0; round < 2; ++round) {
    clock_.advance(5h);
    sweep_all();
    bring_back("k");
    EXPECT_EQ((fact("k").fact->valid_until - clock_.now()) / 1min, 60);
  }
}

TEST_F(Sources, RevertAndRollbackRestoreWhateverTheAuthority) {
  const std::string weak = committed(offer("k", "1", "web:x")).commit.hex();
  const std::string strong = committed(offer("k", "2", "user:chat")).commit.hex();
  committed(database().revert({kContext, strong}));
  EXPECT_EQ(fact("k").source, "web:x");
  offer("k", "3", "user:chat");
  committed(database().rollback({kContext, weak}));
  EXPECT_EQ(facts()["k"], "1");
}

TEST_F(Sources, AMergeByTheRulesDecidesAsWritesDo) {
  use_policy(kCritical);
  for (const char* key : {"edited", "removed"}) offer(key, "0", "api:a");
  branch("side");
  const WriteOptions side{.branch = "side"};
  offer("earlier", "2", "api:b", side);
  for (const char* key : {"amount", "earlier", "later", "strong", "weak", "edited"}) {
    offer(key, "1", "api:a");
  }
  write({.remove = {"removed"}});
  offer("amount", "2", "user:b", side);
  offer("later", "2", "api:b", side);
  offer("strong", "2", "user:b", side);
  offer("weak", "2", "model:b", side);
  offer("removed", "2", "api:b", side);
  write({.options = side, .remove = {"edited"}});

  EXPECT_THAT(rulings(committed(try_merge("side", "", Strategy::kRules)).lost),
              ElementsAre("amount held critical", "earlier kept later_commit",
                          "edited kept later_commit", "weak kept authority"));
  EXPECT_EQ(facts(), (Rows{{"amount", "1"},
                           {"earlier", "1"},
                           {"edited", "1"},
                           {"later", "2"},
                           {"removed", "2"},
                           {"strong", "2"},
                           {"weak", "1"}}));
  settle("amount", Resolution::kAccept);
  EXPECT_EQ(facts()["amount"], "2");
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Sources, ACriticalFieldWaitsEvenForAForcingUser) {
  use_policy(kCritical);
  offer("amount", "100", "api:crm");
  committed(offer("amount", "110", "api:crm"));
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(lost_by(offer("amount", "900", "user:chat", {.request_id = "r", .force = true})),
                ElementsAre("amount held critical"));
    restart();
  }
  EXPECT_EQ(erasure_index().decisions.size(), 1);
  offer("amount", "5", "web:x");
  EXPECT_EQ(facts()["amount"], "110");
  EXPECT_EQ(waiting().claims.at(0).offered->value->bytes, "900");
  EXPECT_EQ(database().validate(kContext, "").report.warnings.at(0).rule, "critical");

  settle("amount", Resolution::kAccept);
  EXPECT_EQ(facts()["amount"], "900");
  EXPECT_THAT(waiting().claims, IsEmpty());
  EXPECT_EQ(rulings(erasure_index().decisions).back(), "amount replaced resolved");
}

TEST_F(Sources, AClaimCanBeRejectedOrOverruled) {
  use_policy(kCritical);
  offer("amount", "100", "api:crm");
  offer("amount", "900", "user:chat");
  settle("amount", Resolution::kReject);
  EXPECT_EQ(facts()["amount"], "100");
  EXPECT_FAILS(offer("amount", R"("lots")", "user:chat"), kInvalid, "amount");
  EXPECT_THAT(waiting().claims, IsEmpty());

  offer("amount", "900", "user:chat");
  EXPECT_FAILS(settle("amount", Resolution::kValue, "true"), kInvalid, "amount");
  settle("amount", Resolution::kValue, "120");
  EXPECT_EQ(fact("amount").source, "user:review");
  EXPECT_THAT(waiting().claims, IsEmpty());
}

TEST_F(Sources, RemovingACriticalFieldWaitsToo) {
  use_policy(kCritical);
  offer("amount", "100", "api:crm");
  EXPECT_THAT(lost_by(try_commit({.remove = {"amount"}, .source = "user:chat"})),
              ElementsAre("amount held critical"));
  EXPECT_FALSE(waiting().claims.at(0).offered);
  settle("amount", Resolution::kAccept);
  EXPECT_FAILS(fact("amount"), kNotFound, "deprecated");
}

}  // namespace
}  // namespace ctxvc::testing
