#include "base/limits.h"
#include "engine/text/json_filter.h"
#include "tests/recall/fixture.h"

namespace ctxvc::testing {
namespace {

class FindFacts : public RecallTest {
 protected:
  void put(std::string_view context, FactInput fact) {
    clock_.advance(std::chrono::milliseconds(1));
    write({.context = context, .set = {std::move(fact)}});
  }

  Strings keys(const FindFactsRequest& request) {
    Strings found;
    for (const auto& each : database().find_facts(request).facts) found.push_back(each.fact.key);
    return found;
  }
};

TEST(JsonFilters, TestMembersElementsAndBounds) {
  const json::View value(
      R"({"n":2,"id":9007199254740993,"s":"b","list":[1,{"x":1,"y":2}],"o":{"a":1,"b":2}})");
  for (const char* filter :
       {"{}", R"({"n":2.0})", R"({"n":{"$gt":1,"$lte":2}})", R"({"s":{"$gte":"b","$lt":"c"}})",
        R"({"o":{"a":1}})", R"({"list":[1,{"y":2}]})", R"({"none":null})", R"({"none":{"$ne":1}})",
        R"({"n":{"$in":[1,2]}})", R"({"n":{"$nin":[1,3]}})", R"({"id":{"$gt":9007199254740992}})"})
    EXPECT_TRUE(JsonFilter(json::View(filter)).passes(value)) << filter;
  for (const char* filter :
       {R"({"n":"2"})", R"({"n":{"$lt":2}})", R"({"s":{"$gt":1}})", R"({"none":{"$lte":1}})",
        R"({"o":{"$eq":{"a":1}}})", R"({"list":[1]})", R"({"n":{}})", R"({"n":{"$ne":2}})",
        R"({"n":{"$in":[]}})", R"({"id":9007199254740992})"})
    EXPECT_FALSE(JsonFilter(json::View(filter)).passes(value)) << filter;
  for (const char* filter : {R"({"n":{"$like":1}})", R"({"n":{"$gt":[]}})", R"({"n":{"$in":1}})"})
    EXPECT_THROW(JsonFilter{json::View(filter)}, Error) << filter;
}

TEST_F(FindFacts, GivesAnswersAndThenTheNewest) {
  put("s/a", {.key = "one", .value = R"({"text":"likes green tea","n":1})"});
  put("s/b", {.key = "two", .value = R"({"text":"owns a bicycle","n":2})"});
  put("s/a", {.key = "three", .value = R"({"text":"lives in Oslo","n":3})"});
  put("other", {.key = "four", .value = R"("tea")"});
  EXPECT_THAT(keys({"s"}), ElementsAre("three", "two", "one"));
  EXPECT_THAT(keys({"s", "Which teas?"}), ElementsAre("one", "three", "two"));
  EXPECT_THAT(keys({"s", "Which teas?", "", 1, 1}), ElementsAre("three"));
  EXPECT_THAT(keys({"s", "tea", R"({"n":{"$gt":1}})"}), ElementsAre("three", "two"));
  EXPECT_THAT(keys({"s", "???"}), ElementsAre("three", "two", "one"));
}

TEST_F(FindFacts, AFilterReachesPastTheBestMatches) {
  put("s", {.key = "wanted", .value = R"({"text":"tea and several other words","mine":true})"});
  for (int i = 0; i < 700; ++i) put("s", {.key = fmt::format("k{}", i), .value = R"("tea")"});
  const FoundFacts found = database().find_facts({"s", "tea", R"({"mine":true})"});
  ASSERT_EQ(found.facts.size(), 1);
  EXPECT_TRUE(found.facts[0].score);
}

TEST_F(FindFacts, LargeAnswersComeInPages) {
  const std::string value = json::quote(std::string(limits::kPageBytes / 2, ' '));
  for (const char* key : {"a", "b", "c", "d", "e"}) put("s", {.key = key, .value = value});
  EXPECT_THAT(keys({.limit = 3}), ElementsAre("e", "d"));
  const std::string next = database().find_facts({.limit = 3}).next;
  EXPECT_THAT(keys({.limit = 3, .page = next}), ElementsAre("c"));
}

TEST_F(FindFacts, ASpanLimitsWhatIsRecalledButNotWhatIsSearched) {
  const char* value = R"({"a/b":["tea","cake"],"note":"bicycle"})";
  put("s", {.key = "some", .value = value, .span = R"({"recall":["/a~1b/1","/absent"]})"});
  put("s", {.key = "none", .value = value, .span = R"({"recall":[]})"});
  EXPECT_EQ(texts({"cake"}).size(), 1);
  EXPECT_THAT(texts({"tea bicycle"}), IsEmpty());
  EXPECT_EQ(database().search({"bicycle"}).hits.size(), 2);
}

}  // namespace
}  // namespace ctxvc::testing
