// Random conversations in which people spell a name and a number in many ways.

#include "base/json.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/engine/rules_fixture.h"

namespace ctxvc::testing {
namespace {

struct Secret {
  std::string text;
  Strings copies;
  Strings lookalikes;
  Strings traces;  // Each copy has one of these, and no lookalike does.
};

const std::array<Secret, 3> kSecrets = {
    Secret{
        "Ann@example.com",
        {"ANN@EXAMPLE.COM", "ann%40example.com"},
        {"joann@example.com", "jo-ann@example.com", "ann@example.com.au", "ann@example.community"},
        {"ANN@", "ann%40", "Ann@"}},
    Secret{"Zoé Quiñones",
           {"ZOÉ QUIÑONES", "zoe quinones", "Zoe\u0301  Quin\u0303ones", "Zo%C3%A9%20Qui%C3%B1ones",
            "Zo&eacute;&nbsp;Qui&ntilde;ones", "Ｚｏé\nQuiñones"},
           {"Zoé", "Zora Jones", "Zoé and Queenie"},
           {"Qui", "QUI", "qui"}},
    Secret{"+44 20 7946 0958",
           {"020 7946 0958", "(020) 7946-0958", "+442079460958", "020.7946.0958"},
           {"020 7946 0959", "7946", "20/7/1946", "20 pounds"},
           {"0958"}}};

class Spellings : public RulesTest, public ::testing::WithParamInterface<unsigned> {
 protected:
  // A text as it is written, and as it must read afterwards.
  using Twin = std::pair<std::string, std::string>;

  const std::string& any_of(const Strings& all) { return all[random_() % all.size()]; }
  Twin sentence() {
    Twin twin = {"We", "We"};
    for (int words = 1 + static_cast<int>(random_() % 4); words > 0; --words) {
      const bool is_copy = random_() % 3 == 0;
      const std::string& word = any_of(is_copy ? secret_.copies : secret_.lookalikes);
      twin.first += " met " + word + ";";
      twin.second += " met " + (is_copy ? "[forgotten]" : word) + ";";
    }
    return twin;
  }

  std::mt19937 random_{GetParam()};
  const Secret& secret_ = kSecrets.at(GetParam() % kSecrets.size());
};

TEST_P(Spellings, EveryCopyGoesFromEveryRowAndNothingElseChanges) {
  const Strings contexts = {"users/1", "users/2", "users/3"};
  for (const std::string& context : contexts) {
    committed(database().set_policy(context, "detect: {phone: flag}", "", {}));
  }
  write({.context = contexts[0], .set = {{.key = "secret", .value = json::quote(secret_.text)}}});

  struct Revision {
    std::string context;
    std::string commit;
    Strings messages;
    std::string note;
  };
  std::vector<Revision> expected;
  std::map<std::string, Strings> messages;
  for (int i = 0; i < 30; ++i) {
    const std::string& context = any_of(contexts);
    const Twin said = sentence();
    const Twin note = sentence();
    // A key that is relied on and not live is quoted by an alert.
    const std::string metadata =
        fmt::format(R"({{"relied_on":[{}]}})", json::quote(sentence().first));
    const std::string request_id = sentence().first + std::to_string(i);
    const Committed made = write(
        {.context = context,
         .options = {.message = sentence().first, .metadata = metadata, .request_id = request_id},
         .append = {user_message(said.first)},
         .set = {{.key = "note", .value = json::quote(note.first)}}});
    messages[context].push_back(said.second);
    expected.push_back({context, made.commit.hex(), messages[context], json::quote(note.second)});
  }

  const std::string reason = "asked by " + any_of(secret_.copies);
  ForgetRequest request{.prefix = "users", .reason = reason};
  GetParam() % 4 < 2 ? request.key = "secret" : request.text = secret_.text;
  if (GetParam() % 8 < 4) request.grace = {};
  database().forget(request);
  clock_.advance(request.grace);
  sweep_all();
  restart();

  for (const Revision& each : expected) {
    EXPECT_EQ(contents(each.commit, each.context), each.messages);
    EXPECT_EQ(facts(each.commit, each.context).at("note"), each.note);
  }
  for (const std::string& trace : secret_.traces) EXPECT_FALSE(any_row_holds(trace)) << trace;
  for (const std::string& context : contexts) {
    for (const Receipt& receipt : database().audit(context, "", "").erasures) {
      EXPECT_EQ(receipt.status, Receipt::Status::kErased);
    }
  }
  EXPECT_THAT(damage(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seeds, Spellings, ::testing::Range(0U, 16U));

using KeyForget = RulesTest;

TEST_F(KeyForget, LeavesTheWordsThatOnlySayWhatKindOfValueItIs) {
  set({.key = "address", .value = R"({"street":"12 Rue Lepic","type":"shipping"})"});
  say("Shipping to 12 Rue Lepic is free.");
  database().forget({.context = kContext, .key = "address"});
  EXPECT_THAT(contents(), ElementsAre("Shipping to [forgotten] is free."));
}

using PrefixForget = RulesTest;

TEST_F(PrefixForget, PutsNoUsersValueInAnothersRowsAndIsUndoneEverywhere) {
  const auto mail = [](int user) { return fmt::format("user{}@example.com", user); };
  for (int i = 0; i < 5; ++i) {
    write({.context = fmt::format("users/{}", i),
           .append = {user_message("Write to " + mail(i))},
           .set = {{.key = "mail", .value = json::quote(mail(i))}}});
  }
  const Forgotten done = database().forget({.prefix = "users", .key = "mail"});
  for (int i = 0; i < 5; ++i) {
    const auto holds_it = [&](const auto& row) {
      return row.second.find(mail(i)) != row.second.npos;
    };
    EXPECT_EQ(std::ranges::count_if(rows(), holds_it), 2);
  }
  const Receipt& first = done.receipts.at(0).first;
  EXPECT_EQ(first.prefix, "users");
  EXPECT_EQ(
      unforget(repository(), {.context = first.context, .receipt = first.id, .prefix = "users"})
          .size(),
      5);
  EXPECT_THAT(contents("", "users/4"), ElementsAre("Write to " + mail(4)));
}

}  // namespace
}  // namespace ctxvc::testing
