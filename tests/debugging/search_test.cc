#include <gmock/gmock.h>

#include <thread>

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/listing/contexts.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class SearchTest : public EngineTest {
 protected:
  Strings each_hit(const SearchRequest& request, std::string Hit::*member) {
    Strings found;
    for (const Hit& hit : database().search(request).hits) found.push_back(hit.*member);
    return found;
  }
  Strings live(std::string_view text) { return each_hit({text}, &Hit::snippet); }
  Strings ever(std::string_view text) {
    return each_hit({.text = text, .history = true}, &Hit::snippet);
  }
  Strings places(const SearchRequest& request) { return each_hit(request, &Hit::context); }
  void say_in(std::string_view context, std::string_view text) {
    write({.context = context, .append = {user_message(text)}});
  }
  size_t alerts() { return database().audit(kContext, "", "").alerts.size(); }
};

TEST_F(SearchTest, FindsTextAsPeopleTypeIt) {
  struct Case {
    std::string text, query, near_miss;
  };
  const std::vector<Case> cases = {
      {"我住在东京附近", "东京", "京东"},
      {"我住在东京附近", "京", "西"},
      {"去山东，京剧很好", "京剧", "东京"},
      {"東京タワーへ行きます", "タワー", "タワーズ"},
      {"ｶﾞｲﾄﾞを見る", "ガイド", "カイト"},
      {"订单ORD-123已发货", "ord-123", "ORD-12"},
      {"Order ＯＲＤ－７７", "ORD-77", "77-ORD"},
      {"서울에서 만나요", "서울", "부산"},
      {"Mail Ada@Example.com.", "ada@example.com", "ada@example.org"},
      {"Die STRASSE ist weit", "straße", "strase"},
      {"ПРИВЕТ, мир", "привет", "прив"},
      {"Un cafe\u0301 noir", "CAF\u00C9", "ca"},
      {"Thanks 👍 a lot", "👍", "👎"},
      {"the gift card\nis lost", "lost \"card is\"", "\"card gift\""},
      {"a gift card", "\u201Cgift card\u201D", "\u201Ccard gift\u201D"},
      {"I like window seats", "seat", "\"seat\""},
      {"We bought it in Genève", "buying Geneve", "\"buy it\""},
      {"Ich habe die Häuser gesehen", "Haus", "Hase"},
      {"La información de los pedidos", "informacion pedido", "informal"},
      {"Мы купили новую машину", "новый машина", "новость"},
      {"one two", "two\u3000one", "one three"},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    const std::string context = std::to_string(i);
    say_in(context, cases[i].text);
    EXPECT_THAT(places({cases[i].query, context}), ElementsAre(context)) << cases[i].query;
    EXPECT_THAT(places({cases[i].near_miss, context}), IsEmpty()) << cases[i].near_miss;
  }
}

TEST_F(SearchTest, ReadsToolCallsAndResultsButNotTheEnvelope) {
  write({.append = {
             R"({"role":"assistant","tool_calls":[{"type":"function","function":{"name":"look",
                 "arguments":"{\"city\":\"\\u4e1c\\u4eac\",\"note\":\"a\\nlater\"}"}}]})",
             R"({"role":"assistant","content":[{"type":"tool_use","input":{"type":"refund","n":42}},
                 {"type":"image","source":{"data":"QUJD"}},{"type":"text","text":"first"},
                 {"type":"text","text":"second"}]})"}});
  EXPECT_THAT(live("东京 later"), ElementsAre("look | city: 东京 | note: a later"));
  EXPECT_THAT(live("refund 42"), ElementsAre("type: refund | n: 42 | first | second"));
  for (const char* text :
       {"role", "assistant", "content", "function", "tool_use", "QUJD", "\"first second\""}) {
    EXPECT_THAT(live(text), IsEmpty()) << text;
  }
}

TEST_F(SearchTest, ASnippetIsValidTextFromAroundTheWords) {
  std::string padding;
  for (int i = 0; i < 500; ++i) padding += "é";
  write({.append = {R"({"content":")" + padding + R"( x\ud83d needle )" + padding + R"("})"}});
  const std::string snippet = live("needle").at(0);
  EXPECT_TRUE(is_utf8(snippet));
  EXPECT_THAT(snippet, HasSubstr("\uFFFD needle é"));
  EXPECT_LT(snippet.size(), 300);
}

TEST_F(SearchTest, RanksByFrequencyAndLengthAndCountsPastTheLimit) {
  say("a refund was mentioned somewhere in this rather long message");
  const Committed best = say("refund refund");
  say("refund please");
  const Hits found = database().search({.text = "refund", .limit = 2});
  ASSERT_EQ(found.hits.size(), 2);
  EXPECT_EQ(found.total, 3);
  EXPECT_EQ(found.hits[0].commit, best.commit);
  EXPECT_EQ(found.hits[0].message, best.message_ids.at(0));
  EXPECT_EQ(found.hits[0].turn, 2);
  EXPECT_EQ(found.hits[1].snippet, "refund please");
}

TEST_F(SearchTest, LiveIsWhatShowGivesAndHistoryHasEachVersionOnce) {
  const auto expect_live = [&](const Strings& snippets) {
    EXPECT_THAT(live("pear"), ::testing::UnorderedElementsAreArray(snippets));
  };
  const Committed first = say("pear one");
  set({.key = "brief", .value = R"("pear")", .ttl = 1s});
  set({.key = "pear", .value = "1"});
  expect_live({"pear one", "brief: pear", "pear: 1"});
  clock_.advance(2s);
  expect_live({"pear one", "pear: 1"});
  branch("side");
  say("pear aside", {.branch = "side"});
  set({.key = "pear", .value = "2"});
  write({.replace = {{first.message_ids[0], user_message("pear two")}}});
  expect_live({"pear two", "pear: 2"});
  committed(try_merge("side"));
  database().deprecate({kContext, "pear"});
  expect_live({"pear two", "pear aside"});
  database().rollback({kContext, first.commit.hex()});
  expect_live({"pear one"});
  EXPECT_THAT(ever("pear"), UnorderedElementsAre("pear one", "pear two", "pear aside", "pear: 1",
                                                 "pear: 2", "brief: pear"));
}

TEST_F(SearchTest, FiltersByRoleAndTime) {
  const Time start = clock_.now();
  say("plum one");
  clock_.advance(1h);
  write({.append = {R"({"role":"assistant","content":"plum two"})",
                    R"({"role":"Critic","content":"plum three"})"},
         .set = {{.key = "plum", .value = "4"}}});
  const auto found = [&](SearchRequest request) {
    request.text = "plum";
    return each_hit(request, &Hit::snippet);
  };
  EXPECT_THAT(found({.role = "assistant"}), ElementsAre("plum two"));
  EXPECT_THAT(found({.role = "critic"}), ElementsAre("plum three"));
  EXPECT_THAT(found({.role = "fact"}), ElementsAre("plum: 4"));
  EXPECT_THAT(found({.until = start}), ElementsAre("plum one"));
  EXPECT_THAT(found({.since = start + 1us}), ::testing::SizeIs(3));
}

TEST_F(SearchTest, APhraseIsFoundBehindManyThatOnlyHaveItsWords) {
  Strings messages(3000, user_message("card gift"));
  messages[0] = user_message("a much longer text about a gift card");
  write({.append = {messages.begin(), messages.end()}});
  EXPECT_EQ(database().search({"\"gift card\""}).total, 1);
  EXPECT_EQ(database().search({"gift card"}).total, 3000);
  EXPECT_TRUE(database().search({"\"card gift\""}).is_estimate);
}

TEST_F(SearchTest, APrefixCoversWholeSegmentsAndNoExpiredContext) {
  for (const char* name : {"t1", "t1/x", "t10", "t_", "%"}) say_in(name, "hello");
  EXPECT_THAT(places({.text = "hello", .prefix = "t1"}), ElementsAre("t1", "t1/x"));
  EXPECT_THAT(places({.text = "hello", .prefix = "%"}), ElementsAre("%"));
  EXPECT_THAT(places({"hello", "t1"}), ElementsAre("t1"));
  database().expire("t1", 1s);
  clock_.advance(2s);
  EXPECT_THAT(places({.text = "hello", .prefix = "t1"}), ElementsAre("t1/x"));
  EXPECT_FAILS(database().search({"hello", "t1"}), kNotFound, "there is no context");
}

TEST_F(SearchTest, NeverFindsWhatWasForgottenAndAlertsInTheGracePeriod) {
  say("call 415-555-0132 tonight");
  set({.key = "pet", .value = R"("Rex")"});
  ASSERT_THAT(ever("415-555-0132"), ::testing::SizeIs(1));
  database().forget({.context = kContext, .text = "415-555-0132"});
  EXPECT_THAT(live("tonight"), ElementsAre("call [forgotten] tonight"));
  EXPECT_EQ(alerts(), 0);
  EXPECT_EQ(database().search({.text = "0132", .history = true}).total, 0);
  EXPECT_EQ(alerts(), 1);

  database().forget({.context = kContext, .key = "pet"});
  EXPECT_THAT(ever("pet"), IsEmpty());
  unforget(repository(), {kContext, "pet", {}});
  EXPECT_THAT(live("rex"), ElementsAre("pet: Rex"));

  clock_.advance(25h);
  sweep_all();
  const size_t before = alerts();
  EXPECT_THAT(ever("0132"), IsEmpty());
  EXPECT_EQ(alerts(), before);
  database().drop(kContext);
  EXPECT_THAT(ever("tonight"), IsEmpty());
}

TEST_F(SearchTest, AValueOutlivesTheCommitThatWroteIt) {
  say("start");
  branch("side");
  const Committed lost = say("survivor", {.branch = "side"});
  const Committed kept = committed(database().rollback({kContext, "side"}));
  say("doomed", {.branch = "side"});
  EXPECT_EQ(database().search({"survivor"}).hits.at(0).commit, lost.commit);
  delete_branch("side");
  database().collect_garbage();
  EXPECT_EQ(database().search({"survivor"}).hits.at(0).commit, kept.commit);
  EXPECT_THAT(ever("doomed"), IsEmpty());
}

TEST_F(SearchTest, AnInheritedFactIsFoundOnceAndOnlyWhereItWins) {
  const Committed origin = write({.context = "kb", .set = {{.key = "k", .value = R"("plum")"}}});
  write({.context = "c/1", .set = {{.key = "k", .value = R"("fig")", .source = "user:a"}}});
  write({.context = "c/2", .set = {{.key = "k", .value = R"("fig")", .source = "web:a"}}});
  for (const char* child : {"c/1", "c/2", "c/3"}) database().inherit({child, "kb"});
  EXPECT_THAT(places({"fig"}), ElementsAre("c/1"));
  EXPECT_THAT(places({"plum"}), ElementsAre("kb"));
  EXPECT_THAT(places({.text = "plum", .prefix = "c"}), ElementsAre("c/2"));
  const Hit hit = database().search({"plum", "c/3"}).hits.at(0);
  EXPECT_EQ(hit.inherited_from, "kb");
  EXPECT_EQ(hit.commit, origin.commit);
  database().forget({.context = "kb", .key = "k"});
  EXPECT_THAT(places({.text = "plum", .prefix = "c"}), IsEmpty());
}

TEST_F(SearchTest, IndexesKeepToTheirBudgetAndLoadNoContextIntoTheCache) {
  constexpr size_t kBudget = 40'000;
  for (int i = 0; i < 100; ++i) say_in(fmt::format("c/{}", i), "hello there");
  restart({.cache_bytes = kBudget});
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(database().search({"hello"}).total, 100);
    EXPECT_GT(database().indexes().memory_bytes(), kBudget / 4);
    EXPECT_LE(database().indexes().memory_bytes(), kBudget * 3 / 4);
    EXPECT_EQ(repository().cache_use().bytes,
              database().indexes().memory_bytes() + repository().store().names_memory_bytes());
  }
}

TEST_F(SearchTest, SeesEachAnsweredWriteBesideOtherSearches) {
  say("start");
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_NO_THROW(ever("word"));
  });
  for (int i = 0; i < 60; ++i) {
    const std::string word = fmt::format("w{:03}", i);
    say_in("brief", "word");
    say("word " + word);
    EXPECT_THAT(live(word), ElementsAre("word " + word));
    repository().open("brief").drop();
    if (i % 4 != 0) continue;
    database().forget({.context = kContext, .text = word});
    EXPECT_EQ(database().search({word}).total, 0);
  }
}

TEST_F(SearchTest, BadRequestsSayWhy) {
  say("Hello?!");
  EXPECT_THAT(live(""), IsEmpty());
  EXPECT_THAT(live("\"\" ?!"), IsEmpty());
  EXPECT_FAILS(database().search({"\xFF"}), kInvalid, "UTF-8");
  EXPECT_FAILS(database().search({"a", "c", "p"}), kInvalid, "not both");
  EXPECT_FAILS(database().search({.text = "a", .limit = 1001}), kInvalid, "at most 1000");
  std::string many;
  for (int i = 0; i < 65; ++i) many += "a ";
  EXPECT_FAILS(database().search({many}), kInvalid, "over 64 words");
}

TEST_F(SearchTest, ReadsDataUnlessItIsEncoded) {
  write(
      {.append = {
           R"({"role":"user","content":[{"type":"document","source":{"data":"lease","type":"text"}},
                 {"type":"image","source":{"data":"QUJD","type":"base64"}},{"data":"word"},
                 {"data":"c2VhbA","type":"redacted_thinking"},{"input_audio":{"data":"UklG"}}]})"}});
  EXPECT_THAT(live("lease word"), ElementsAre("lease | word"));
}

}  // namespace
}  // namespace ctxvc::testing
