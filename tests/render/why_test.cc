#include "engine/database/database.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/listing/contexts.h"
#include "tests/render/checks.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;

class WhyTest : public RenderTest {
 protected:
  Committed teach(std::string_view value, std::string_view context = "rules",
                  std::string_view to = "") {
    return write({.context = context,
                  .options = {.branch = to},
                  .set = {{.key = "window", .value = value}}});
  }
  std::string reply(Provenance provenance, std::string_view metadata = "") {
    return write({.options = {.metadata = metadata},
                  .append = {said("assistant", "Thirty days")},
                  .provenance = std::move(provenance)})
        .commit.hex();
  }
};

TEST_F(WhyTest, ReproducesThePromptAfterTheKnowledgeHasMovedOn) {
  teach(R"("ten days")");
  committed(database().inherit({kContext, "rules"}));
  set({.key = "stock", .value = "12", .ttl = 1h});
  say("How long?");
  teach(R"("thirty days")");
  try_commit({.set = {{.key = "stock", .value = "1", .source = "web:page"}}});
  const Prompt given = prompt(Format::kAnthropic, 900);
  ASSERT_THAT(whole(given), AllOf(HasSubstr("thirty days"), HasSubstr("<conflict")));
  teach(R"("sixty days")");
  const std::string commit =
      reply({given.receipt, "trace-9", {"window"}}, R"({"model":"m","trace_id":1})");
  clock_.advance(2h);
  sweep_all();
  restart();

  const Why answer = database().why(kContext, commit);
  EXPECT_EQ(answer.note, "");
  EXPECT_EQ(whole(answer.prompt.value()), whole(given));
  EXPECT_EQ(answer.trace_id, "trace-9");
  EXPECT_THAT(answer.relied_on, ElementsAre("window"));
  EXPECT_TRUE(any_row_holds(R"({"model":"m","receipt":{)"));
}

TEST_F(WhyTest, SaysWhatHasBeenForgottenOrDropped) {
  teach(R"("thirty days")");
  committed(database().inherit({kContext, "rules"}));
  say("I am Ada Quill");
  const std::string commit = reply({prompt().receipt});
  const auto expect = [&](const char* note, const char* gone) {
    const Why answer = database().why(kContext, commit);
    EXPECT_THAT(answer.note, HasSubstr(note));
    EXPECT_THAT(answer.prompt.value().text, AllOf(HasSubstr("I am"), Not(HasSubstr(gone))));
  };
  database().forget({.context = "rules", .key = "window"});
  expect("inherited has been forgotten", "thirty");
  database().drop("rules");
  expect("has been dropped", "thirty");
  database().forget({.context = kContext, .text = "Ada Quill", .grace = 0s});
  expect("has been forgotten, erased", "Ada");
}

TEST_F(WhyTest, WithNoReceiptItReconstructs) {
  say("Hi");
  EXPECT_FALSE(database().why(kContext, "").prompt);
  const Why answer = database().why(kContext, reply({}));
  EXPECT_THAT(answer.note, HasSubstr("reconstruction"));
  EXPECT_EQ(answer.prompt.value().text, "<user>Hi</user>\n");
}

TEST_F(WhyTest, AReceiptOpensNothingThatIsNotInherited) {
  const std::string inherited = teach(R"("thirty days")").commit.hex();
  committed(database().inherit({kContext, "rules", inherited}));
  const std::string receipt = prompt().receipt;
  const auto replaced = [](std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
  };
  const std::string later = replaced(receipt, inherited, teach(R"("unpublished")").commit.hex());
  std::string other = replaced(receipt, inherited, teach(R"("unpublished")", "other").commit.hex());
  other = replaced(other, read("", "rules").incarnation.hex(), read("", "other").incarnation.hex());
  for (const std::string& altered : {later, other}) {
    const Why answer = database().why(kContext, reply({altered}));
    EXPECT_THAT(answer.note, HasSubstr("is not inherited from"));
    EXPECT_THAT(answer.prompt.value().text, Not(HasSubstr("unpublished")));
  }
  EXPECT_THAT(database().why(kContext, reply({replaced(receipt, "verified", "inferred")})).note,
              HasSubstr("differs"));
}

TEST_F(WhyTest, AnIllFormedOrForeignReceiptIsRefused) {
  say("Hi");
  teach("1");
  EXPECT_FAILS(reply({"[]"}), kInvalid, "the receipt has no valid \"renderer\"");
  EXPECT_FAILS(reply({"{"}), kInvalid, "the receipt");
  EXPECT_FAILS(reply({prompt(Format::kXml, 99, "rules").receipt}), kInvalid,
               "not from context 'chat'");
  EXPECT_FAILS(reply({.trace_id = "t"}, "[1]"), kInvalid, "make it an object");
  EXPECT_EQ(history().size(), 1);
  EXPECT_THAT(database().why(kContext, reply({}, R"({"receipt":7})")).note,
              HasSubstr("can't be made again"));
}

TEST_F(WhyTest, RelyingOnAFactThatIsNotLiveRaisesAnAlert) {
  write({.set = {{.key = "live", .value = "1"},
                 {.key = "old", .value = "2", .ttl = 1s},
                 {.key = "gone", .value = "3"}}});
  database().forget({.context = kContext, .key = "gone"});
  clock_.advance(2s);
  reply({.relied_on = {"live", "old", "gone"}});
  std::map<std::string, Notice::Kind> alerts;
  for (const NoticeView& alert : database().audit(kContext, "", "").alerts) {
    alerts[alert.notice.key] = alert.notice.kind;
  }
  EXPECT_THAT(alerts, ElementsAre(std::pair("gone", Notice::Kind::kAskedForForgotten),
                                  std::pair("old", Notice::Kind::kReliedOnDeprecated)));
}

TEST_F(WhyTest, AReceiptOpensNothingThatABranchHeldBeforeItWasInherited) {
  const std::string earlier = teach(R"("withdrawn")").commit.hex();
  const std::string current = teach(R"("thirty days")").commit.hex();
  committed(database().inherit({"desk", "rules"}));
  clock_.advance(1h);
  const std::string last = teach(R"("sixty days")").commit.hex();
  clock_.advance(1h);
  committed(database().inherit({kContext, "desk"}));
  for (const std::string& old : {earlier, current}) {
    std::string receipt = prompt().receipt;
    const Why answer =
        database().why(kContext, reply({receipt.replace(receipt.find(last), last.size(), old)}));
    EXPECT_THAT(answer.note, HasSubstr("is not inherited from"));
    EXPECT_THAT(answer.prompt.value().text, Not(HasSubstr("window")));
  }
  EXPECT_EQ(database().why(kContext, reply({prompt().receipt})).note, "");
}

TEST_F(WhyTest, AReceiptOpensNothingThatAParentGainedAfterItsRemoval) {
  const std::string read = teach(R"("thirty days")").commit.hex();
  committed(database().inherit({kContext, "rules"}));
  std::string receipt = prompt().receipt;
  committed(database().inherit({.context = kContext, .from = "rules", .remove = true}));
  clock_.advance(1h);
  const std::string present = teach(R"("sixty days")").commit.hex();
  EXPECT_THAT(database().why(kContext, reply({receipt})).prompt.value().text, HasSubstr("thirty"));
  receipt.replace(receipt.find(read), read.size(), present);
  EXPECT_THAT(database().why(kContext, reply({receipt})).prompt.value().text,
              Not(HasSubstr("sixty")));
}

}  // namespace
}  // namespace ctxvc::testing
