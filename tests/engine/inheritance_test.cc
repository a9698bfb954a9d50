#include <gmock/gmock.h>

#include <thread>

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/listing/contexts.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class InheritanceTest : public EngineTest {
 protected:
  Committed put(std::string_view context, FactInput fact, const WriteOptions& options = {}) {
    clock_.advance(1ms);
    Committed done = write({.context = context, .options = options, .set = {std::move(fact)}});
    clock_.advance(1ms);
    return done;
  }
  Committed link(std::string_view from, std::string_view rev = "", std::string_view to = kContext) {
    return committed(database().inherit({to, from, rev}));
  }
  void name(RefKind kind, std::string_view context, std::string_view name, bool remove = false) {
    database().refs({.kind = kind, .context = context, .name = name, .remove = remove});
  }
  bool loses(FactInput fact, const WriteOptions& options = {}) {
    return std::holds_alternative<Conflict>(
        try_commit({.options = options, .set = {std::move(fact)}}));
  }
  FactView fact(std::string_view key) { return database().get(kContext, key, ""); }
  Snapshot since(const Snapshot& held) {
    return database().show({.context = kContext, .since = held.commit.hex(), .epoch = held.epoch});
  }
  policy::Report report() { return database().validate(kContext, "").report; }
};

TEST_F(InheritanceTest, GivesFactsButNoMessages) {
  write({.context = "p", .append = {user_message("old")}, .set = {{"k", "1"}}});
  link("p");
  EXPECT_EQ(facts(), (Rows{{"k", "1"}}));
  EXPECT_EQ(fact("k").inherited_from, "p");
  EXPECT_EQ(contents(), Strings{});
  EXPECT_TRUE(link("p").unchanged);
  EXPECT_FAILS(database().deprecate({kContext, "k"}), kNotFound, "inherited from");
  database().inherit({.context = kContext, .from = "p", .remove = true});
  EXPECT_EQ(facts(), Rows{});
  EXPECT_EQ(facts("main~1"), (Rows{{"k", "1"}}));
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(InheritanceTest, AnOwnFactWinsUnlessItsAuthorityIsLower) {
  put("p", {.key = "k", .value = "1", .source = "api:crm"});
  link("p");
  EXPECT_TRUE(loses({.key = "k", .value = "2", .source = "model:m"}));
  set({.key = "k", .value = "3", .source = "api:shop"});
  put("p", {.key = "k", .value = "4", .source = "api:crm"});
  EXPECT_EQ(facts().at("k"), "3");
  put("p", {.key = "k", .value = "5", .source = "user:form"});
  EXPECT_EQ(facts().at("k"), "5");
  set({.key = "k", .value = "6", .source = "user:chat"});
  EXPECT_EQ(facts().at("k"), "6");
  write({.remove = {"k"}, .source = "user:chat"});
  EXPECT_EQ(facts().at("k"), "5");
}

TEST_F(InheritanceTest, AForcedFactAndItsUpdatesStayOnTop) {
  put("p", {.key = "k", .value = "1", .source = "user:form"});
  link("p");
  set({.key = "k", .value = "2", .source = "model:m"}, {.force = true});
  EXPECT_EQ(facts().at("k"), "2");
  set({.key = "k", .value = "3", .source = "model:m"});
  EXPECT_EQ(facts().at("k"), "3");
}

TEST_F(InheritanceTest, ANewValueForInheritedPersonalDataIsPersonalToo) {
  put("p", {.key = "k", .value = "1", .pii = true});
  link("p");
  set({"k", "2"});
  EXPECT_TRUE(fact("k").fact->pii);
}

TEST_F(InheritanceTest, AnInheritedCriticalFieldWaitsForAPerson) {
  database().set_policy("p", "fields: {session: {k: {type: integer, critical: true}}}", "", {});
  put("p", {.key = "k", .value = "1", .source = "user:form"});
  link("p");
  EXPECT_TRUE(loses({.key = "k", .value = "2", .source = "model:m"}, {.force = true}));
  EXPECT_EQ(facts().at("k"), "1");
  EXPECT_EQ(report().warnings.size(), 1);
  database().resolve({kContext, "k"}, Resolution::kAccept, "");
  EXPECT_EQ(facts().at("k"), "2");
  EXPECT_EQ(facts("", "p").at("k"), "1");
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(InheritanceTest, ThePolicyIsInheritedUntilTheChildHasItsOwn) {
  database().set_policy("p", "fields: {session: {k: {type: integer, required: true}}}", "", {});
  link("p");
  EXPECT_EQ(report().errors.size(), 1);
  EXPECT_FAILS(set({"k", "true"}), kInvalid, "the policy refuses");
  put("p", {"k", "1"});
  EXPECT_EQ(report().errors.size(), 0);
  database().set_policy(kContext, "fields: {session: {k: {type: boolean}}}", "", {});
  set({"k", "true"});
  EXPECT_THAT(database().show_policy(kContext, "main~2").yaml, HasSubstr("integer"));
}

TEST_F(InheritanceTest, AFactDoesNotDecayButExpiresByTheChildsClock) {
  put("p", {.key = "k", .value = "1", .kind = "api", .ttl = 1h});
  name(RefKind::kTag, "p", "v1");
  link("p", "v1");
  const double weight = fact("k").weight;
  for (int i = 0; i < 200; ++i) say("x");
  EXPECT_EQ(fact("k").weight, weight);
  const Snapshot held = read();
  clock_.advance(2h);
  EXPECT_EQ(facts(), Rows{});
  EXPECT_EQ(since(held).deprecated, (decltype(held.deprecated){{"k", Standing::kExpired}}));
  sweep_all();
  EXPECT_EQ(facts(held.commit.hex()), (Rows{{"k", "1"}}));
}

TEST_F(InheritanceTest, ABranchIsFollowedAndOldCommitsReadAsTheyDid) {
  put("root", {"r", "1"});
  link("root", "", "p");
  put("p", {"k", "1"});
  name(RefKind::kTag, "p", "v1");
  link("p", "v1", "by_tag");
  link("p", "main~0", "by_commit");
  const Committed old = link("p");
  put("p", {"k", "2"});
  put("root", {"r", "2"});
  const Committed later = say("x");
  put("p", {"k", "3"});
  restart();
  const Rows first = {{"k", "1"}, {"r", "1"}};
  EXPECT_EQ(facts(), (Rows{{"k", "3"}, {"r", "2"}}));
  EXPECT_EQ(facts(later.commit.hex()), (Rows{{"k", "2"}, {"r", "2"}}));
  EXPECT_EQ(facts(old.commit.hex()), first);
  EXPECT_EQ(facts("", "by_tag"), first);
  EXPECT_EQ(facts("", "by_commit"), first);
  EXPECT_EQ(database().diff({kContext, old.commit.hex(), "main"}).changed.size(), 2);
}

TEST_F(InheritanceTest, InADiamondBothSidesWinOverTheTopAndTheLastAddedOverTheOther) {
  write({.context = "top", .set = {{"a", "0"}, {"b", "0"}, {"both", "0"}, {"t", "0"}}});
  link("top", "", "a");
  link("top", "", "b");
  write({.context = "a", .set = {{"a", "1"}, {"both", "1"}}});
  write({.context = "b", .set = {{"b", "2"}, {"both", "2"}}});
  link("a");
  const Committed linked = link("b");
  const Rows expected = {{"a", "1"}, {"b", "2"}, {"both", "2"}, {"t", "0"}};
  EXPECT_EQ(facts(), expected);
  EXPECT_EQ(facts(linked.commit.hex()), expected);
}

TEST_F(InheritanceTest, TheNearestLinkDecidesAContextsVersion) {
  put("top", {"k", "1"});
  name(RefKind::kTag, "top", "v1");
  put("top", {"k", "2"});
  link("top", "", "p");
  link("top", "v1");
  link("p");
  EXPECT_EQ(facts().at("k"), "1");
}

TEST_F(InheritanceTest, ASinceReadStartsAgainOnlyWhenTheParentHasChanged) {
  put("p", {"k", "1"});
  link("p");
  Snapshot held = read();
  say("x");
  EXPECT_FALSE(since(held).reset);
  EXPECT_EQ(since(held).facts.size(), 0);
  put("p", {"k", "2"});
  EXPECT_TRUE(since(held).reset);
  held = read();
  database().forget({.context = "p", .key = "k"});
  EXPECT_TRUE(since(held).reset);
  held = read();
  database().inherit({.context = kContext, .from = "p", .remove = true});
  EXPECT_TRUE(since(held).reset);
}

TEST_F(InheritanceTest, PagesDescribeOneMomentWhileTheParentMoves) {
  const std::string large = '"' + std::string(3 << 20, 'x') + '"';
  const std::string empty = say("start").commit.hex();
  write({.context = "p", .set = {{"b", large}, {"c", large}, {"d", "1"}}});
  link("p");
  clock_.advance(1s);
  const std::string shown = read().next;
  const std::string compared = database().diff({kContext, empty, "main"}).next;
  put("p", {"a", "0"});
  put("p", {"d", "2"});
  for (const auto& rest : {database().show({.context = kContext, .page = shown}).facts,
                           database().diff({.context = kContext, .page = compared}).added}) {
    ASSERT_EQ(rest.size(), 1);
    EXPECT_EQ(rest[0].value->bytes, "1");
  }
  database().forget({.context = "p", .key = "d"});
  EXPECT_FAILS(database().show({.context = kContext, .page = shown}), kUnavailable,
               "read it again");
}

TEST_F(InheritanceTest, ForgettingAndDroppingReachEveryChildAndRevision) {
  put("p", {.key = "phone", .value = R"("415-555-0132")", .source = "user:form"});
  put("p", {"k", "1"});
  name(RefKind::kTag, "p", "v1");
  link("p", "v1", "middle");
  const std::string old = link("middle").commit.hex();
  EXPECT_TRUE(loses({.key = "phone", .value = "0", .source = "web:x"}));
  const auto expect_everywhere = [&](size_t count) {
    EXPECT_EQ(facts().size(), count);
    EXPECT_EQ(facts(old).size(), count);
    EXPECT_EQ(facts("", "middle").size(), count);
  };
  database().forget({.context = "p", .key = "phone"});
  expect_everywhere(1);
  unforget(repository(), {"p", "phone", {}});
  expect_everywhere(2);
  database().forget({.context = "p", .key = "phone", .grace = 0s});
  expect_everywhere(1);
  EXPECT_FALSE(any_row_holds("555-0132"));
  database().drop("p");
  expect_everywhere(0);
  EXPECT_EQ(database().validate("middle", "").report.warnings.size(), 1);
  put("p", {"k", "2"});  // A namesake was not there then.
  EXPECT_EQ(facts(old), Rows{});
  say("still writable");
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(InheritanceTest, ACycleIsRefusedAndOneThatArisesAnywayEnds) {
  put("a", {"a", "1"});
  link("a", "", "b");
  const Committed unlinked = say("hello");
  const Committed linked = link("b");
  EXPECT_FAILS(link(kContext, "", "a"), kInvalid, "cycle");
  EXPECT_FAILS(link(kContext), kInvalid, "cycle");
  database().rollback({kContext, unlinked.commit.hex()});
  link(kContext, "", "a");
  database().rollback({kContext, linked.commit.hex()});
  for (const std::string_view each : {kContext, {"a"}, {"b"}}) {
    EXPECT_EQ(facts("", each), (Rows{{"a", "1"}}));
  }
}

TEST_F(InheritanceTest, TheNumberOfAncestorsHasALimit) {
  put("0", {"k", "1"});
  for (size_t i = 1; i <= kAncestorsMax; ++i) link(std::to_string(i - 1), "", std::to_string(i));
  EXPECT_EQ(facts("", std::to_string(kAncestorsMax)).size(), 1);
  EXPECT_FAILS(link(std::to_string(kAncestorsMax)), kInvalid, "more than 32");
}

TEST_F(InheritanceTest, GcSparesWhatAChildOnceInherited) {
  put("p", {"other", "0"});
  name(RefKind::kBranch, "p", "draft");
  put("p", {"k", "1"}, {.branch = "draft"});
  const std::string old = link("p", "draft").commit.hex();
  name(RefKind::kBranch, "p", "draft", true);
  database().collect_garbage();
  EXPECT_EQ(facts(), Rows{});
  EXPECT_EQ(facts(old), (Rows{{"k", "1"}, {"other", "0"}}));
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(InheritanceTest, GcSparesWhatIsInheritedFromAParentThatWasMadeAgainAndNothingElse) {
  put("p", {"other", "0"});
  name(RefKind::kBranch, "p", "draft");
  link("p", "draft");
  database().drop("p");
  put("p", {"other", "0"});
  for (const char* branch : {"draft", "unread"}) name(RefKind::kBranch, "p", branch);
  put("p", {"k", "1"}, {.branch = "draft"});
  put("p", {"k", "2"}, {.branch = "unread"});
  const std::string old = say("hello").commit.hex();
  for (const char* branch : {"draft", "unread"}) name(RefKind::kBranch, "p", branch, true);
  EXPECT_EQ(database().collect_garbage().commits_removed, 1);
  EXPECT_EQ(facts(old), (Rows{{"k", "1"}, {"other", "0"}}));

  database().drop(kContext);
  EXPECT_EQ(database().collect_garbage().commits_removed, 1);
  EXPECT_EQ(rows(keys::start(keys::Table::kChildren).take()), Rows{});
}

TEST_F(InheritanceTest, GcAndATrimSpareWhatAnHeirLinksToWhileTheyRun) {
  // Runs `meanwhile` after the next scan of pinned contexts, which ends a listing of children.
  struct Interleaved : ForwardingStore {
    using ForwardingStore::ForwardingStore;
    void scan(const storage::Range& range, const Visitor& visit) override {
      ForwardingStore::scan(range, visit);
      if (meanwhile && range.first.starts_with("IC")) std::exchange(meanwhile, nullptr)();
    }
    std::function<void()> meanwhile;
  };
  const std::string old = put("p", {"old", "1"}).commit.hex();
  for (const char* value : {"2", "3"}) put("p", {"old", value});
  name(RefKind::kBranch, "p", "draft");
  const std::string loose = put("p", {"loose", "1"}, {.branch = "draft"}).commit.hex();
  name(RefKind::kBranch, "p", "draft", true);
  clock_.advance(2h);
  {
    Interleaved store(this->store());
    SeededRandom random(7);
    Database busy(store, clock_, random, {});
    store.meanwhile = [&] { committed(busy.inherit({"a", "p", loose})); };
    busy.collect_garbage();
    store.meanwhile = [&] { committed(busy.inherit({"b", "p", old})); };
    const RetentionRule rule{.prefix = "p", .trim_after = 1h};
    EXPECT_EQ(busy.retain(rule, false).commits_removed, 1);
  }
  restart();
  EXPECT_EQ(facts("", "a"), (Rows{{"loose", "1"}, {"old", "3"}}));
  EXPECT_EQ(facts("", "b"), (Rows{{"old", "1"}}));
}

TEST_F(InheritanceTest, NoOlderListOfLinksLeadsToAParentThatMainHasRemoved) {
  put("p", {"k", "1"});
  put("q", {"other", "1"});
  const std::string linked = link("p").commit.hex();
  branch("before");
  const std::string removal =
      committed(database().inherit({.context = kContext, .from = "p", .remove = true}))
          .commit.hex();
  put("p", {"k", "2"});
  EXPECT_EQ(facts(linked), (Rows{{"k", "1"}}));
  EXPECT_EQ(facts("before"), Rows{});
  branch("after", linked);
  EXPECT_EQ(facts(say("hi", {.branch = "after"}).commit.hex()), Rows{});
  link(kContext, "after", "grandchild");
  EXPECT_EQ(facts("", "grandchild"), Rows{});

  committed(database().revert({.context = kContext, .rev = removal}));
  EXPECT_EQ(facts(), Rows{});
  EXPECT_EQ(report().warnings.size(), 1);
  link("q");
  EXPECT_EQ(facts(), (Rows{{"other", "1"}}));
  committed(database().rollback({.context = kContext, .rev = linked}));
  EXPECT_EQ(facts(), Rows{});

  EXPECT_FALSE(link("p").unchanged);
  EXPECT_EQ(facts(), (Rows{{"k", "2"}}));
  EXPECT_EQ(facts("before"), Rows{});
  for (const char* on : {"before", "trial"}) {
    if (on == std::string_view("trial")) branch(on);
    committed(database().inherit(
        {.context = kContext, .from = "p", .remove = true, .options = {.branch = on}}));
  }
  EXPECT_EQ(facts(), (Rows{{"k", "2"}}));
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(InheritanceTest, AWatcherIsToldWhenAnAncestorForgetsRestoresOrGoes) {
  put("top", {"phone", "1"});
  link("top", "", "p");
  const std::string linked = link("p").commit.hex();
  std::string cursor = database().events_since({.context = kContext}).cursor;
  const auto notices = [&] {
    const Events seen = database().events_since({.context = kContext, .cursor = cursor});
    cursor = seen.cursor;
    return std::ranges::count_if(
        seen.events, [](const Event& it) { return it.notice && !it.notice->notice.is_alert(); });
  };
  const auto events_since_link = [&] {
    return database().events_since({.context = kContext, .since = linked}).events.size();
  };
  put("top", {"other", "2"});
  EXPECT_EQ(notices(), 0);
  EXPECT_EQ(events_since_link(), 0);
  database().forget({.context = "top", .key = "phone"});
  EXPECT_EQ(notices(), 1);
  EXPECT_EQ(notices(), 0);
  EXPECT_EQ(events_since_link(), 1);
  unforget(repository(), {"top", "phone", {}});
  EXPECT_EQ(notices(), 1);
  database().drop("top");
  EXPECT_EQ(notices(), 1);
  EXPECT_EQ(events_since_link(), 1);
}

TEST_F(InheritanceTest, WatchersOfHeirsAreWokenOnlyByAParentsErasureOrDrop) {
  for (const char* context : {"p", "alone"}) put(context, {"phone", "1"});
  link("p");
  Strings woken;
  SeededRandom random(7);
  Database watched(store(), clock_, random,
                   {.wake = [&](std::string_view context) { woken.emplace_back(context); }});
  watched.commit({.context = "p", .set = {{"other", "2"}}});
  for (const char* context : {"alone", "p"}) watched.forget({.context = context, .key = "phone"});
  watched.drop("p");
  EXPECT_EQ(woken, (Strings{"p", "alone", "", ""}));
}

TEST_F(InheritanceTest, AChildSeesWholeCommitsOfABusyParentAndNeverWaitsForIt) {
  write({.context = "p", .set = {{"a", "0"}, {"b", "0"}}});
  link("p");
  {
    const std::jthread writer([&] {
      for (int i = 1; i <= 300; ++i) {
        const std::string value = std::to_string(i);
        write({.context = "p", .set = {{"a", value}, {"b", value}}});
      }
    });
    for (int i = 0; i < 300; ++i) {
      const Rows seen = facts(i % 2 == 0 ? say("x").commit.hex() : "");
      EXPECT_EQ(seen.at("a"), seen.at("b"));
    }
  }
  const Transaction held = repository().open("p");
  std::jthread([&] { EXPECT_EQ(facts().at("a"), "300"); }).join();
}

}  // namespace
}  // namespace ctxvc::testing
