#include <numeric>

#include "engine/database/embeddings/embedder.h"
#include "engine/repository/format/row_kinds.h"
#include "tests/recall/fixture.h"
#include "tests/support/stand_in.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Not;

// A model that knows three topics, and gives every other text a direction of its own.
std::vector<int> by_topic(const std::string& text) {
  const std::vector<Strings> topics = {{"pet", "beagle"}, {"vehicle", "Volvo"}, {"meal", "ramen"}};
  std::vector<int> vector(67);
  vector.at(3 + std::hash<std::string>()(text) % 64) = 1;
  for (size_t i = 0; i < topics.size(); ++i) {
    for (const std::string& word : topics[i]) vector[i] += text.find(word) != text.npos ? 5 : 0;
  }
  return vector;
}

class Embeddings : public RecallTest {
 protected:
  using Answer = std::function<StandIn::Reply(const StandIn::Request&)>;

  Embeddings() { use_model("small"); }

  void use_model(const std::string& name, Duration query_timeout = 1min) {
    restart({.embeddings = embeddings::Settings{{server_.url("/v1/embeddings"), name, "sesame"},
                                                query_timeout}});
  }
  static StandIn::Reply usual(const StandIn::Request& it) { return embeddings_for(it, by_topic); }
  void answer_with(Answer answer) {
    const std::scoped_lock lock(mutex_);
    answer_ = std::move(answer);
  }

  void embed_all() {
    clock_.advance(2min);
    for (int i = 0; i == 0 || (i < 20 && database().status().contexts_to_embed > 0); ++i)
      database().embedder()->step({});
  }

  std::string sent() {
    std::string all;
    for (const StandIn::Request& each : server_.requests()) all += each.body;
    return all;
  }

  // The rows that have the embedding of a text on this topic.
  size_t rows_on(size_t topic) {
    return std::ranges::count_if(rows("C"), [&](const auto& row) {
      if (keys::row_of(row.first) != keys::Row::kVectors || keys::last_number(row.first) == 0)
        return false;
      const search::ModelId model{Decoder(row.second).fixed()};
      return search::decode_embeddings(model, row.second).at(0).numbers.at(topic) != 0;
    });
  }

  void fill_history() {
    say("Our beagle is called Otto.");
    for (int i = 0; i < 200; ++i) say(fmt::format("Nothing of note, number {}.", i));
  }
  static std::string text_of(const Rendered& rendered) {
    return std::get<render::Prompt>(rendered).text;
  }

  std::mutex mutex_;
  Answer answer_ = usual;
  StandIn server_{[this](const StandIn::Request& request) {
    const std::scoped_lock lock(mutex_);
    return answer_(request);
  }};
};

TEST(Embedding, SimilaritiesAreCosinesAtAnyLength) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const size_t size : {1, 7, 31, 32, 33, 384, 1537}) {
    std::vector<std::vector<double>> vectors(300, std::vector<double>(size));
    search::EmbeddingTable table;
    for (uint32_t i = 0; i < vectors.size(); ++i) {
      std::ranges::generate(vectors[i], [&] { return normal(random); });
      table.add(i, search::Embedding::quantise(vectors[i]).value());
    }
    const auto dot = [&](size_t a, size_t b) {
      return std::inner_product(vectors[a].begin(), vectors[a].end(), vectors[b].begin(), 0.0);
    };
    const auto found = table.similarities_to(search::Embedding::quantise(vectors[0]).value());
    ASSERT_EQ(found.size(), vectors.size());
    for (const auto [i, cosine] : found)
      ASSERT_NEAR(cosine, dot(0, i) / std::sqrt(dot(0, 0) * dot(i, i)), 0.015) << size;
  }
  EXPECT_FALSE(search::Embedding::quantise(std::vector{0.0, 0.0}));
  EXPECT_FALSE(search::Embedding::quantise(std::vector<double>{1, NAN}));
}

TEST_F(Embeddings, FindWhatSharesNoWordAndLastOverARestart) {
  tell("a", "Our beagle is called Otto.");
  EXPECT_THAT(texts({"Which pet?"}), IsEmpty());
  write({.context = "b", .set = {{.key = "car", .value = R"("Volvo")"}}});
  EXPECT_THAT(server_.requests(), IsEmpty());
  embed_all();
  EXPECT_EQ(best("Which pet?"), "Our beagle is called Otto.");
  tell("c", "We had ramen.");
  embed_all();
  EXPECT_EQ(best("Which meal?"), "We had ramen.");
  EXPECT_THAT(server_.requests().at(0).head, HasSubstr("Bearer sesame"));

  const size_t before = sent().size();
  use_model("small");
  embed_all();
  EXPECT_EQ(best("Which vehicle?"), "car: Volvo");
  EXPECT_THAT(sent().substr(before), Not(HasSubstr("Volvo")));
  EXPECT_THAT(damage(), IsEmpty());
}

TEST_F(Embeddings, OfAFactThatIsWrittenAgainAreKeptUnlessItHasChanged) {
  set({.key = "k", .value = R"("Volvo")"});
  embed_all();
  const size_t before = sent().size();
  for (int i = 0; i < 3; ++i) set({.key = "k", .value = R"("Volvo")", .ttl = 1h});
  embed_all();
  EXPECT_EQ(sent().size(), before);
  EXPECT_EQ(best("Which vehicle?"), "k: Volvo");
  set({.key = "k", .value = R"("ramen")"});
  embed_all();
  EXPECT_EQ(best("Which meal?"), "k: ramen");
}

TEST_F(Embeddings, OfAnotherModelAreNotUsedAndAreMadeAgain) {
  tell("a", "Our beagle is called Otto.");
  embed_all();
  answer_with([](auto& request) {
    return embeddings_for(request, [](auto& text) {
      std::vector<int> vector = by_topic(text);
      std::swap(vector[0], vector[1]);
      return vector;
    });
  });
  use_model("large");
  database().embedder()->endpoint().probe({});
  EXPECT_THAT(texts({"Which vehicle?"}), IsEmpty());
  embed_all();
  EXPECT_EQ(best("Which pet?"), "Our beagle is called Otto.");
}

TEST_F(Embeddings, TheEndpointGetsNothingPersonalAndNothingOfAContextThatOptsOut) {
  set({.key = "name", .value = R"("Zbigniew Kowalski")", .pii = true});
  write({.context = kContext,
         .append = {from("system", "house rules"),
                    from("user", "I am Zbigniew Kowalski, zk@example.com", "Zbigniew Kowalski")}});
  database().set_policy("private", "render: {recall: false}", "policy", {});
  tell("private", "unshared words");
  fill_history();
  embed_all();
  texts({"Who is Zbigniew Kowalski?", kContext});
  texts({"Who has zk@example.com?"});
  texts({"unshared question", "private"});
  say("Does Zbigniew Kowalski have a pet?");
  database().render(kContext, "", {.budget = 500});
  EXPECT_THAT(sent(), HasSubstr("Does [masked] have a pet?"));
  for (const char* hidden : {"Zbigniew", "zk@", "house rules", "unshared"})
    EXPECT_THAT(sent(), Not(HasSubstr(hidden)));
}

TEST_F(Embeddings, GoWithTheirTextAndComeBackWithIt) {
  say("Our beagle likes ramen.");
  embed_all();
  ASSERT_EQ(best("Which pet?"), "Our beagle likes ramen.");
  database().forget({.context = kContext, .text = "beagle"});
  EXPECT_EQ(rows_on(0), 0);
  EXPECT_THAT(texts({"Which pet?"}), IsEmpty());
  embed_all();
  EXPECT_EQ(rows_on(0), 0);
  EXPECT_EQ(best("Which meal?"), "Our [forgotten] likes ramen.");

  database().restore({kContext}, database().audit(kContext, "", "").erasures.at(0).id);
  embed_all();
  EXPECT_EQ(best("Which pet?"), "Our beagle likes ramen.");
}

TEST_F(Embeddings, OfATextThatIsForgottenDuringTheCallAreNotStored) {
  embed_all();
  say("Our beagle likes ramen.");
  answer_with([&](const StandIn::Request& request) {
    if (request.body.find("beagle") != std::string::npos)
      database().forget({.context = kContext, .text = "beagle", .grace = 0s});
    return usual(request);
  });
  embed_all();
  EXPECT_EQ(rows_on(0), 0);
  EXPECT_EQ(rows_on(2), 1);
}

TEST_F(Embeddings, AFailingEndpointShowsInStatusAndLosesNothing) {
  const std::vector<std::pair<Answer, std::string>> faults = {
      {[](auto&) {
         return StandIn::Reply{"secret", 503};
       },
       "status 503"},
      {[](auto&) {
         return StandIn::Reply{"secret", 401};
       },
       "check the key"},
      {[](auto&) {
         return StandIn::Reply{"secret", 400};
       },
       "check `url` and `name`"},
      {[](auto&) { return StandIn::Reply{"<html>"}; }, "not an embedding"},
      {[](auto& it) { return embeddings_for(it, [](auto&) {
                        return std::vector{1, 2};
                      }); },
       "2 dimensions, not 67"}};
  embed_all();
  for (size_t count = 0; const auto& [fault, problem] : faults) {
    answer_with(fault);
    say(fmt::format("Beagle news {}: the beagle slept.", ++count));
    embed_all();
    EXPECT_THAT(database().status().problems, ElementsAre(HasSubstr(problem)));
    EXPECT_EQ(texts({"news"}).size(), count);
    const size_t calls = server_.requests().size();
    texts({"news"});
    EXPECT_EQ(server_.requests().size(), calls);
    answer_with(usual);
    embed_all();
    EXPECT_THAT(database().status().problems, IsEmpty());
    EXPECT_EQ(rows_on(0), count);
  }
}

TEST_F(Embeddings, ASlowEndpointDelaysOneQuery) {
  use_model("small", 20ms);
  say("Our beagle is called Otto.");
  embed_all();
  answer_with([](auto&) { return StandIn::Reply{.is_held = true}; });
  EXPECT_EQ(best("Otto"), "Our beagle is called Otto.");
  EXPECT_THAT(database().status().problems, ElementsAre(HasSubstr("query_timeout")));
  EXPECT_FALSE(database().embedder()->endpoint().takes_queries());
}

TEST_F(Embeddings, ATextThatIsRefusedHoldsUpNoOther) {
  answer_with([](const StandIn::Request& request) {
    const std::vector<json::View> input = json::View(request.body)["input"].elements();
    const auto is_bad = [](json::View it) {
      return it.text().size() > 200 || it.text() == "never";
    };
    const bool refuses = input.size() > 10 || std::ranges::any_of(input, is_bad);
    return refuses ? StandIn::Reply{"", 500} : usual(request);
  });
  Strings messages = {user_message("never"), user_message("ramen " + std::string(700, '!'))};
  for (int i = 0; i < 300; ++i) messages.push_back(user_message(fmt::format("beagle {}", i)));
  write({.context = kContext, .append = {messages.begin(), messages.end()}});
  embed_all();
  EXPECT_EQ(rows_on(0), 300);
  EXPECT_EQ(rows_on(2), 1);
  EXPECT_EQ(database().status().contexts_to_embed, 0);
  EXPECT_THAT(database().status().problems, IsEmpty());
}

TEST_F(Embeddings, ARenderEmbedsItsQuestionOnlyIfItRanksAndHoldsNoLockMeanwhile) {
  fill_history();
  embed_all();
  const size_t calls = server_.requests().size();
  database().render(kContext, "", {.budget = 100'000});
  EXPECT_EQ(server_.requests().size(), calls);

  answer_with([&](const StandIn::Request& request) {
    say("A later write.");
    return usual(request);
  });
  const std::string question = user_message("Which pet do we have?");
  const Turn turn = std::get<Turn>(
      database().turn({{.context = kContext, .append = {question}}, {{.budget = 800}}}));
  EXPECT_THAT(text_of(turn.prompt.value()), HasSubstr("Our beagle is called Otto."));
  EXPECT_THAT(text_of(turn.prompt.value()), Not(HasSubstr("A later write.")));
  EXPECT_EQ(contents().back(), "A later write.");

  answer_with(usual);
  say("Which vehicle do we have?");
  EXPECT_THAT(text_of(database().render(kContext, "", {.budget = 800})),
              Not(HasSubstr("<recalled")));
}

TEST_F(Embeddings, AFactThatHasExpiredStaysOutOfARenderThatAWriteOvertakes) {
  fill_history();
  embed_all();
  set({.key = "offer", .value = R"("half price")", .ttl = 1h});
  say("Which pet do we have?");
  clock_.advance(2h);
  answer_with([&](const StandIn::Request& request) {
    say("A later write.");
    return usual(request);
  });
  EXPECT_THAT(text_of(database().render(kContext, "", {.budget = 800})),
              Not(HasSubstr("half price")));
  EXPECT_EQ(contents().back(), "A later write.");
}

TEST_F(Embeddings, NoPartOfAPersonalValueIsSent) {
  set({.key = "contact", .value = R"("Ada Lovelace, 12 Elm St, ada@example.com")", .pii = true});
  set({.key = "age", .value = "42", .pii = true});
  say("Write to Ada Lovelace, 12 Elm St, ada@example.com today.");
  embed_all();
  EXPECT_THAT(sent(), ::testing::AllOf(HasSubstr("age: [masked]"), HasSubstr("today"),
                                       Not(HasSubstr("Elm")), Not(HasSubstr("Lovelace"))));
}

TEST_F(Embeddings, ReasoningAndMetadataAreNeitherSentNorRecalledInAnyShape) {
  for (
      const char* message :
      {R"({"type":"reasoning","summary":[{"type":"summary_text","text":"secret"}]})",
       R"({"role":"assistant","content":[{"text":"secret","type":"reasoning"}]})",
       R"({"role":"assistant","content":[{"type":"thinking","thinking":"secret"}]})",
       R"({"role":"model","parts":[{"text":"secret","thought":true},{"text":"spoken"}]})",
       R"({"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":"secret"}}}]})",
       R"({"role":"assistant","content":"","reasoning_details":[{"text":"secret"}]})",
       R"({"role":"user","content":"Hi.","metadata":{"note":"secret"}})"})
    write({.append = {message}});
  embed_all();
  EXPECT_THAT(sent(), ::testing::AllOf(HasSubstr("spoken"), Not(HasSubstr("secret"))));
  EXPECT_THAT(texts({"secret"}), ::testing::Each(Not(HasSubstr("secret"))));
  EXPECT_EQ(database().search({.text = "secret"}).total, 7);
}

TEST_F(Embeddings, ACallersOwnModelTakesAContextOver) {
  set({.key = "dog",
       .value = R"({"note":"beagle","by":"Ada"})",
       .span = R"({"recall":["/note"]})"});
  embed_all();
  EmbedRequest request{kContext, "mine", 2};
  EXPECT_THAT(database().embed(request).texts, ElementsAre("beagle"));
  request.vectors = {{"beagle", {3, 4}}};
  EXPECT_TRUE(database().embed(request).is_done);
  set({.key = "car", .value = R"("Volvo")"});
  embed_all();
  EXPECT_THAT(sent(), Not(HasSubstr("Volvo")));
  const FoundFacts found = database().find_facts({.model = "mine", .vector = {1, 0}});
  EXPECT_NEAR(found.facts.at(0).score.value(), 0.6, 0.01);
  EXPECT_FALSE(found.facts.at(1).score);
  EXPECT_THAT(found.unembedded, ElementsAre(kContext));
}

}  // namespace
}  // namespace ctxvc::testing
