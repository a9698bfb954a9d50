#include <thread>

#include "base/limits.h"
#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/listing/contexts.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Storing = EngineTest;

TEST_F(Storing, ValuesComeBackAsGiven) {
  for (const std::string value : {R"("a\u0000b")", R"("x\ud83d")", R"({"z":1,"a":2})",
                                  "[18446744073709551616,9007199254740993,1.10]"}) {
    const std::string message = R"({"content":)" + value + "}";
    write({.append = {message}, .set = {{"k", value}}});
    restart();
    EXPECT_EQ(facts()["k"], value);
    EXPECT_EQ(read().messages.back().value->bytes, message);
  }
  set({"k", "[18446744073709551616,9007199254740992,1.10]"});
  EXPECT_EQ(database().diff({kContext, "main~1", "main"}).changed.size(), 1);
}

TEST_F(Storing, BadInputChangesNothing) {
  const MessageId id = say("first").message_ids.at(0);
  const Rows before = rows();
  const std::string huge = '"' + std::string(limits::kValueBytesMax, 'x') + '"';
  const std::string deep(limits::kJsonDepthMax + 1, '[');
  const std::string long_name(limits::kNameBytesMax + 1, 'n');
  const std::vector<std::pair<CommitRequest, std::string>> cases = {
      {{.set = {{"k", "NaN"}}}, "line 1, column 1"},
      {{.set = {{"ok", "1"}, {"k", "[tru,1 2]"}}}, "line 1, column 2"},
      {{.set = {{"k", huge}}}, "16 MiB"},
      {{.set = {{"k", deep}}}, "512 levels"},
      {{.set = {{"", "1"}}}, "empty"},
      {{.set = {{long_name, "1"}}}, "4096"},
      {{.set = {{"\xFF", "1"}}}, "UTF-8"},
      {{.set = {{"k", "1"}, {"k", "2"}}}, "twice"},
      {{.set = {{"k", "1"}}, .remove = {"k"}}, "both sets and removes"},
      {{.set = {{.key = "k", .value = "1", .kind = "sumary"}}}, "did you mean 'summary'"},
      {{.set = {{.key = "k", .value = "1", .source = "rumour:1"}}}, "authority"},
      {{.set = {{.key = "k", .value = "1", .confidence = 1.5}}}, "from 0 to 1"},
      {{.set = {{.key = "k", .value = "1", .ttl = -1s}}}, "ttl"},
      {{.set = {{.key = "k", .value = "1", .derived_from = {"nothing"}}}}, "derived from"},
      {{.append = {"[]"}}, "a message is an object"},
      {{.options = {.metadata = "{"}}, "the metadata"}};
  for (auto each : cases) {
    each.first.append.insert(each.first.append.begin(), R"({"role":"user"})");
    for (const std::string_view context : {"chat", "new"}) {
      each.first.context = context;
      EXPECT_FAILS(write(each.first), kInvalid, each.second);
    }
  }
  EXPECT_FAILS(write({.replace = {{id, "{}"}}, .remove_messages = {id}}), kInvalid, "twice");
  EXPECT_FAILS(write({.remove_messages = {id, MessageId{7}}}), kNotFound, "0000000000000007");
  EXPECT_FAILS(write({.remove = {"k"}, .strict = true}), kNotFound, "no fact 'k'");
  EXPECT_FAILS(say("x", {.branch = "side"}), kNotFound, "no branch 'side'");
  EXPECT_FAILS(try_merge("mian"), kNotFound, "did you mean 'main'");
  EXPECT_FAILS(delete_branch("main"), kInvalid, "can't be deleted");
  EXPECT_EQ(rows(), before);

  EXPECT_EQ(say("second").turn, 2);
  EXPECT_EQ(contents(), (Strings{"first", "second"}));
  EXPECT_EQ(damage(), Strings());
}

TEST_F(Storing, OfTwoWritersThatExpectOneHeadOneWins) {
  const std::string head = say("a", {.expect = "none"}).commit.hex();
  const auto attempt = [&] { return try_commit({.options = {.expect = head}, .append = {"{}"}}); };
  Outcome<Committed> winner;
  std::thread other([&] { winner = attempt(); });
  Outcome<Committed> loser = attempt();
  other.join();
  if (std::holds_alternative<Conflict>(winner)) std::swap(winner, loser);
  EXPECT_EQ(std::get<Conflict>(loser).head, committed(winner).commit);
  EXPECT_EQ(read().messages.size(), 2);
  EXPECT_TRUE(std::holds_alternative<Conflict>(try_commit({.options = {.expect = "none"}})));
}

TEST_F(Storing, TwoWritersLoseNoFact) {
  const auto writer = [&](char name) {
    for (int i = 0; i < 50; ++i) set({name + std::to_string(i), "1"});
  };
  std::thread other(writer, 'a');
  writer('b');
  other.join();
  EXPECT_EQ(facts().size(), 100);
}

TEST_F(Storing, ARequestIdHoldsForADayAcrossRestartAndDrop) {
  const Committed first = say("ok", {.request_id = "A"});
  clock_.advance(24h);
  database().collect_garbage();
  restart();
  const Committed again = say("ok", {.request_id = "A"});
  EXPECT_TRUE(again.replayed);
  EXPECT_EQ(again.commit, first.commit);
  EXPECT_EQ(again.message_ids, first.message_ids);
  EXPECT_FALSE(say("ok", {.request_id = "B"}).replayed);
  EXPECT_FAILS(say("other", {.request_id = "A"}), kInvalid, "already used");
  EXPECT_EQ(contents(), (Strings{"ok", "ok"}));
  EXPECT_FALSE(write({.context = "other", .options = {.request_id = "A"}}).replayed);

  database().drop(kContext);
  restart();
  EXPECT_FAILS(say("ok", {.request_id = "A"}), kInvalid, "already used");
  EXPECT_EQ(context_names(), Strings{"other"});
}

TEST_F(Storing, ADroppedContextsHeadCannotBringItBack) {
  const std::string head = say("private words").commit.hex();
  const ContextId incarnation = read().incarnation;
  database().drop(kContext);
  EXPECT_FALSE(any_row_holds("private words"));
  EXPECT_FALSE(any_row_holds(kContext));
  EXPECT_FAILS(say("late", {.expect = head}), kNotFound, "no context");
  EXPECT_EQ(context_names(), Strings());

  say("fresh");
  EXPECT_TRUE(std::holds_alternative<Conflict>(try_commit({.options = {.expect = head}})));
  const Snapshot answer = database().show({.context = kContext, .since = head});
  EXPECT_TRUE(answer.reset);
  EXPECT_NE(answer.incarnation, incarnation);
  EXPECT_EQ(contents(), Strings{"fresh"});
}

TEST_F(Storing, OrderComesFromHistoryNotTheClock) {
  Strings texts;
  Strings messages;
  for (int i = 1; i <= 12; ++i) {
    messages.push_back(user_message(texts.emplace_back(std::to_string(i))));
  }
  write({.append = {messages.begin(), messages.end()}});
  clock_.advance(-1h);
  const Committed last = say(texts.emplace_back("13"));
  restart();
  EXPECT_EQ(contents(), texts);
  EXPECT_EQ(history().at(0).id, last.commit);
}

TEST_F(Storing, BranchesGoTheirOwnWays) {
  say("a");
  say("b");
  branch("side", "main~1");
  say("c", {.branch = "side"});
  restart();
  EXPECT_EQ(contents(), (Strings{"a", "b"}));
  EXPECT_EQ(contents("side"), (Strings{"a", "c"}));
}

TEST_F(Storing, ARemovalAgainstAnEditConflictsBothWays) {
  set({"k", "1"});
  branch("side");
  write({.remove = {"k"}});
  set({"k", "2"}, {.branch = "side"});
  const Rows before = rows();
  const auto into_main = std::get<Conflict>(try_merge("side")).entries.at(0);
  const auto into_side = std::get<Conflict>(try_merge("main", "side")).entries.at(0);
  EXPECT_EQ(into_main.base->bytes, "1");
  EXPECT_EQ(into_main.ours, nullptr);
  EXPECT_EQ(into_main.theirs->bytes, "2");
  EXPECT_EQ(into_side.ours->bytes, "2");
  EXPECT_EQ(into_side.theirs, nullptr);
  EXPECT_EQ(rows(), before);
}

TEST_F(Storing, RevertPutsMessagesBackInTheirPlaceAcrossACheckpoint) {
  say("a");
  const Committed added = write({.append = {user_message("b"), user_message("c")}});
  const Committed removal = write({.remove_messages = added.message_ids});
  for (int i = 0; i < 200; ++i) set({"k", std::to_string(i)});
  restart();
  say("d");
  committed(database().revert({kContext, removal.commit.hex()}));
  EXPECT_EQ(contents(), (Strings{"a", "b", "c", "d"}));
}

TEST_F(Storing, OddNamesAreDistinctAndOrdinary) {
  Strings names = {"%", "a/../b", "me@example.com", "t1", "t1/x", "t10", "t_"};
  for (const std::string& name : names) {
    write({.context = name, .set = {{"n-1.md#2", '"' + name + '"'}}});
  }
  EXPECT_EQ(context_names(), names);
  EXPECT_EQ(context_names("t1"), (Strings{"t1", "t1/x"}));
  EXPECT_EQ(context_names("%"), Strings{"%"});
  for (const std::string name : {"t1", "%"}) {
    database().drop(name);
    std::erase(names, name);
  }
  restart();
  EXPECT_EQ(context_names(), names);
  for (const std::string& name : names) {
    EXPECT_EQ(database().get(name, "n-1.md#2", "").value->bytes, '"' + name + '"');
  }
}

TEST_F(Storing, DiskGrowsWithTheChangesAndBranchesAreNearlyFree) {
  SeededRandom random(2);
  const auto disk_after_steps = [&](int steps) {
    for (int i = 0; i < steps; ++i) {
      const std::string text = random.draw<FixedBytes<512, void>>().hex();
      write({.append = {user_message(text)}, .set = {{"step", std::to_string(i)}}});
    }
    return static_cast<double>(database().collect_garbage().bytes_after);
  };
  const double empty = disk_after_steps(0);
  const double once = disk_after_steps(1000) - empty;
  const double twice = disk_after_steps(1000) - empty;
  EXPECT_NEAR(twice / once, 2, 0.2);
  for (int i = 0; i < 100; ++i) branch(fmt::format("b{}", i), fmt::format("main~{}", i));
  EXPECT_LT(disk_after_steps(0) - empty, 1.02 * twice);
}

TEST_F(Storing, GcBesideAWriterLosesNothing) {
  Strings acknowledged = {"start"};
  say("start");
  std::atomic<int> passes = 0;
  std::atomic<uint64_t> removed = 0;
  std::jthread collector([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++passes)
      removed += database().collect_garbage().commits_removed;
  });
  for (int i = 0; i < 100 || passes < 5; ++i) {
    branch("side");
    const std::string text = std::to_string(i);
    const std::string head = say(text, {.branch = "side"}).commit.hex();
    delete_branch("side");
    // Reaching for a commit that is garbage races with gc, and either may win.
    try {
      if (i % 2 == 0 && !committed(try_merge(head)).unchanged) acknowledged.push_back(text);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kNotFound) << error.what();
    }
    say(acknowledged.emplace_back("after " + text));
    store().sync();
  }
  collector = {};
  restart();
  EXPECT_GT(removed + database().collect_garbage().commits_removed, 0);
  EXPECT_EQ(contents(), acknowledged);
  EXPECT_EQ(damage(), Strings());
}

TEST_F(Storing, GcTakesGarbageWithItsNotesAndSparesBorrowedValues) {
  say("start");
  branch("side");
  set({"k", R"("borrowed")"}, {.branch = "side", .message = "unwanted message"});
  database().notes({kContext, "side", R"("unwanted note")"});
  committed(database().rollback({kContext, "side"}));
  delete_branch("side");
  EXPECT_EQ(database().collect_garbage().commits_removed, 1);
  restart();
  EXPECT_FALSE(any_row_holds("unwanted"));
  EXPECT_EQ(facts()["k"], R"("borrowed")");
  EXPECT_EQ(damage(), Strings());
}

TEST_F(Storing, NotesLeaveTheIdAloneAndAreWrittenOnce) {
  const CommitId id = say("a").commit;
  for (const char* note : {"1", "2", "1"}) {
    database().notes({.context = kContext, .note = note, .author = "me", .request_id = note});
    restart();
  }
  const NoteList list = database().notes({kContext});
  EXPECT_EQ(list.commit, id);
  ASSERT_EQ(list.notes.size(), 2);
  EXPECT_EQ(list.notes[1].content->bytes, "2");
  EXPECT_EQ(list.notes[1].author, "me");
}

TEST_F(Storing, CollectionsThatStartTogetherRemoveEachCommitOnce) {
  constexpr uint64_t kGarbage = 2000;
  say("kept");
  branch("side");
  for (uint64_t i = 0; i < kGarbage; ++i) say("lost", {.branch = "side"});
  delete_branch("side");
  std::atomic<uint64_t> removed = 0;
  {
    std::vector<std::jthread> collectors(4);
    for (std::jthread& each : collectors)
      each = std::jthread([&] { removed += database().collect_garbage().commits_removed; });
  }
  EXPECT_EQ(removed, kGarbage);
  EXPECT_EQ(contents(), Strings{"kept"});
  EXPECT_EQ(damage(), Strings{});
}

}  // namespace
}  // namespace ctxvc::testing
