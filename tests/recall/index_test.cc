#include "engine/prompt/search/segment.h"
#include "engine/repository/format/row_kinds.h"
#include "tests/recall/fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

class StoredIndex : public RecallTest {
 protected:
  std::vector<search::Segment> segments() {
    std::vector<search::Segment> all;
    for (const auto& [key, row] : rows("C")) {
      if (keys::row_of(key) == keys::Row::kSegment)
        all.push_back(search::Segment::decode({}, row).value());
    }
    return all;
  }

  bool stores_term_of(std::string_view word) {
    const search::Term term =
        search::Analyser().terms_of(word, search::words_of(word).at(0), {}).at(0);
    return std::ranges::any_of(segments(), [&](auto& it) {
      return !search::Postings::joined(it.postings).list_of(term).empty();
    });
  }

  void store_index() { database().indexer().store_all(); }
};

TEST_F(StoredIndex, IsWhatAQueryReadsAfterARestart) {
  say("zebra crossing");
  say("giraffe");
  store_index();
  // With the value gone behind the engine's back, only the stored segment knows of it.
  const ContextId id = repository().open(kContext)->id();
  put_row(keys::of(id, keys::Row::kValue, value_id(Serial{1}, 0)),
          Value{.bytes = user_message("other")}.encode());
  restart();
  say("a newer zebra");
  EXPECT_THAT(texts({"crossing"}), ::testing::Contains("other"));
  EXPECT_THAT(texts({"zebra"}), ::testing::Contains("a newer zebra"));
}

TEST_F(StoredIndex, IsStoredInTheBackgroundAndStaysFewRows) {
  say("first");
  database().indexer().step({});
  EXPECT_THAT(segments(), IsEmpty());
  for (int i = 0; i < 100; ++i) {
    say(fmt::format("turn {}", i));
    clock_.advance(10min);
    database().indexer().step({});
  }
  EXPECT_THAT(segments().size(), ::testing::AllOf(::testing::Ge(1), ::testing::Le(7)));
  EXPECT_TRUE(stores_term_of("99"));
}

TEST_F(StoredIndex, LosesATermInTheBatchThatErasesItsText) {
  say("start");
  branch("side");
  say("Ask Zbigniew today", {.branch = "side"});
  store_index();
  for (int i = 0; i < 20; ++i) say("other words");
  store_index();
  committed(try_merge("side"));
  store_index();
  ASSERT_TRUE(stores_term_of("Zbigniew"));
  database().forget({.context = kContext, .text = "Zbigniew"});
  store_index();
  EXPECT_THAT(texts({"Zbigniew"}), IsEmpty());
  clock_.advance(25h);
  sweep_all();
  EXPECT_FALSE(stores_term_of("Zbigniew"));
  store_index();
  EXPECT_FALSE(stores_term_of("Zbigniew"));
  EXPECT_TRUE(stores_term_of("today"));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(StoredIndex, ADroppedContextsTermsLeaveMemory) {
  for (const char* name : {"a", "b", "c"})
    tell(name, fmt::format("word {0}{0}1 {0}{0}2 {0}{0}3", name));
  ASSERT_EQ(texts({"word"}).size(), 3);
  database().drop("a");
  const size_t before = (texts({"word"}), database().indexes().memory_bytes());
  database().indexes().scrub();
  EXPECT_EQ(texts({"word"}).size(), 2);
  EXPECT_LT(database().indexes().memory_bytes(), before);
}

class RandomIndex : public StoredIndex, public ::testing::WithParamInterface<unsigned> {};

// Every text has the word "pear", so recall must give exactly what `show` does.
TEST_P(RandomIndex, AlwaysHasWhatShowGives) {
  std::mt19937 random(GetParam());
  const Strings names = {"p/a", "p/b"};
  int counter = 0;
  const auto fresh = [&] { return fmt::format("pear n{:04}", ++counter); };
  for (int step = 0; step < 150; ++step) {
    const std::string& name = names.at(random() % 2);
    const std::string branch = random() % 4 == 0 ? "side" : "main";
    const WriteOptions on{.branch = branch};
    const std::string message = user_message(fresh());
    const std::string value = json::quote(fresh());
    const std::string key = fmt::format("k{}", random() % 3);
    const auto some_message = [&] {
      const std::vector<MessageView> all = read(branch, name).messages;
      return all.empty() ? MessageId() : all[random() % all.size()].id;
    };
    try {
      switch (random() % 16) {
        case 0:
          write({name, on, {}, {{some_message(), message}}});
          break;
        case 1:
          write({.context = name, .options = on, .remove_messages = {some_message()}});
          break;
        case 2:
          write({.context = name,
                 .options = on,
                 .set = {{.key = key, .value = value, .ttl = 1h * (random() % 3)}}});
          break;
        case 3:
          write({.context = name, .options = on, .remove = {key}});
          break;
        case 4:
          database().refs({.kind = RefKind::kBranch,
                           .context = name,
                           .name = "side",
                           .remove = random() % 3 == 0});
          break;
        case 5:
          database().merge({name, "side", {}, Strategy::kTheirs});
          break;
        case 6:
          database().rollback({name, "main~3"});
          break;
        case 7:
          database().forget({.context = name,
                             .text = fmt::format("n{:04}", random() % counter),
                             .grace = 1h * (random() % 2)});
          break;
        case 8:
          store_index();
          break;
        case 9:
          random() % 2 == 0 ? restart() : restart({.cache_bytes = 3000});
          break;
        case 10:
          clock_.advance(40min), sweep_all();
          break;
        case 11:
          random() % 2 == 0 ? void(database().collect_garbage())
                            : void(database().retain(RetentionRule{.trim_after = 1h}, false));
          break;
        default:
          write({name, on, {message}});
      }
    } catch (const Error& error) {
      ASSERT_NE(error.code(), ErrorCode::kDamaged) << error.what();
    }
    Strings wanted;
    for (const std::string& each : context_names("p")) {
      const Strings shown = contents("", each);
      for (size_t i = 0; i < shown.size(); ++i)
        wanted.push_back(fmt::format("{} {} {}", each, i, shown[i]));
      for (const auto& [its_key, its_value] : facts("", each))
        wanted.push_back(fmt::format("{} 0 {}: {}", each, its_key, json::View(its_value).text()));
    }
    Strings found;
    for (const RecallHit& hit : database().recall({.text = "pear", .prefix = "p", .limit = 1000}))
      found.push_back(fmt::format("{} {} {}", hit.context, hit.index, hit.text));
    std::ranges::sort(wanted);
    std::ranges::sort(found);
    ASSERT_EQ(found, wanted) << "step " << step;
    ASSERT_EQ(database().search({.text = "pear"}).total, wanted.size());
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomIndex, ::testing::Range(1U, 9U));

class RecallHits : public RecallTest {};

TEST_F(RecallHits, APolicyThatAnErasureHasCutKeepsOnlyItsOwnContextOut) {
  tell("u/1", "The parcel is late.");
  tell("u/2", "The parcel is lost.");
  database().set_policy("u/2", "render: {mask: [phone]}", "", {});
  database().forget({.context = "u/2", .text = "phone"});
  EXPECT_THAT(texts({.text = "parcel", .prefix = "u"}), ElementsAre("The parcel is late."));
}

TEST_F(RecallHits, AQuestionThatNamesOnlyADayGetsThatDaysMessages) {
  tell("u/1", "The parcel is late.");
  clock_.advance(std::chrono::days(3));
  tell("u/2", "I ran ten kilometres.");
  clock_.advance(std::chrono::days(1));
  EXPECT_THAT(texts({"What did we talk about yesterday?"}), ElementsAre("I ran ten kilometres."));
}

TEST_F(RecallHits, AnAnswerOutranksTheSameQuestionAndALooseCorrectionFollowsIt) {
  for (const char* text : {"My dentist appointment is on the 12th.", "My sister has a new number."})
    tell("u/1", text);
  clock_.advance(std::chrono::days(3));
  tell("u/2", "Actually, the dentist moved it to the 19th.");
  for (const char* context : {"u/3", "u/4"}) tell(context, "When is my dentist appointment?");
  EXPECT_THAT(texts({.text = "When is my dentist appointment?", .limit = 2}),
              ElementsAre(HasSubstr("12th"), HasSubstr("19th")));
}

TEST_F(RecallHits, AContextThatOptsOutAnswersOnlyByName) {
  tell("u/1", "The parcel is late.");
  database().set_policy("u/1", "render: {recall: false}", "", {});
  EXPECT_THAT(texts({.text = "parcel", .prefix = "u"}), IsEmpty());
  EXPECT_THAT(texts({"parcel", "u/1"}), ElementsAre("The parcel is late."));
}

TEST_F(RecallHits, ALongFactShowsThePartThatItsSpanNames) {
  std::string body;
  while (body.size() < 5000) body += "Nothing of note. ";
  set({.key = "doc",
       .value = json::Object().add("body", body).add("title", "Green tea").json(),
       .span = R"({"recall":["/title"]})"});
  EXPECT_EQ(best("tea"), "doc: Green tea");
}

TEST_F(RecallHits, AnInheritedFactIsFoundThroughAnyChildThatDoesNotOverrideIt) {
  write({.context = "base", .set = {{.key = "drink", .value = R"("tea")"}}});
  write({.context = "more", .set = {{.key = "other", .value = "1"}}});
  for (const char* child : {"u/1", "u/2"}) database().inherit({.context = child, .from = "base"});
  database().inherit({.context = "u/2", .from = "more"});
  write({.context = "u/1", .set = {{.key = "drink", .value = R"("water")"}}});
  EXPECT_THAT(texts({.text = "tea", .prefix = "u"}), ElementsAre("drink: tea"));
}

}  // namespace
}  // namespace ctxvc::testing
