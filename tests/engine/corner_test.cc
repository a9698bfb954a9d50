#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/format/keys.h"
#include "messages/read/message.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Corner = EngineTest;

TEST_F(Corner, ARetryOfAnUnchangedWriteAnswersAsTheFirstDid) {
  say("a");
  branch("side");
  const MergeRequest request{kContext, "side", {.request_id = "A"}};
  ASSERT_TRUE(committed(database().merge(request)).unchanged);
  const Committed again = committed(database().merge(request));
  EXPECT_TRUE(again.unchanged);
  EXPECT_TRUE(again.message_ids.empty());
}

TEST(Preview, NamesTheToolOfAMessageWithoutText) {
  for (const char* message : {
           R"({"role":"assistant","content":null,"tool_calls":[{"function":{"name":"track"}}]})",
           R"({"role":"assistant","content":[{"type":"tool_use","name":"track"}]})",
       }) {
    EXPECT_EQ(messages::preview_of(json::View(message)), "assistant: calls track");
  }
}

TEST_F(Corner, ARequestIdReusedWithOtherAttributesIsRefused) {
  set({"k", "1"}, {.request_id = "A"});
  EXPECT_FAILS(set({.key = "k", .value = "1", .pii = true}, {.request_id = "A"}), kInvalid,
               "already used");
}

TEST_F(Corner, ARequestIdIsFreeAgainOnceItsBranchIsDiscarded) {
  say("a");
  branch("side");
  say("pay", {.branch = "side", .request_id = "P"});
  EXPECT_FAILS(say("pay", {.request_id = "P"}), kInvalid, "already used");
  delete_branch("side");
  branch("side");
  EXPECT_FALSE(say("pay", {.branch = "side", .request_id = "P"}).replayed);
  committed(try_merge("side"));
  delete_branch("side");
  EXPECT_TRUE(say("pay", {.request_id = "P"}).replayed);
  EXPECT_EQ(contents(), (Strings{"a", "pay"}));
}

TEST_F(Corner, AnExportOfCommittedMessagesIsNeverImportedOnTopOfThem) {
  const Committed first = say("call 555-0132");
  say("b");
  const Snapshot exported = read();
  const ImportRequest again{
      kContext, 0, {exported.messages[0].value->bytes, exported.messages[1].value->bytes}};
  write({.remove_messages = first.message_ids});
  EXPECT_FAILS(database().import_messages(again), kInvalid, "another conversation");

  committed(database().rollback({kContext, "main~1"}));
  database().forget({.context = kContext, .text = "555-0132", .grace = {}});
  EXPECT_EQ(database().import_messages(again).present, 2);
  EXPECT_EQ(contents(), (Strings{"call [forgotten]", "b"}));
}

TEST_F(Corner, WatchRefusesToStartFromAnotherBranch) {
  say("a");
  branch("side");
  say("b", {.branch = "side"});
  EXPECT_FAILS(database().events_since({.context = kContext, .since = "side"}), kInvalid,
               "never at");
}

TEST_F(Corner, GcTakesABorrowedValueOnceItsLastUserGoes) {
  say("start");
  branch("a");
  branch("b");
  set({"k", R"("unwanted")"}, {.branch = "a"});
  committed(database().rollback({kContext, "a", {.branch = "b"}}));
  for (const char* name : {"a", "b"}) {
    delete_branch(name);
    database().collect_garbage();
  }
  EXPECT_FALSE(any_row_holds("unwanted"));
}

TEST_F(Corner, TimeFindsACommitAfterTheClockSteppedBack) {
  for (int i = 0; i < 40; ++i) say("before");
  clock_.advance(-1h);
  const CommitId early = say("stepped back").commit;
  const Time then = clock_.now();
  clock_.advance(2h);
  for (int i = 0; i < 40; ++i) say("after");
  EXPECT_EQ(read("time:" + format_time(then)).commit, early);
}

TEST_F(Corner, VerifyFindsATamperedNote) {
  say("a");
  database().notes({kContext, "", "1"});
  auto [key, row] = *rows(keys::of(read().incarnation, keys::Row::kValue)).rbegin();
  put_row(key, row + "0");
  EXPECT_NE(damage(), Strings());
}

TEST_F(Corner, RevertConflictsIfTheMessageWasChangedSince) {
  const Committed added = say("a");
  write({.replace = {{added.message_ids.at(0), user_message("edited")}}});
  EXPECT_TRUE(std::holds_alternative<Conflict>(database().revert({kContext, added.commit.hex()})));
}

}  // namespace
}  // namespace ctxvc::testing
