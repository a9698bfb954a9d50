// States with many facts or messages. The work is counted in values loaded, not timed.

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "base/json_view.h"
#include "engine/database/database.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/history/page.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

class WideState : public RulesTest {
 protected:
  static std::string key_of(size_t i) { return fmt::format("k{:05}", i); }

  // `edit` may give each fact more attributes.
  void set_many(size_t first, size_t end, std::string_view context = kContext,
                const std::function<void(size_t, FactInput&)>& edit = {}) {
    std::deque<std::string> texts;
    CommitRequest request{.context = context};
    for (size_t i = first; i < end; ++i) {
      request.set.push_back({.key = texts.emplace_back(key_of(i)),
                             .value = texts.emplace_back(fmt::format(R"("crate {:05}")", i))});
      if (edit) edit(i, request.set.back());
    }
    write(request);
  }
  std::vector<MessageId> say_many(size_t count) {
    Strings messages;
    for (size_t i = 0; i < count; ++i) messages.push_back(user_message(std::to_string(i)));
    return write({.append = {messages.begin(), messages.end()}}).message_ids;
  }
  render::Prompt prompt(size_t budget) {
    return std::get<render::Prompt>(database().render(kContext, "", {budget}));
  }
  size_t loaded_bytes(std::string_view context = kContext) {
    return repository().open(context)->values().memory_bytes();
  }
};

TEST_F(WideState, ShowReadsOnlyThePartThatIsAskedFor) {
  set_many(0, 2000);
  const std::vector<MessageId> ids = say_many(2000);
  restart();
  const Snapshot end = database().show({.context = kContext, .without_facts = true, .last = 2});
  ASSERT_EQ(end.messages.size(), 2);
  EXPECT_EQ(end.messages[0].id, ids[1998]);
  EXPECT_EQ(end.messages[1].id, ids[1999]);
  EXPECT_EQ(end.earlier_messages, 1998);
  EXPECT_THAT(end.facts, IsEmpty());
  EXPECT_LT(loaded_bytes(), 2000);

  const Snapshot facts = database().show({.context = kContext, .without_messages = true});
  EXPECT_EQ(facts.facts.size(), 2000);
  EXPECT_THAT(facts.messages, IsEmpty());
  const Snapshot all = database().show({.context = kContext, .last = 5000});
  EXPECT_EQ(all.messages.size(), 2000);
  EXPECT_EQ(all.earlier_messages, 0);
}

TEST_F(WideState, ASinceReadTakesAPartButNoLast) {
  const std::string held = say("a").commit.hex();
  write({.append = {user_message("b")}, .set = {{"k", "1"}}});
  const auto counts = [&](bool without_facts) {
    const Snapshot delta = database().show({.context = kContext,
                                            .since = held,
                                            .without_facts = without_facts,
                                            .without_messages = !without_facts});
    return fmt::format("{} facts, {} messages", delta.facts.size(), delta.messages.size());
  };
  EXPECT_EQ(counts(true), "0 facts, 1 messages");
  EXPECT_EQ(counts(false), "1 facts, 0 messages");
  EXPECT_FAILS(database().show({.context = kContext, .since = held, .last = 1}), kInvalid,
               "`last`");
}

TEST_F(WideState, PagesHaveEachFactOnceAndThenTheLastMessages) {
  constexpr size_t kFacts = 40'000;
  Strings wanted;
  for (size_t i = 0; i < kFacts; ++i) wanted.push_back(key_of(i));
  const std::vector<MessageId> ids = say_many(10);
  set_many(0, kFacts);
  for (const bool inherits : {false, true}) {
    if (inherits) {
      set_many(kFacts - 100, kFacts + 100, "parent");
      committed(database().inherit({kContext, "parent"}));
      for (size_t i = kFacts; i < kFacts + 100; ++i) wanted.push_back(key_of(i));
    }
    Strings keys;
    std::vector<MessageId> messages;
    size_t pages = 0;
    for (std::string page; pages == 0 || !page.empty(); ++pages) {
      const Snapshot part = database().show({.context = kContext, .page = page, .last = 3});
      for (const FactView& fact : part.facts) keys.push_back(fact.key);
      for (const MessageView& message : part.messages) messages.push_back(message.id);
      page = part.next;
    }
    EXPECT_GT(pages, 1);
    EXPECT_TRUE(keys == wanted);
    EXPECT_THAT(messages, ElementsAre(ids[7], ids[8], ids[9]));

    keys.clear();
    for (std::string page; keys.empty() || !page.empty();) {
      const Blame part = database().blame({.context = kContext, .page = page});
      for (const Blame::Entry& entry : part.facts) keys.push_back(entry.fact.key);
      page = part.next;
    }
    EXPECT_TRUE(keys == wanted);
  }
}

TEST_F(WideState, PagesOfDifferencesAgreeWhateverComesBetweenThem) {
  constexpr size_t kEach = 70'000;
  const std::vector<MessageId> early = say_many(2);
  const std::string start = head();
  write({.remove_messages = {early[0]}});
  Strings keys;
  std::vector<MessageId> ids;
  for (size_t first = 0; first < kEach; first += kEach / 10) {
    set_many(first, first + kEach / 10);
    std::ranges::copy(say_many(kEach / 10), std::back_inserter(ids));
  }
  for (size_t i = 0; i < kEach; ++i) keys.push_back(key_of(i));
  const std::string end = head();

  struct Reader {
    std::string page;
    bool is_done = false;
    Strings keys;
    std::vector<MessageId> added;
    std::vector<MessageId> removed;

    void take(const std::vector<FactView>& facts, const std::vector<MessageView>& messages,
              std::string next) {
      for (const FactView& fact : facts) keys.push_back(fact.key);
      for (const MessageView& message : messages) added.push_back(message.id);
      is_done = (page = std::move(next)).empty();
    }
  };
  Reader all;
  Reader messages;
  Reader changes;
  for (size_t round = 0; !all.is_done || !changes.is_done; ++round) {
    for (Reader* reader : {&all, &messages}) {
      if (reader->is_done) continue;
      const Snapshot part = database().show({.context = kContext,
                                             .rev = end,
                                             .since = start,
                                             .page = reader->page,
                                             .without_facts = reader == &messages});
      ASSERT_TRUE(part.since);
      std::ranges::copy(part.removed_messages, std::back_inserter(reader->removed));
      reader->take(part.facts, part.messages, part.next);
    }
    if (!changes.is_done) {
      const Diff part = database().diff({kContext, start, "", changes.page});
      for (const MessageView& gone : part.removed_messages) changes.removed.push_back(gone.id);
      changes.take(part.added, part.added_messages, part.next);
    }
    say("Meanwhile");
    if (round == 2) restart();
  }
  for (const Reader* reader : {&all, &messages, &changes}) {
    EXPECT_TRUE(reader->keys == (reader == &messages ? Strings() : keys));
    EXPECT_TRUE(reader->added == ids);
    EXPECT_THAT(reader->removed, ElementsAre(early[0]));
  }
}

TEST_F(WideState, LaterPagesShareTheirSourceUntilTheLastOrAnErasure) {
  struct Source {
    static size_t memory_bytes() { return 1'000'000; }
  };
  set_many(0, 2);
  size_t made = 0;
  const auto read_page = [&](const std::vector<uint64_t>& identity, bool is_last = false) {
    const Transaction transaction = repository().open(kContext);
    const PageSource source(*transaction, "test", identity);
    source.get<Source>([&] { return ++made, Source(); });
    if (is_last) source.release();
    return made;
  };
  EXPECT_EQ(read_page({}), 1);
  EXPECT_LT(loaded_bytes(), Source::memory_bytes());
  EXPECT_EQ(read_page({7}), 2);
  EXPECT_EQ(read_page({7}), 2);
  EXPECT_GT(loaded_bytes(), Source::memory_bytes());
  EXPECT_EQ(read_page({8}), 3);
  database().forget({.context = kContext, .key = key_of(0)});
  EXPECT_EQ(read_page({7}, true), 4);
  EXPECT_LT(loaded_bytes(), Source::memory_bytes());
}

TEST_F(WideState, TheSizeOfAReadCountsInheritedFacts) {
  EXPECT_EQ(database().size_if_free(kContext, "").value().facts, 0);
  set_many(0, 3);
  say_many(2);
  set_many(10, 50, "parent");
  committed(database().inherit({kContext, "parent"}));
  const StateSize size = database().size_if_free(kContext, "").value();
  EXPECT_EQ(size.facts, 43);
  EXPECT_EQ(size.messages, 2);
}

TEST_F(WideState, APromptTakesTheStrongestOfManyFacts) {
  constexpr size_t kFacts = 6000;
  constexpr size_t kStride = 7;  // Shares no factor with `kFacts`.
  // Priorities are scattered over the keys, and each is shared by two facts.
  const auto priority_of = [](size_t i) { return static_cast<int32_t>(i * kStride % kFacts / 2); };
  set_many(0, kFacts, kContext, [&](size_t i, FactInput& fact) { fact.priority = priority_of(i); });
  Strings ranked(kFacts);
  std::vector<size_t> order(kFacts);
  for (size_t i = 0; i < kFacts; ++i) order[i] = i;
  std::ranges::stable_sort(order, std::greater(), priority_of);
  std::ranges::transform(order, ranked.begin(), key_of);

  for (const size_t budget : {500, 20'000, 80'000}) {
    const render::Prompt made = prompt(budget);
    const json::View receipt(made.receipt);
    Strings named;
    for (const json::View fact : receipt["facts"].elements()) named.push_back(fact["key"].text());
    EXPECT_GT(named.size(), budget / 40);
    EXPECT_EQ(made.omitted.facts, kFacts - named.size());
    for (const json::View fact : receipt["left_out"]["facts"].elements()) {
      named.push_back(fact["key"].text());
    }
    EXPECT_EQ(receipt["left_out"]["more_facts"].raw(), std::to_string(kFacts - named.size()));
    EXPECT_TRUE(std::equal(named.begin(), named.end(), ranked.begin())) << budget;
  }
}

TEST_F(WideState, AfterAnErasureAPromptStillLoadsOnlyWhatItShows) {
  constexpr size_t kEach = 3000;
  set_many(0, kEach);
  set_many(kEach - 10, 2 * kEach, "parent");
  committed(database().inherit({kContext, "parent"}));
  database().forget({.context = kContext, .key = key_of(0)});
  database().forget({.context = kContext, .key = key_of(2000), .grace = {}});
  database().forget({.context = "parent", .key = key_of(4000)});
  database().forget({.context = "parent", .key = key_of(5000), .grace = {}});
  restart();

  const render::Prompt made = prompt(500);
  EXPECT_THAT(made.text, HasSubstr(key_of(1)));
  EXPECT_THAT(made.text + made.receipt, Not(HasSubstr(key_of(0))));
  const size_t shown = json::View(made.receipt)["facts"].elements().size();
  EXPECT_EQ(shown + made.omitted.facts, 2 * kEach - 4);
  const size_t for_prompt = loaded_bytes() + loaded_bytes("parent");
  EXPECT_EQ(read().facts.size(), 2 * kEach - 4);
  EXPECT_LT(10 * for_prompt, loaded_bytes() + loaded_bytes("parent"));
}

TEST_F(WideState, AfterARestartTheHeadAndItsParentShareTheirFacts) {
  for (size_t first = 0; first < 5000; first += 100) set_many(first, first + 100);
  restart();
  const Transaction transaction = repository().open(kContext);
  const VersionPtr head =
      transaction->version(transaction->branch(kMainBranch, transaction.now()).head);
  const VersionPtr parent = transaction->version(head->commit->first_parent());
  EXPECT_EQ(head->state.fact(key_of(0)), parent->state.fact(key_of(0)));
  EXPECT_EQ(parent->state.facts().size(), 4900);
}

TEST_F(WideState, MessagesAreFoundAtAnyDepth) {
  const std::vector<MessageId> ids = say_many(200);
  const std::string before = head();
  std::vector<MessageId> removed;
  for (const size_t i : {0, 87, 88, 151, 152, 183, 184, 199}) removed.push_back(ids[i]);
  write({.remove_messages = removed});
  std::vector<MessageId> gone;
  for (const auto& message : database().diff({kContext, before}).removed_messages) {
    gone.push_back(message.id);
  }
  EXPECT_EQ(gone, removed);
}

TEST_F(WideState, ASearchFollowsAFactThroughItsLife) {
  const auto hits = [&] { return database().search({"zeppelin"}).total; };
  set({.key = "ship", .value = R"("zeppelin")", .ttl = 1h});
  const std::string first = head();
  EXPECT_EQ(hits(), 1);
  committed(database().deprecate({kContext, "ship"}));
  EXPECT_EQ(hits(), 0);
  bring_back("ship");
  EXPECT_EQ(hits(), 1);
  set({.key = "ship", .value = R"("barge")"});
  EXPECT_EQ(hits(), 0);
  committed(database().rollback({.context = kContext, .rev = first}));
  EXPECT_EQ(hits(), 1);
  clock_.advance(2h);
  EXPECT_EQ(hits(), 0);
}

TEST_F(WideState, ALongMessageHasAShortSummaryWhereverItsEscapesFall) {
  for (size_t shift = 0; shift < 6; ++shift) {
    std::string text(shift, 'x');
    for (int i = 0; i < 400; ++i) text += "\\u0061";
    write({.append = {R"({"role":"user","content":")" + text + "\"}"}});
    EXPECT_EQ(history().front().summary,
              "user: " + std::string(shift, 'x') + std::string(60 - shift, 'a') + "...");
  }
}

}  // namespace
}  // namespace ctxvc::testing
