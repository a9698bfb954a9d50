#include "engine/text/entities/periods.h"
#include "tests/recall/fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using Ranking = RecallTest;

TEST_F(Ranking, AnswersAWholeQuestionInManyLanguages) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"I loved the restaurant Casa Azul in Lisbon.",
       "what was that restaurant I liked in Lisbon?"},
      {"We bought two kayaks.", "Did I ever buy a kayak?"},
      {"My mom lives by the sea.", "Where is my mother?"},
      {"Ich habe die Katzen meiner Nachbarin gefüttert.", "Was war mit der Katze?"},
      {"J'ai réservé les hôtels à Genève.", "Quel hotel a Geneve ?"},
      {"Мы купили новую машину.", "Какая у нас машина?"},
      {"我上次在成都吃了很辣的火锅。", "我在哪里吃的火锅？"},
      {"先日、京都で抹茶を飲みました。", "抹茶はどこで飲みましたか"},
      {"지난번에 부산에서 냉면을 먹었어요.", "냉면은 어디가 좋았지?"},
      {"ฉันชอบกินมะม่วงมาก", "มะม่วงอร่อยไหม"}};
  for (size_t i = 0; i < cases.size(); ++i) tell(fmt::format("c/{}", i), cases[i].first);
  for (const auto& [said, asked] : cases) EXPECT_EQ(best(asked), said) << asked;
}

TEST_F(Ranking, AQuestionWithNoWordsOrOfAnyLengthIsAnswered) {
  say("The ferry leaves at noon?");
  for (const char* empty : {"", "???", "what is it"}) EXPECT_THAT(texts({empty}), IsEmpty());
  std::string pasted;
  for (int i = 0; i < 100'000; ++i) pasted += fmt::format("w{} ", i);
  EXPECT_THAT(best(pasted + "And the ferry?"), HasSubstr("noon"));
}

TEST_F(Ranking, ALongMessageIsOneHitWithItsBestPassage) {
  std::string filler;
  for (int i = 0; i < 300; ++i) filler += "Nothing much happens here. ";
  say("start");
  write({.append = {
             from("tool", filler + "The valve is rated for nine bar. " + filler + "A valve.")}});
  const std::vector<RecallHit> hits = database().recall({"What is the valve rated for?"});
  ASSERT_EQ(std::ranges::count(hits, 1, &RecallHit::index), 1);
  EXPECT_THAT(hits[0].text, ::testing::MatchesRegex("….*nine bar.*…"));
  EXPECT_LT(hits[0].text.size(), 1300);
}

TEST_F(Ranking, KnowsWhoSpokeAndFindsAnAnswerByItsQuestion) {
  write({.context = "a", .append = {from("user", "I play the cello.", "Ada Byron")}});
  write({.context = "b", .append = {from("user", "I play the flute.", "李明")}});
  write({.context = "c",
         .append = {from("assistant", "Which painter do you admire?"), from("user", "Hokusai.")}});
  write({.context = "d",
         .append = {from("user", "A hostel will do."), from("assistant", "Try the hostel Sol.")}});
  EXPECT_THAT(best("What does Ada play?"), HasSubstr("cello"));
  EXPECT_THAT(best("李明 play?"), HasSubstr("flute"));
  EXPECT_THAT(texts({"Which painter do I admire?"}), ::testing::Contains("Hokusai."));
  EXPECT_THAT(texts({.text = "hostel", .role = "assistant"}), ElementsAre("Try the hostel Sol."));
}

TEST_F(Ranking, KnowsDatesAndPutsACorrectionFirst) {
  tell("a", "My dentist is Okafor.");  // 15 January 2027.
  clock_.advance(60 * 24h);
  tell("b", "I have changed, and from now on my dentist is the one called Lindqvist.");
  clock_.advance(7 * 24h);
  EXPECT_THAT(best("Who is my dentist?"), HasSubstr("Lindqvist"));
  for (const char* when : {"in January", "on 15 January", "two months ago", "1月"})
    EXPECT_THAT(best(fmt::format("Who was my dentist {}?", when)), HasSubstr("Okafor")) << when;
  EXPECT_THAT(best("Who was my dentist last week?"), HasSubstr("Lindqvist"));
}

TEST_F(Ranking, GivesOnlyWhatIsLiveAndMasksIt) {
  say("My locker code is on file, call +1 415 555 0132.");
  write({.append = {from("system", "locker rules"), from("retrieved", "locker manual")}});
  set({.key = "locker_old", .value = "1", .ttl = 1s});
  set({.key = "locker_gone", .value = "2"});
  set({.key = "locker_pin", .value = "4711", .pii = true});
  database().deprecate({kContext, "locker_gone"});
  branch("side");
  say("locker on a branch", {.branch = "side"});
  database().set_policy(kContext, "render: {mask: [phone]}", "", {});
  clock_.advance(2s);
  EXPECT_THAT(texts({"locker"}),
              ::testing::UnorderedElementsAre("My locker code is on file, call [masked].",
                                              "locker_pin: [masked]"));
}

TEST_F(Ranking, AHitsIndexCountsTheMessagesThatShowGives) {
  say("one");
  database().forget({.context = kContext, .everything = true});
  say("two");
  EXPECT_EQ(database().recall({"two"}).at(0).index, 0);
}

TEST(Periods, AreReadAsPeopleWriteThem) {
  using namespace std::chrono;
  const auto found = [](std::string_view text) {
    std::string all;
    for (const entities::Period& it : entities::find_periods(text, 2027y / 1 / 13)) {
      all += format_time(Time(it.first)).substr(it.recurs ? 5 : 0, it.recurs ? 5 : 10) + "+" +
             std::to_string((it.last - it.first).count());
    }
    return all;
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"in May 2023", "2023-05-01+30"}, {"in May 8, 2023", "2023-05-08+0"},
      {"in late June", "06-21+9"},      {"last week", "2027-01-04+6"},
      {"last weekend", "2027-01-09+1"}, {"3 years ago", "2024-01-01+365"},
      {"last summer", "2026-06-01+91"}, {"yesterday", "2027-01-12+0"},
      {"2025年3月底", "2025-03-21+10"}, {"上个月", "2026-12-01+30"},
      {"3月15日", "03-15+0"},           {"May I march on?", ""},
      {"tomorrow, 1/2 of it", ""}};
  for (const auto& [text, period] : cases) EXPECT_EQ(found(text), period) << text;
}

}  // namespace
}  // namespace ctxvc::testing
