#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

using Status = Receipt::Status;

constexpr std::string_view kEmail = "ada@example.com";
constexpr std::string_view kEmailJson = R"("ada@example.com")";

class Forgetting : public RulesTest {
 protected:
  Receipt forget_key(std::string_view key, Duration grace = kDefaultGrace) {
    return database()
        .forget({.context = kContext, .key = key, .grace = grace})
        .receipts.at(0)
        .first;
  }
  Receipt forget_text(std::string_view text, Duration grace = kDefaultGrace) {
    return database()
        .forget({.context = kContext, .text = text, .grace = grace})
        .receipts.at(0)
        .first;
  }
  void wait(Duration time) {
    clock_.advance(time);
    sweep_all();
  }
  Status status() { return erasure_index().erasures.at(0).status; }
  void plant() {
    set({.key = "email", .value = kEmailJson});
    say("Write to ada@example.com today");
  }
};

TEST_F(Forgetting, AKeyIsHiddenAtOnceAndErasedAfterADay) {
  plant();
  tag("v1");
  branch("side");
  set({.key = "email", .value = R"("lovelace@example.org")"}, {.branch = "side"});
  set({.key = "gist", .value = R"("she has mail")", .derived_from = {"email"}});
  set({.key = "gist2", .value = R"("reachable")", .derived_from = {"gist"}});
  set({.key = "other", .value = "1"});
  const std::string before = head();
  const auto expect_gone = [&] {
    for (const char* rev : {"v1", "side"}) EXPECT_THAT(facts(rev), IsEmpty());
    EXPECT_EQ(facts(), (Rows{{"other", "1"}}));
    EXPECT_THAT(contents("v1"), ElementsAre("Write to [forgotten] today"));
    EXPECT_EQ(head(), before);
    EXPECT_THAT(damage(), IsEmpty());
  };
  forget_key("email");
  expect_gone();
  restart();
  wait(24h - 1s);
  expect_gone();
  EXPECT_EQ(status(), Status::kHidden);
  EXPECT_TRUE(any_row_holds(kEmail));
  wait(1s);
  expect_gone();
  EXPECT_EQ(status(), Status::kErased);
  for (const char* text : {"ada@", "lovelace", "has mail", "reachable"}) {
    EXPECT_FALSE(any_row_holds(text)) << text;
  }
}

TEST_F(Forgetting, RestoreUndoesItOnlyInTheGracePeriod) {
  plant();
  forget_key("email");
  EXPECT_EQ(bring_back("email").receipts.size(), 1);
  const Serial receipt = forget_text(kEmail).id;
  bring_back("", receipt);
  wait(48h);
  EXPECT_EQ(facts()["email"], kEmailJson);
  EXPECT_THAT(contents(), ElementsAre("Write to ada@example.com today"));
  EXPECT_EQ(status(), Status::kRestored);

  forget_key("email", 1h);
  clock_.advance(1h);  // The scheduler is late.
  EXPECT_FAILS(bring_back("email"), kNotFound, "forgotten");
  EXPECT_FAILS(bring_back("", receipt), kNotFound, "grace period");
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, AskingOrWritingAgainRaisesAnAlert) {
  plant();
  const std::string cursor = database().events_since({kContext}).cursor;
  forget_key("email");
  for (int i = 0; i < 3; ++i) EXPECT_FAILS(fact("email"), kNotFound, "forgotten");
  say("It was ada@example.com");
  EXPECT_THAT(alerts(), ElementsAre("asked_for_forgotten", "wrote_forgotten"));
  wait(24h);
  Strings seen;
  for (const Event& event :
       database().events_since({.context = kContext, .cursor = cursor}).events) {
    seen.emplace_back(event.notice ? name_of(event.notice->notice.kind) : "commit");
  }
  EXPECT_THAT(
      seen, ElementsAre("forgotten", "asked_for_forgotten", "commit", "wrote_forgotten", "erased"));
  EXPECT_EQ(contents().back(), "It was ada@example.com");
}

TEST_F(Forgetting, ADryRunShowsTheReachAndChangesNothing) {
  plant();
  set({.key = "seen:ada@example.com", .value = "1"});
  const Rows before = rows();
  const auto [receipt, reach] =
      database().forget({.context = kContext, .text = kEmail, .dry_run = true}).receipts.at(0);
  EXPECT_EQ(receipt.status, Status::kPlanned);
  EXPECT_THAT(reach.keys, ElementsAre("email"));
  EXPECT_THAT(reach.names, ElementsAre("seen:[forgotten]"));
  EXPECT_EQ(reach.messages, 1);
  EXPECT_EQ(rows(), before);
}

TEST_F(Forgetting, CopiesOfAShortValueAreReportedAndLeft) {
  set({.key = "city", .value = R"("Leeds")"});
  say("I live in Leeds");
  const Forgotten result = database().forget({.context = kContext, .key = "city", .grace = {}});
  EXPECT_EQ(result.short_values, 1);
  EXPECT_EQ(result.receipts.at(0).second.copies_left, 1);
  EXPECT_THAT(facts(), IsEmpty());
  EXPECT_THAT(contents(), ElementsAre("I live in Leeds"));
}

TEST_F(Forgetting, ValuesThatLostOrWaitAreReached) {
  use_policy("fields: {session: {id: {critical: true}}}");
  offer("id", R"("first")", "api:crm");
  offer("id", R"("waits")", "user:chat");
  offer("id", R"("loses")", "web:x");
  forget_key("id", {});
  for (const char* text : {"first", "waits", "loses"}) EXPECT_FALSE(any_row_holds(text)) << text;
  EXPECT_FAILS(database().resolve({kContext, "id"}, Resolution::kAccept, ""), kNotFound, "id");
  committed(offer("id", R"("new")", "web:x"));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, AWholeContextKeepsOnlyItsPolicy) {
  use_policy("fields: {session: {n: {type: number}}}");
  plant();
  say("more", {.message = "a remark", .author = "grace", .metadata = R"({"trace":7})"});
  database().forget({.context = kContext, .everything = true, .grace = {}});
  EXPECT_THAT(contents(), IsEmpty());
  for (const char* text : {"ada@", "remark", "grace", "trace"}) EXPECT_FALSE(any_row_holds(text));
  EXPECT_FAILS(set({.key = "n", .value = "true"}), kInvalid, "number");
  say("again", {.author = "grace"});
  EXPECT_EQ(history().front().author, "grace");
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, UnderAPrefixAKeysValueIsSoughtInEveryContext) {
  write({.context = "u1/profile", .set = {{.key = "email", .value = kEmailJson}}});
  const std::string message = user_message("I am ada@example.com");
  for (const char* name : {"u1", "u1/chat", "u10"}) write({.context = name, .append = {message}});
  EXPECT_EQ(database().forget({.prefix = "u1", .key = "email"}).contexts, 3);
  for (const char* name : {"u1", "u1/chat"}) {
    EXPECT_THAT(contents("", name), ElementsAre("I am [forgotten]"));
  }
  EXPECT_THAT(contents("", "u10"), ElementsAre("I am ada@example.com"));
  EXPECT_FAILS(database().forget({.prefix = "u", .key = "email"}), kNotFound, "whole segments");
}

TEST_F(Forgetting, ASinceReadTellsItsCallerToLetGo) {
  plant();
  const auto resets = [&](const Snapshot& held) {
    return database()
        .show({.context = kContext, .since = held.commit.hex(), .epoch = held.epoch})
        .reset;
  };
  const Snapshot before = read();
  EXPECT_FALSE(resets(before));
  forget_key("email");
  EXPECT_TRUE(resets(before));
  const Snapshot hidden = read();
  EXPECT_FALSE(resets(hidden));
  bring_back("email");
  EXPECT_TRUE(resets(hidden));
}

class NoWayBack : public Forgetting, public ::testing::WithParamInterface<Duration> {};

TEST_P(NoWayBack, ByMergeRevertRollbackImportOrRetry) {
  const std::string message = user_message("I am ada@example.com");
  database().import_messages({kContext, 0, {message}});
  branch("side");
  set({.key = "copy", .value = kEmailJson}, {.branch = "side"});
  const CommitRequest first{.options = {.request_id = "r"},
                            .set = {{.key = "email", .value = kEmailJson}}};
  const std::string planted = write(first).commit.hex();
  const std::string removal = write({.remove = {"email"}}).commit.hex();
  forget_key("email", GetParam());

  committed(try_merge("side"));
  committed(database().revert({kContext, removal}));
  EXPECT_THAT(facts(), IsEmpty());
  committed(database().rollback({kContext, planted}));
  EXPECT_EQ(database().import_messages({kContext, 0, {message}}).present, 1);
  if (GetParam() == Duration::zero()) {
    EXPECT_FAILS(write(first), kInvalid, "already used");
  } else {
    EXPECT_TRUE(write(first).replayed);
  }
  EXPECT_THAT(facts(), IsEmpty());
  EXPECT_THAT(contents(), ElementsAre("I am [forgotten]"));
  wait(GetParam());
  EXPECT_FALSE(any_row_holds(kEmail));
  EXPECT_THAT(damage(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(HiddenOrErased, NoWayBack, ::testing::Values(kDefaultGrace, Duration()));

TEST_F(Forgetting, RestoringOneOfTwoLeavesTheOther) {
  plant();
  const Serial by_text = forget_text(kEmail).id;
  forget_key("email");
  bring_back("", by_text);
  EXPECT_THAT(contents(), ElementsAre("Write to [forgotten] today"));
  wait(24h);
  EXPECT_FALSE(any_row_holds(kEmail));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, AskingTwiceDoesNotPutTheErasureOff) {
  plant();
  for (int i = 0; i < 3; ++i) {
    forget_text(kEmail);
    wait(8h);
  }
  EXPECT_EQ(status(), Status::kErased);
  EXPECT_FALSE(any_row_holds(kEmail));
}

TEST_F(Forgetting, ALaterCopyStaysHiddenWhenAnEarlierErasureEnds) {
  plant();
  forget_text(kEmail, 1h);
  say("Again ada@example.com");
  forget_text(kEmail, 2h);
  wait(1h);
  EXPECT_EQ(contents().back(), "Again [forgotten]");
  wait(1h);
  EXPECT_FALSE(any_row_holds(kEmail));
}

TEST_F(Forgetting, ATextAndAPartOfItGoInAnyOrder) {
  int number = 0;
  for (const bool part_first : {true, false}) {
    for (const Duration first_grace : {1h, 3h}) {
      const std::string part = fmt::format("Ada{}", ++number);
      const std::string whole = part + " of Mill Lane";
      SCOPED_TRACE(part);
      say("To " + whole + ".");
      forget_text(part_first ? part : whole, first_grace);
      forget_text(part_first ? whole : part, 2h);
      for (int hour = 0; hour <= 3; ++hour) {
        EXPECT_EQ(contents().back(), "To [forgotten].") << hour;
        if (hour * 1h >= (part_first ? first_grace : 2h)) {
          EXPECT_FALSE(any_row_holds(part)) << hour;
        }
        wait(1h);
      }
      EXPECT_FALSE(any_row_holds("Mill Lane"));
    }
  }
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, TextsThatOverlapLeaveNothingOfEachOther) {
  int number = 0;
  for (const Duration first_grace : {0h, 1h, 3h}) {
    for (const bool left_first : {true, false}) {
      const std::string left = fmt::format("Zoë{0} \"Quill{0}", ++number);
      const std::string right = fmt::format("Quill{0}\" of Mill{0}", number);
      SCOPED_TRACE(left);
      say(fmt::format("To Zoë{0} \"Quill{0}\" of Mill{0}.", number));
      forget_text(left_first ? left : right, first_grace);
      forget_text(left_first ? right : left, 2h);
      for (int hour = 0; hour <= 3; ++hour) {
        EXPECT_EQ(contents().back(), "To [forgotten].") << hour;
        wait(1h);
      }
    }
  }
  for (const char* part : {"Zoë", "Quill", "Mill"}) EXPECT_FALSE(any_row_holds(part)) << part;
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, ATextIsFoundAroundAndBetweenPartsOfItThatWereErased) {
  say("At Flat 12, Rose Court, Mill Lane, Leeds.");
  say("Flat 9 is not near Rose Court or Leeds.");
  forget_text("12, Rose", {});
  forget_text("Mill", {});
  forget_text("Flat 12, Rose Court, Mill Lane, Leeds", {});
  EXPECT_THAT(contents(),
              ElementsAre("At [forgotten].", "Flat 9 is not near Rose Court or Leeds."));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, AForgottenValueStopsNoMerge) {
  say("start");
  for (const Duration grace : {0h, 1h}) {
    const std::string side = fmt::format("side{}", grace.count());
    branch(side);
    for (const char* key : {"both", "ours", "theirs"}) {
      set({.key = key, .value = "1", .source = "user:a"});
      set({.key = key, .value = "2", .source = "user:b"}, {.branch = side});
      forget_key(key, grace);
    }
    set({.key = "ours", .value = "3", .source = "user:a"});
    set({.key = "theirs", .value = "4", .source = "user:b"}, {.branch = side});
    committed(try_merge(side));
    EXPECT_EQ(facts(), (Rows{{"ours", "3"}, {"theirs", "4"}}));
  }
}

TEST_F(Forgetting, AnErasureThatWasCutOffResumes) {
  plant();
  forget_key("email", 1h);
  restart();
  clock_.advance(1h);
  database().sweep();
  restart();
  EXPECT_EQ(status(), Status::kErasing);
  EXPECT_THAT(damage(), IsEmpty());
  purge_pending(repository());
  EXPECT_EQ(status(), Status::kErased);
}

TEST_F(Forgetting, GcLeavesAPendingErasureWhole) {
  plant();
  branch("side");
  say("Also ada@example.com", {.branch = "side"});
  const Serial receipt =
      database()
          .forget({.context = kContext, .key = "email", .reason = "asked", .author = "dpo"})
          .receipts.at(0)
          .first.id;
  forget_text("today", 1h);
  delete_branch("side");
  EXPECT_EQ(database().collect_garbage().commits_removed, 1);
  restart();
  EXPECT_THAT(contents(), ElementsAre("Write to [forgotten] [forgotten]"));
  wait(1h);
  EXPECT_EQ(bring_back("", receipt).receipts.at(0).reason, "asked");
  EXPECT_THAT(contents(), ElementsAre("Write to ada@example.com [forgotten]"));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, AVersionThatOutlivedItsCommitAsAnInputIsReached) {
  say("hello");
  branch("side");
  write({.options = {.branch = "side"},
         .set = {{.key = "email", .value = kEmailJson},
                 {.key = "gist", .value = R"("she has mail")", .derived_from = {"email"}}}});
  write({.options = {.branch = "side"}, .remove = {"email"}});
  committed(database().rollback({kContext, "side"}));
  delete_branch("side");
  database().collect_garbage();
  forget_key("email", {});
  EXPECT_FALSE(any_row_holds(kEmail));
  EXPECT_THAT(facts(), IsEmpty());
}

TEST_F(Forgetting, VerifyCatchesAnErasureThatIsNotListedOrWasTamperedWith) {
  plant();
  forget_text("today", {});
  const std::string prefix = keys::of(read().incarnation, keys::Row::kValue);
  for (const auto& [key, row] : rows(prefix)) {
    const Value value = Value::decode(row);
    Value forged = value;
    forged.original = value.digest();
    forged.status = value.status == Value::Status::kPresent ? Value::Status::kErased : value.status;
    forged.bytes = user_message("forged");
    put_row(key, forged.encode());
    EXPECT_THAT(damage(), Not(IsEmpty())) << value.bytes;
    put_row(key, row);
  }
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Forgetting, TheReceiptHoldsNothingOfTheValue) {
  plant();
  const std::string salt(fact("email").value->salt.view());
  const Time asked_at = clock_.now();
  database().forget({.context = kContext,
                     .text = kEmail,
                     .reason = "ADA@example.com asked",
                     .author = "dpo",
                     .grace = {}});
  const Receipt receipt = erasure_index().erasures.at(0);
  EXPECT_EQ(receipt.reason, "[forgotten] asked");
  EXPECT_EQ(receipt.author, "dpo");
  EXPECT_EQ(receipt.requested_at, asked_at);
  EXPECT_FALSE(any_row_holds("example.com"));
  EXPECT_FALSE(any_row_holds(salt));
  for (const std::string_view form : {kEmail, kEmailJson}) {
    EXPECT_FALSE(any_row_holds(sha256({form}).view().substr(0, 8)));
  }
}

TEST_F(Forgetting, BadRequestsAreRefused) {
  plant();
  EXPECT_FAILS(database().forget({.context = kContext}), kInvalid, "what to forget");
  EXPECT_FAILS(forget_text("ad"), kInvalid, "at least 3");
  EXPECT_FAILS(forget_key("emial"), kNotFound, "emial");
}

}  // namespace
}  // namespace ctxvc::testing
