#include <filesystem>

#include "engine/database/database.h"
#include "engine/repository/catalog/erasure_index.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/backup/fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;

constexpr std::string_view kSecret = "quokka-7731-marker";
constexpr std::string_view kSaid = "call quokka-7731-marker today";
constexpr std::string_view kCut = "call [forgotten] today";

using Restore = BackupTest;

TEST_F(Restore, AnOlderBackupComesBackWithoutWhatWasErasedLater) {
  say(kSaid);
  set({.key = "phone", .value = R"("555-0100-secret")"});
  back_up();
  ASSERT_TRUE(restore()->holds(kSecret));
  ASSERT_TRUE(restore()->holds("555-0100-secret"));

  clock_.advance(1h);
  say("later");
  forget_text(kSecret);
  database().forget({.context = kContext, .key = "phone", .grace = {}});
  const backup::Taken taken = backup::take(repository(), {.folder = path_, .ledger_only = true});
  EXPECT_EQ(taken.number, std::nullopt);
  EXPECT_EQ(taken.erasures, 2);

  clock_.advance(1h);
  const auto copy = restore({1});
  EXPECT_THAT(copy->contents(), ElementsAre(kCut));
  EXPECT_FALSE(copy->holds(kSecret));
  EXPECT_FALSE(copy->holds("555-0100-secret"));
  EXPECT_EQ(copy->restored.erasures, 2);
  EXPECT_EQ(copy->restored.erased_up_to, taken.time);
}

TEST_F(Restore, ALedgerFromAnotherFolderIsAppliedToo) {
  say(kSaid);
  const Time first = back_up().time;
  clock_.advance(1h);
  forget_text(kSecret);
  const std::string other = outside_ / "other";
  backup::take(repository(), {.folder = other, .ledger_only = true});

  EXPECT_EQ(restore()->restored.erased_up_to, first);
  for (const std::string& path : {other, other + "/ledger"}) {
    const auto copy = restore({.ledgers = {path}});
    EXPECT_THAT(copy->contents(), ElementsAre(kCut));
    EXPECT_EQ(copy->restored.erased_up_to, first + 1h);
  }
  EXPECT_FAILS(restore({.ledgers = {other + "/none"}}), kInvalid, "no ledger");

  const backup::Folder strangers(outside_ / "strangers", backup::StoreId{});
  save_ledger(strangers.ledger_path(), strangers, {});
  EXPECT_FAILS(restore({.ledgers = {strangers.ledger_path()}}), kInvalid, "another store");
}

TEST_F(Restore, ALedgerFromAnotherFolderKnowsOfDropsOfContextsThatItNeverSaw) {
  say("kept");
  const std::string other = outside_ / "other";
  backup::take(repository(), {.folder = other, .ledger_only = true});
  say_in("gone", kSaid);
  back_up();
  EXPECT_EQ(restore({.ledgers = {other}})->restored.contexts, 2);

  clock_.advance(1h);
  database().drop("gone");
  backup::take(repository(), {.folder = other, .ledger_only = true});
  const auto copy = restore({.ledgers = {other}});
  EXPECT_EQ(copy->restored.dropped, 1);
  EXPECT_FALSE(copy->holds(kSecret));
  EXPECT_THAT(copy->contents(), ElementsAre("kept"));
  EXPECT_THAT(restore({.ledgers = {other}, .with_dropped = true})->contents("gone"),
              ElementsAre(kSaid));
}

TEST_F(Restore, ALedgerThatWasReplacedWithAnOldCopyCatchesUp) {
  say(kSaid);
  back_up();
  fs::copy_file(path_ + "/ledger", outside_ / "copy");
  clock_.advance(1h);
  forget_text(kSecret);
  say_in("newer", "than the copy");
  back_up();
  fs::rename(outside_ / "copy", path_ + "/ledger");
  EXPECT_EQ(restore()->restored.contexts, 2);

  EXPECT_EQ(back_up().erasures, 1);
  EXPECT_THAT(restore({1})->contents(), ElementsAre(kCut));
}

TEST_F(Restore, WithoutTheLedgerOnlyTheNewestBackupIsSafe) {
  say(kSaid);
  say_in("gone", "soon");
  back_up();
  forget_text(kSecret);
  database().drop("gone");
  back_up();
  fs::remove(path_ + "/ledger");
  EXPECT_FAILS(restore({1}), kInvalid, "could bring back what was erased");
  EXPECT_THAT(restore()->contents(), ElementsAre(kCut));
  EXPECT_EQ(back_up().erasures, 1);
  EXPECT_THAT(restore({1})->contents(), ElementsAre(kCut));
  EXPECT_EQ(restore({1})->restored.dropped, 1);
}

TEST_F(Restore, AValueInItsGracePeriodStaysHiddenAndGoesOnTime) {
  say(kSaid);
  back_up();
  forget_text(kSecret, 24h);
  back_up();
  for (const uint64_t number : {1, 2}) {
    const auto copy = restore({number});
    EXPECT_THAT(copy->contents(), ElementsAre(kCut));
    const Serial receipt =
        copy->database->engine().repository.open(kContext)->header().pending_erasures.at(0);
    unforget(copy->database->engine().repository, {kContext, "", receipt});
    EXPECT_THAT(copy->contents(), ElementsAre(kSaid));
  }
  clock_.advance(25h);
  for (const uint64_t number : {1, 2}) EXPECT_FALSE(restore({number})->holds(kSecret));
}

TEST_F(Restore, TheErasuresOfAContextThatIsLeftOutStayOnTheTrail) {
  say(kSaid);
  const ContextId id = repository().names().find(kContext).value();
  back_up();
  forget_text(kSecret);
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  database().drop(kContext);
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  EXPECT_EQ(erasure_index::erasures_of(*restore()->store, id).size(), 1);
}

TEST_F(Restore, AForgetThatWasUndoneErasesNothing) {
  say(kSaid);
  back_up();
  forget_text(kSecret, 24h);
  back_up();
  const Serial receipt = repository().open(kContext)->header().pending_erasures.at(0);
  unforget(repository(), {kContext, "", receipt});
  back_up();
  clock_.advance(25h);
  for (const uint64_t number : {1, 2, 3}) {
    EXPECT_THAT(restore({number})->contents(), ElementsAre(kSaid)) << number;
  }
}

TEST_F(Restore, DroppedContextsStayOutUnlessAskedForAndKeepTheirErasures) {
  say(kSaid);
  say_in("kept", "hello");
  back_up();
  forget_text(kSecret);
  back_up();
  database().drop(kContext);
  say("the name's next owner");
  EXPECT_EQ(back_up().erasures, 1);

  const auto without = restore({1});
  EXPECT_EQ(without->restored.dropped, 1);
  EXPECT_EQ(without->restored.contexts, 1);
  EXPECT_FAILS(without->contents(), kNotFound, "no context");
  EXPECT_FALSE(without->holds(kSecret));

  const auto with = restore({.number = 1, .with_dropped = true});
  EXPECT_THAT(with->contents(), ElementsAre(kCut));
  EXPECT_THAT(restore({3})->contents(), ElementsAre("the name's next owner"));

  // Once it is back, it is backed up and restored like any other.
  backup::take(with->database->engine().repository, {path_});
  EXPECT_THAT(restore({4})->contents(), ElementsAre(kCut));
  EXPECT_FALSE(backup_holds(4, kSecret));
}

TEST_F(Restore, WhatWasCollectedOrTrimmedComesBackOnlyUntilAForgetMayHaveMissedIt) {
  say("kept");
  set({.key = "phone", .value = R"("555-0100-secret")"});
  branch("side");
  say(kSaid, {.branch = "side"});
  back_up();
  delete_branch("side");
  set({.key = "phone", .value = R"("unlisted")"});
  database().collect_garbage();
  clock_.advance(2h);
  const RetentionRule rule{.trim_after = 1h};
  retain(repository(), {&rule, 1}, false);
  back_up();
  EXPECT_TRUE(restore({1})->holds(kSecret));
  EXPECT_TRUE(restore({1})->holds("555-0100-secret"));

  EXPECT_EQ(database().forget({.context = kContext, .text = kSecret}).contexts, 0);
  const std::string other = outside_ / "other";
  backup::take(repository(), {.folder = other, .ledger_only = true});
  const auto copy = restore({1, {other}});
  EXPECT_FALSE(copy->holds(kSecret));
  EXPECT_FALSE(copy->holds("555-0100-secret"));
  EXPECT_THAT(copy->contents(), ElementsAre("kept"));
  EXPECT_EQ(copy->restored.doubtful, 2);
  EXPECT_EQ(restore({2, {other}})->restored.doubtful, 0);
  EXPECT_TRUE(restore({.number = 1, .ledgers = {other}, .with_doubtful = true})->holds(kSecret));

  // What the restored store writes is not in doubt, and its receipt takes nothing else.
  committed(copy->database->commit({kContext, {}, {user_message("new")}}));
  backup::take(copy->database->engine().repository, {path_});
  EXPECT_THAT(restore({3, {other}})->contents(), ElementsAre("kept", "new"));
  EXPECT_THAT(restore({2, {other}})->contents(), ElementsAre("kept"));
}

TEST_F(Restore, AForgetThatOnlyADroppedContextKnewOfIsNotUndone) {
  say(kSaid);
  say_in("plain", "nothing forgotten");
  back_up();
  backup::release(repository(), path_);
  forget_text(kSecret);
  for (const std::string_view context : {kContext, std::string_view("plain")})
    database().drop(context);
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  const auto copy = restore({.with_dropped = true});
  EXPECT_FALSE(copy->holds(kSecret));
  EXPECT_EQ(copy->restored.contexts_with_doubtful, 1);
  EXPECT_THAT(copy->contents("plain"), ElementsAre("nothing forgotten"));
}

TEST_F(Restore, AForgetThatWasUndoneCastsNoDoubt) {
  say(kSaid);
  branch("side");
  say("collected", {.branch = "side"});
  back_up();
  delete_branch("side");
  database().collect_garbage();
  const auto forget_and_undo = [&](const std::string& ledger) {
    clock_.advance(1s);
    const Forgotten done = database().forget({.context = kContext, .text = kSecret});
    if (!ledger.empty()) backup::take(repository(), {.folder = ledger, .ledger_only = true});
    clock_.advance(1s);
    database().restore({kContext}, done.receipts.at(0).first.id);
  };
  const std::string stale = outside_ / "stale";
  for (const std::string& ledger : {path_, stale}) forget_and_undo(ledger);
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  EXPECT_TRUE(restore({1, {stale}})->holds("collected"));

  forget_and_undo("");
  database().drop(kContext);
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  EXPECT_THAT(restore({.with_dropped = true})->contents(), ElementsAre(kSaid));
}

TEST_F(Restore, UndoingOneForgetLeavesTheDoubtOfAnEarlierOne) {
  say("kept for now");
  branch("side");
  say(kSaid, {.branch = "side"});
  back_up();
  delete_branch("side");
  database().collect_garbage();
  database().forget({.context = kContext, .text = kSecret});
  clock_.advance(1s);
  const Forgotten done = database().forget({.context = kContext, .text = "for now"});
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  unforget(repository(), {kContext, "", done.receipts.at(0).first.id});
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  const auto copy = restore();
  EXPECT_FALSE(copy->holds(kSecret));
  EXPECT_THAT(copy->contents(), ElementsAre("kept for now"));
}

TEST_F(Restore, DamageToTheReplacedStoreMakesNoValueDoubtful) {
  say("kept");
  say(kSaid);
  back_up();
  clock_.advance(1s);
  forget_text(kSecret);
  const ContextId id = repository().names().find(kContext).value();
  put_row(keys::of(id, keys::Row::kValue, value_id(Serial{1000}, 0)), "\x7F");
  backup::Ledger ledger;
  EXPECT_EQ(backup::update_despite_damage(ledger, store(), {}, clock_.now()), 1);
  const std::string path = outside_ / "old.ledger";
  backup::save_ledger(path, backup::Folder(path_), ledger);
  EXPECT_THAT(restore({.ledgers = {path}})->contents(), ElementsAre("kept", kCut));
}

TEST_F(Restore, AReplayCutsNoMoreThanItsForgetDid) {
  database().set_policy(
      "rules", "fields: {session: {state: {type: string, description: delivered}}}", "", {});
  committed(database().inherit({kContext, "rules"}));
  say("one was cancelled and one delivered");
  set({.key = "state", .value = R"("delivered")"});
  set({.key = "patch", .value = R"("cancelled")", .when = "{fact: who, is: zebulon}"});
  back_up();
  forget_text("zebulon");
  database().forget({.context = kContext, .key = "state", .grace = {}});
  ASSERT_THAT(contents(), ElementsAre("one was cancelled and one delivered"));
  backup::take(repository(), {.folder = path_, .ledger_only = true});
  const auto copy = restore();
  EXPECT_EQ(copy->contents(), contents());
  EXPECT_FALSE(copy->holds("zebulon"));
}

TEST_F(Restore, ARemovedParentStaysSeveredOnOlderBranches) {
  write({.context = "p", .set = {{"k", "1"}}});
  committed(database().inherit({kContext, "p"}));
  branch("old");
  back_up();
  committed(database().inherit({.context = kContext, .from = "p", .remove = true}));
  back_up();
  EXPECT_FAILS(restore()->database->get(kContext, "k", "old"), kNotFound, "has no fact");
}

TEST_F(Restore, ATokenThatWasRevokedLaterStaysRevoked) {
  Grant leaked;
  Grant sound;
  const std::string leaked_token = repository().access_tokens().create(leaked);
  const std::string sound_token = repository().access_tokens().create(sound);
  back_up();
  repository().access_tokens().revoke(leaked.id);
  clock_.advance(-1h);
  back_up();
  const auto copy = restore({1});
  EXPECT_EQ(copy->restored.tokens_revoked, 1);
  EXPECT_FALSE(
      copy->database->engine().repository.access_tokens().find(leaked_token, clock_.now()));
  EXPECT_TRUE(copy->database->engine().repository.access_tokens().find(sound_token, clock_.now()));
}

TEST_F(Restore, ARetryAppliesOnlyTheWritesThatWereLost) {
  say("held", {.request_id = "1"});
  back_up();
  say("lost", {.request_id = "2"});
  const auto copy = restore();
  const auto retry = [&](std::string_view text, std::string_view id) {
    return committed(copy->database->commit({kContext, {.request_id = id}, {user_message(text)}}));
  };
  EXPECT_TRUE(retry("held", "1").replayed);
  EXPECT_FALSE(retry("lost", "2").replayed);
  EXPECT_THAT(copy->contents(), ElementsAre("held", "lost"));
}

TEST_F(Restore, WhatACallerHeldFromTheLostTimeIsNotTrusted) {
  say("first secret, second secret");
  const Snapshot backed_up = read();
  back_up();
  backup::release(repository(), path_);
  forget_text("first secret");
  const Snapshot forgotten = read();
  say("lost");
  const Snapshot lost = read();

  const auto copy = restore();
  const auto resets = [&](const Snapshot& held) {
    return copy->database->show({kContext, "", held.commit.hex(), held.epoch}).reset;
  };
  EXPECT_FALSE(resets(backed_up));
  EXPECT_TRUE(resets(forgotten));
  EXPECT_TRUE(resets(lost));
  // As many steps as the lost erasure took, but of another text.
  copy->database->forget({.context = kContext, .text = "second secret", .grace = {}});
  EXPECT_TRUE(resets(forgotten));
}

TEST_F(Restore, AWatcherFromTheLostTimeStartsAgain) {
  say("held");
  back_up();
  for (const char* text : {"lost", "lost too"}) say(text);
  const std::string cursor = database().events_since({.context = kContext}).cursor;

  const auto copy = restore();
  const Committed made = committed(copy->database->commit({kContext, {}, {user_message("new")}}));
  const Events seen = copy->database->events_since({.context = kContext, .cursor = cursor});
  ASSERT_EQ(seen.events.size(), 3);
  EXPECT_FALSE(seen.events.front().commit);
  EXPECT_EQ(seen.events.back().commit->id, made.commit);
}

TEST_F(Restore, DamageThatWasBackedUpIsRefusedUnlessAccepted) {
  say("hello");
  say_in("sound", "fine");
  auto [key, value] =
      *rows(keys::of(*repository().names().find(kContext), keys::Row::kValue)).begin();
  put_row(key, value + " ");
  back_up();
  EXPECT_FAILS(restore(), kDamaged, "damage in context 'chat'");
  const auto copy = restore({.with_damaged = true});
  EXPECT_EQ(copy->restored.problems, 1);
  EXPECT_THAT(copy->contents("sound"), ElementsAre("fine"));
}

}  // namespace
}  // namespace ctxvc::testing
