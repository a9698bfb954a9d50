#include <algorithm>

#include "engine/database/database.h"
#include "engine/repository/listing/contexts.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Revisions = EngineTest;

TEST_F(Revisions, ReachAcrossEveryShortcutAndPage) {
  constexpr size_t kCommits = 4200;
  const Time start = clock_.now();
  std::vector<CommitId> ids;
  for (size_t i = 0; i < kCommits; ++i) {
    ids.push_back(write({.set = {{"i", std::to_string(i)}}, .next_turn = true}).commit);
    clock_.advance(1s);
  }
  restart();
  for (const size_t i : {0, 1, 31, 32, 33, 2047, 2048, 2049, 4095, 4096, 4097, 4199}) {
    for (const std::string& rev :
         {fmt::format("main~{}", kCommits - 1 - i), fmt::format("turn:{}", i + 1),
          "main@time:" + format_time(start + i * 1s + 500ms), ids[i].hex().substr(0, 13)}) {
      EXPECT_EQ(read(rev).commit, ids[i]) << rev;
      EXPECT_EQ(facts(rev)["i"], std::to_string(i)) << rev;
    }
  }
  EXPECT_FAILS(read("main~4200"), kNotFound, "only 4199 commits");
  EXPECT_FAILS(read("turn:0"), kNotFound, "later turn");
  EXPECT_FAILS(read("turn:x"), kInvalid, "turn:3");

  ASSERT_NE(database().log({kContext}).next, "");
  std::vector<CommitId> logged;
  for (const CommitInfo& info : history()) logged.insert(logged.begin(), info.id);
  EXPECT_TRUE(logged == ids);
  const Log first = database().log({.context = kContext, .limit = 1200});
  const Log rest = database().log({.context = kContext, .limit = 1200, .page = first.next});
  EXPECT_EQ(first.commits.size() + rest.commits.size(), 1200);
  EXPECT_EQ(rest.next, "");
  EXPECT_EQ(damage(), Strings());
}

class Paging : public EngineTest {
 protected:
  // 6 MB of facts that expire in a second, and 6 MB of messages, after an empty commit.
  Paging() : start_(write({}).commit.hex()) {
    const std::string value = R"({"content":")" + std::string(200'000, 'x') + "\"}";
    Strings ids;
    for (int i = 10; i < 40; ++i) {
      const std::string& key = entries_.emplace_back(std::to_string(i));
      const Committed result =
          write({.append = {value}, .set = {{.key = key, .value = value, .ttl = 1s}}});
      ids.push_back(hex(result.message_ids.at(0)));
    }
    entries_.insert(entries_.end(), ids.begin(), ids.end());
  }

  // Joins the pages while the branch and the clock move on.
  template <typename Fetch>
  Strings all_entries(Fetch fetch) {
    Strings entries;
    std::string page;
    int pages = 0;
    do {
      const auto [facts, messages, next] = fetch(page);
      for (const FactView& fact : facts) entries.push_back(fact.key);
      for (const MessageView& message : messages) entries.push_back(hex(message.id));
      page = next;
      ++pages;
      write({.append = {"{}"}, .remove = {"39"}});
      clock_.advance(1s);
    } while (!page.empty());
    EXPECT_GT(pages, 2);
    return entries;
  }

  Strings shown(std::string_view since) {
    return all_entries([&](const std::string& page) {
      const Snapshot some = database().show({.context = kContext, .since = since, .page = page});
      return std::tuple(some.facts, some.messages, some.next);
    });
  }

  std::string start_;
  Strings entries_;
};

TEST_F(Paging, ShowGivesEachEntryOfOneMomentOnce) { EXPECT_EQ(shown(""), entries_); }

TEST_F(Paging, SoDoesADelta) { EXPECT_EQ(shown(start_), entries_); }

TEST_F(Paging, SoDoesADiff) {
  const Strings entries = all_entries([&](const std::string& page) {
    const Diff some = database().diff({kContext, start_, "main", page});
    return std::tuple(some.added, some.added_messages, some.next);
  });
  EXPECT_EQ(entries, entries_);
}

TEST_F(Paging, ACursorIsRefusedIfMangledOrFromADroppedNamesake) {
  const std::string page = read().next;
  EXPECT_FAILS(database().show({.context = kContext, .page = "oops"}), kInvalid, "not a cursor");
  database().drop(kContext);
  say("again");
  EXPECT_FAILS(database().show({.context = kContext, .page = page}), kUnavailable, "read it again");
}

using Listing = EngineTest;

TEST_F(Listing, PagesGiveEachNameOnce) {
  Strings names = {"t"};
  for (int i = 1000; i < 3000; ++i) names.push_back(fmt::format("t/{}", i));
  for (const std::string& name : names) write({.context = name});
  write({.context = "t-other"});
  ASSERT_NE(database().list_contexts("t", "").next, "");
  EXPECT_EQ(context_names("t"), names);
}

class Watch : public EngineTest {
 protected:
  // Each event's summary, up to the present.
  Strings news(std::string_view branch = "", std::string_view since = "") {
    Strings all;
    for (;;) {
      const Events some = database().events_since({kContext, branch, since, cursor_});
      cursor_ = some.cursor;
      if (some.events.empty()) return all;
      for (const Event& event : some.events) {
        all.push_back(event.commit ? event.commit->summary : "dropped");
      }
    }
  }

  std::string cursor_;
};

TEST_F(Watch, ACursorMissesNothingFromBeforeTheContextExists) {
  EXPECT_EQ(news(), Strings());
  Strings expected;
  for (int i = 0; i < 600; ++i) {
    say(std::to_string(i));
    expected.push_back(fmt::format("user: {}", i));
  }
  restart();
  EXPECT_EQ(news(), expected);
  database().drop(kContext);
  say("again");
  EXPECT_EQ(news(), (Strings{"dropped", "user: again"}));
}

TEST_F(Watch, ResumesFromACommitAndKeepsToItsBranch) {
  const std::string first = say("a").commit.hex();
  branch("side");
  say("aside", {.branch = "side"});
  say("b");
  EXPECT_EQ(news("", first), Strings{"user: b"});

  cursor_.clear();
  EXPECT_EQ(news("side"), Strings());
  committed(try_merge("main", "side"));
  EXPECT_EQ(news("side"), Strings{"user: b"});
  delete_branch("side");
  EXPECT_EQ(news("side"), Strings{"dropped"});
}

class Import : public EngineTest {
 protected:
  using Counts = std::array<uint64_t, 3>;  // Added, replaced, present.

  Counts take(std::vector<std::string_view> messages, uint64_t position = 0) {
    const Imported result = database().import_messages({kContext, position, std::move(messages)});
    return {result.added, result.replaced, result.present};
  }

  const std::string a_ = user_message("a");
  const std::string b_ = user_message("b");
};

TEST_F(Import, AddsOnlyWhatIsNewByPosition) {
  EXPECT_EQ(take({a_, a_}), (Counts{2, 0, 0}));
  restart();
  EXPECT_EQ(take({R"({"content": "a", "role": "user"})", a_}), (Counts{0, 0, 2}));
  EXPECT_EQ(take({a_, b_}, 1), (Counts{1, 0, 1}));
  EXPECT_EQ(contents(), (Strings{"a", "a", "b"}));
  EXPECT_EQ(history().size(), 3);
}

TEST_F(Import, ARemovedMessageStillCountsAsPresent) {
  take({a_, b_});
  write({.remove_messages = {read().messages.at(0).id}});
  EXPECT_EQ(take({a_, b_}), (Counts{0, 0, 2}));
  EXPECT_EQ(contents(), Strings{"b"});
}

TEST_F(Import, ALongerFormReplacesAndAShorterDoesNot) {
  const std::string_view begun = R"({"id":"m1","content":"So"})";
  take({begun, b_});
  const MessageId id = read().messages.at(0).id;
  EXPECT_EQ(take({R"({"id":"m1","content":"So long"})", b_}), (Counts{0, 1, 1}));
  EXPECT_EQ(take({begun}), (Counts{0, 0, 1}));
  EXPECT_EQ(contents(), (Strings{"So long", "b"}));
  EXPECT_EQ(read().messages.at(0).id, id);
}

TEST_F(Import, ABadRunIsRefusedWhole) {
  take({R"({"id":"m1","content":"So"})", a_});
  const Rows before = rows();
  EXPECT_FAILS(take({R"({"id":"m1","content":"So long"})", b_}), kInvalid, "message 2 differs");
  EXPECT_FAILS(take({b_}, 3), kInvalid, "has imported 2 messages");
  EXPECT_FAILS(take({b_, "[]"}, 2), kInvalid, "message 4");
  EXPECT_EQ(rows(), before);
  EXPECT_EQ(contents(), (Strings{"So", "a"}));
}

}  // namespace
}  // namespace ctxvc::testing
