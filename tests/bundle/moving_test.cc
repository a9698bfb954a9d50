#include "engine/context/writing/ruled_draft.h"
#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/retain.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/history/job_commits.h"
#include "engine/repository/listing/contexts.h"
#include "tests/bundle/sites.h"

namespace ctxvc::testing {
namespace {

constexpr std::string_view kChat = Site::kContext;

class Moving : public TwoSites {
 protected:
  Moving() {
    origin.set({.key = "email", .value = R"("ada@example.com")", .source = "user:chat"});
    origin.say("Write to ada@example.com on Mill Lane");
    wait(1s);
  }

  static void expect_nothing_of_the_email(Site& site) {
    EXPECT_EQ(site.contents().at(0), "Write to [forgotten] on Mill Lane");
    EXPECT_FALSE(site.any_row_holds("ada@"));
  }
};

TEST_F(Moving, APatchKeepsItsConditionThroughATrimAndABundle) {
  origin.set({.key = "label", .value = "1", .when = "{fact: intent, is: return}"});
  for (const char* text : {"one", "two"}) origin.say(text);
  wait(48h);
  origin.trim();
  laptop.pull(origin);
  EXPECT_EQ(laptop.database().get(kChat, "label", "").when->bytes,
            R"({"fact":"intent","is":"return"})");
}

TEST_F(Moving, ACopyHasTheIdsRefsNotesAuditAndPrompts) {
  ASSERT_TRUE(origin.database().set_policy(kChat, "kinds: {mood: {factor: 0.5}}", "", {}).index() ==
              0);
  origin.tag("v1");
  origin.branch("side");
  origin.say("aside", {.branch = "side", .author = "bo"});
  origin.set({.key = "gone", .value = R"("secret value")"});
  origin.forget_key("gone");
  // It loses, so only the journal has it, and the prompt tells of it.
  origin.try_commit({.set = {{.key = "email", .value = R"("x@web")", .source = "web:x"}}});
  const auto prompt = std::get<render::Prompt>(origin.database().render(kChat, "", {}));
  ASSERT_THAT(prompt.receipt, HasSubstr("journal"));
  origin.write({.append = {R"({"role":"assistant","content":"ok"})"},
                .provenance = {.receipt = prompt.receipt}});
  origin.database().notes({kChat, "v1", R"({"score":1})", "bo"});

  const std::string whole = origin.pack();
  for (const char* name : {"chat", "second"}) {
    laptop.take(whole, name);
    for (const char* rev : {"main", "side", "v1", "turn:1"}) {
      EXPECT_EQ(laptop.read(rev, name).commit, origin.head(rev));
      EXPECT_EQ(laptop.contents(rev, name), origin.contents(rev));
      EXPECT_EQ(laptop.facts(rev, name), origin.facts(rev));
    }
    EXPECT_EQ(laptop.database().notes({name, "v1"}).notes.at(0).author, "bo");
    const Audit erasure_index = laptop.database().audit(name, "", "");
    EXPECT_EQ(erasure_index.decisions.at(0).offered.value->bytes, R"("x@web")");
    EXPECT_EQ(erasure_index.erasures.at(0).reason, "asked");
    const Why again = laptop.database().why(name, "main");
    EXPECT_EQ(again.note, "");
    EXPECT_TRUE(again.prompt);
  }
  EXPECT_EQ(laptop.read().incarnation, origin.read().incarnation);
  EXPECT_NE(laptop.read("", "second").incarnation, origin.read().incarnation);

  const Rows before = laptop.rows();
  laptop.take(whole);
  laptop.pull(origin);
  EXPECT_EQ(laptop.rows(), before);
}

TEST_F(Moving, OnlyWhatIsMissingIsSentAndWatchersFollow) {
  laptop.pull(origin);
  const std::string cursor = laptop.database().events_since({.context = kChat}).cursor;
  origin.say("news");
  const std::string part = laptop.missing(origin);
  EXPECT_EQ(part.find("Mill Lane"), std::string::npos);
  EXPECT_THAT(refusal([&] { laptop.take(part, "other"); }), HasSubstr("get a whole bundle"));
  EXPECT_EQ(std::get<bundle::Unbundled>(laptop.take(part)).commits, 1);
  EXPECT_EQ(
      laptop.database().events_since({.context = kChat, .cursor = cursor}).events.at(0).commit->id,
      origin.head());
  laptop.say("reply");
  EXPECT_EQ(laptop.pull(origin).refs.at(0).outcome, "ahead");
  EXPECT_EQ(origin.pull(laptop).refs.at(0).outcome, "moved");
  EXPECT_THAT(laptop.context_names(), ElementsAre("chat"));
}

TEST_F(Moving, HousekeepingDecidesNothing) {
  origin.set({.key = "stock", .value = "3", .ttl = 1min});
  laptop.pull(origin);
  wait(2min);
  ASSERT_NE(laptop.head(), origin.head());
  EXPECT_EQ(laptop.pull(origin).refs.at(0).outcome, "unchanged");
  origin.say("more");
  EXPECT_EQ(origin.pull(laptop).refs.at(0).outcome, "ahead");
  EXPECT_EQ(laptop.pull(origin).refs.at(0).outcome, "moved");
  EXPECT_EQ(laptop.head(), origin.head());
}

TEST_F(Moving, JobsDecideNothingButDeadlinesDo) {
  const auto schedule = [](Site& site, std::string_view author, std::string_view value) {
    Transaction transaction = site.repository().open(kChat);
    RuledDraft draft(site.engine(), *transaction, kMainBranch, transaction.now(),
                     {Origin::kScheduler, author});
    draft.draft().apply(
        FactChange{"made", draft.make({.key = "made", .value = value, .source = "model:job"})});
    draft.finish(RuledDraft::Checks::kOneStep, "Make it");
    transaction.save();
  };
  for (int round = 0; round < 2; ++round) {
    laptop.pull(origin);
    schedule(origin, "anchors", "1");
    schedule(laptop, "anchors", "2");
    EXPECT_EQ(laptop.pull(origin).refs.at(0).outcome, "unchanged");
    origin.say("more");
    EXPECT_EQ(origin.pull(laptop).refs.at(0).outcome, "ahead");
    EXPECT_EQ(laptop.pull(origin).refs.at(0).outcome, "moved");
    EXPECT_EQ(laptop.head(), origin.head());
  }
  schedule(laptop, kSchedulerAuthor, "3");
  origin.say("again");
  EXPECT_THAT(refusal([&] { origin.pull(laptop); }), HasSubstr("diverged"));
  EXPECT_THAT(refusal([&] { laptop.pull(origin); }), HasSubstr("diverged"));
}

TEST_F(Moving, DivergenceIsAConflictAndForceLosesNothing) {
  laptop.pull(origin);
  origin.say("theirs");
  laptop.say("ours");
  const Rows before = laptop.rows();
  EXPECT_THAT(refusal([&] { laptop.pull(origin); }), HasSubstr("'main' has diverged"));
  EXPECT_EQ(laptop.rows(), before);
  const std::string kept = laptop.pull(origin, true).refs.at(0).kept_as;
  committed(laptop.try_merge(kept));
  origin.pull(laptop);
  EXPECT_THAT(origin.contents(), ElementsAre(HasSubstr("Write"), "theirs", "ours"));
}

TEST_F(Moving, ABranchDoesNotMoveToWhereItsPastIsASecondParent) {
  origin.branch("side");
  origin.say("on main");
  laptop.pull(origin);
  laptop.say("on the side", {.branch = "side"});
  committed(laptop.try_merge("side"));
  origin.say("unmerged", {.branch = "side"});
  laptop.delete_branch("side");
  origin.pull(laptop);
  laptop.pull(origin);
  committed(laptop.try_merge("side"));
  laptop.delete_branch("side");
  laptop.branch("side");
  EXPECT_THAT(refusal([&] { origin.pull(laptop); }), HasSubstr("'side' has diverged"));
}

TEST_F(Moving, UnrelatedHistoriesAreRefused) {
  laptop.say("another conversation");
  EXPECT_THAT(refusal([&] { laptop.pull(origin, true); }), HasSubstr("no history in common"));
  EXPECT_THAT(refusal([&] { laptop.take(origin.pack(), "", true); }),
              HasSubstr("no history in common"));
}

TEST_F(Moving, AnErasureTravelsEvenWithAConflictAndNoOldBundleUndoesIt) {
  origin.branch("side");
  origin.say("again: ada@example.com", {.branch = "side"});
  const std::string old = origin.pack();
  laptop.take(old);
  laptop.set({.key = "gist", .value = R"("she has mail")", .derived_from = {"email"}});
  origin.delete_branch("side");
  origin.database().collect_garbage();
  origin.say("diverged");
  origin.forget_key("email");

  origin.take(old, "", true);
  EXPECT_EQ(origin.contents("side").back(), "again: [forgotten]");
  origin.take(origin.missing(laptop), "", true);
  expect_nothing_of_the_email(origin);
  EXPECT_FALSE(origin.any_row_holds("has mail"));

  laptop.say("diverged again");
  origin.say("and again");
  EXPECT_TRUE(std::holds_alternative<Conflict>(laptop.try_pull(origin)));
  expect_nothing_of_the_email(laptop);
  EXPECT_FALSE(laptop.any_row_holds("has mail"));
  EXPECT_EQ(laptop.database().audit(kChat, "", "").erasures.at(0).reason, "asked");
}

TEST_F(Moving, ATextThatWasOnlyEverAWholeValueIsFoundInWhatTheOtherCopyWrote) {
  origin.set({.key = "code", .value = R"("quokka-7731")"});
  origin.set({.key = "verdict", .value = R"("approved")", .derived_from = {"code"}});
  origin.set({.key = "pin", .value = "90417733"});
  origin.set({.key = "word", .value = R"("wombat-12")"});
  laptop.pull(origin);
  laptop.say("quokka-7731 is approved, as are 90417733 and wombat-12");
  wait(1s);
  origin.forget_text("quokka-7731");
  origin.forget_text("90417733", 1h);
  const std::string unaware = laptop.pack();
  laptop.pull(origin);
  EXPECT_EQ(laptop.contents().back(), "[forgotten] is approved, as are [forgotten] and wombat-12");
  EXPECT_FALSE(laptop.any_row_holds("quokka"));

  origin.forget_text("wombat-12");
  origin.take(unaware);
  EXPECT_EQ(origin.contents().back(),
            "[forgotten] is approved, as are [forgotten] and [forgotten]");
  EXPECT_FALSE(origin.any_row_holds("wombat"));
}

TEST_F(Moving, APullBringsNoCopyOfWhatOnlyTheReceiverForgot) {
  laptop.pull(origin);
  origin.say("before: ada@example.com, Mill Lane");
  wait(1s);
  laptop.forget_key("email");
  laptop.forget_text("Mill Lane");
  wait(1s);
  origin.say("after: ada@example.com, Mill Lane");
  origin.set({.key = "email", .value = R"("new@example.org")", .source = "user:chat"});
  EXPECT_THAT(laptop.pull(origin).unmatched, IsEmpty());
  EXPECT_EQ(laptop.facts().at("email"), R"("new@example.org")");
  EXPECT_EQ(laptop.contents().back(), "after: [forgotten], [forgotten]");
  EXPECT_EQ(laptop.missing(origin).find("ada@"), std::string::npos);
  origin.pull(laptop);
  EXPECT_EQ(origin.contents(), laptop.contents());
  for (Site* site : {&laptop, &origin}) {
    for (const char* text : {"ada@", "Mill"}) EXPECT_FALSE(site->any_row_holds(text)) << text;
  }
}

TEST_F(Moving, ACopyLosesWhatItRepeatedBeforeItHeardOfAnErasure) {
  laptop.pull(origin);
  origin.forget_key("email");
  wait(1s);
  laptop.say("still ada@example.com");
  laptop.pull(origin);
  EXPECT_FALSE(laptop.any_row_holds("ada@"));
  laptop.say("told again: ada@example.com");
  origin.pull(laptop);
  EXPECT_EQ(origin.contents().back(), "told again: ada@example.com");
}

TEST_F(Moving, AnErasureThatNeitherCopyCanMatchIsReported) {
  laptop.pull(origin);
  laptop.branch("own");
  const auto forget_a_text_written_twice = [&](const std::string& text) {
    origin.say("theirs: " + text);
    laptop.say("ours: " + text, {.branch = "own"});
    wait(1s);
    return laptop.forget_text(text);
  };
  const Serial pulled_over = forget_a_text_written_twice("wombat-12");
  EXPECT_THAT(laptop.pull(origin).unmatched, ElementsAre(pulled_over));
  wait(1s);
  origin.say("later");
  EXPECT_THAT(laptop.pull(origin).unmatched, IsEmpty());
  // The sender of the erasure has searched all that is here.
  EXPECT_THAT(origin.pull(laptop).unmatched, IsEmpty());

  forget_a_text_written_twice("quokka-7731");
  EXPECT_EQ(origin.pull(laptop).unmatched.size(), 1);
  laptop.pull(origin);

  // As in a push, which first takes the receiver's erasures alone.
  const Serial pushed_over = forget_a_text_written_twice("numbat-3");
  origin.take(
      bundle::Transfers(laptop.repository()).send(kChat, origin.inventory(), true, "").data);
  EXPECT_THAT(laptop.pull(origin).unmatched, ElementsAre(pushed_over));
}

TEST_F(Moving, AnOldBundleUndoesNoErasureThroughADropOrAnotherName) {
  const std::string old = origin.pack();
  origin.forget_key("email");
  const std::string current = origin.pack();
  EXPECT_THAT(refusal([&] { origin.take(old, "second"); }), HasSubstr("was forgotten"));
  origin.database().drop(kChat);
  EXPECT_THAT(refusal([&] { origin.take(old); }), HasSubstr("was forgotten"));
  EXPECT_THAT(origin.context_names(), IsEmpty());
  origin.take(current);
  expect_nothing_of_the_email(origin);
  origin.take(old, "forced", true);
  EXPECT_TRUE(origin.any_row_holds("ada@"));
}

TEST_F(Moving, HiddenBytesStayHomeAndACopysTimerUndoesNoRestore) {
  origin.forget_key("email", 1h);
  EXPECT_EQ(origin.pack().find("ada@"), std::string::npos);
  laptop.pull(origin);
  expect_nothing_of_the_email(laptop);
  EXPECT_THAT(laptop.damage(), IsEmpty());
  origin.pull(laptop);
  unforget(origin.repository(), {kChat, "email", {}});
  wait(2h);
  origin.pull(laptop);
  EXPECT_EQ(origin.facts().size(), 1);
  EXPECT_THAT(origin.contents().at(0), HasSubstr("ada@example.com"));
}

TEST_F(Moving, ACopyThatHasTheBytesHidesAndRestoresWithTheOrigin) {
  laptop.pull(origin);
  origin.forget_key("email", 1h);
  laptop.pull(origin);
  EXPECT_EQ(laptop.contents(), origin.contents());
  unforget(origin.repository(), {kChat, "email", {}});
  laptop.pull(origin);
  wait(2h);
  EXPECT_THAT(laptop.contents().at(0), HasSubstr("ada@example.com"));
}

TEST_F(Moving, TrimmedHistoryIsCarriedAndDoesNotComeBack) {
  origin.set({.key = "draft", .value = R"("first try")"});
  origin.tag("v1", "main~1");
  origin.set({.key = "draft", .value = R"("second try")"});
  origin.say("last of the old");
  laptop.pull(origin);
  wait(1h);
  origin.trim();
  ASSERT_FALSE(origin.any_row_holds("first try"));

  laptop.say("new");
  origin.take(laptop.pack());
  EXPECT_EQ(origin.head(), laptop.head());
  EXPECT_FALSE(origin.any_row_holds("first try"));
  origin.say("newer");
  laptop.pull(origin);
  EXPECT_EQ(laptop.contents(), origin.contents());

  laptop.take(origin.pack(), "sealed");
  EXPECT_EQ(laptop.contents("", "sealed"), origin.contents());
  EXPECT_EQ(laptop.read("main~2", "sealed").commit, origin.head("main~2"));
  EXPECT_EQ(laptop.facts("v1", "sealed"), origin.facts("v1"));
}

TEST_F(Moving, InheritedFactsReadAsTheyDidOnceTheAncestorIsThere) {
  origin.write({.context = "kb", .set = {{.key = "rate", .value = "1"}}});
  committed(origin.database().inherit({.context = kChat, .from = "kb"}));
  origin.tag("then");
  origin.write({.context = "kb", .set = {{.key = "rate", .value = "2"}}});
  const std::string child = origin.pack();
  EXPECT_THAT(refusal([&] {
                bundle::unbundle(laptop.repository(), {child, "t1/c", "t1"});
              }),
              HasSubstr("not under 't1'"));
  EXPECT_THAT(laptop.pull(origin).inherits, ElementsAre("kb"));
  laptop.take(origin.pack("", "kb"));
  wait(1h);
  const RetentionRule rule{"kb", 1min, 1min};
  retain(laptop.repository(), {&rule, 1}, false);
  EXPECT_EQ(laptop.facts("then").at("rate"), "1");
  EXPECT_EQ(laptop.facts().at("rate"), "2");
}

TEST_F(Moving, ALongHistoryGoesInPagesAndGetsItsCheckpoints) {
  for (int i = 0; i < 1500; ++i) origin.set({.key = "n", .value = std::to_string(i)});
  for (int i = 0; i < 3; ++i) origin.say(std::string(3 << 20, 'x'));
  origin.set({.key = "stock", .value = "3", .ttl = 1min});
  laptop.pull(origin);
  EXPECT_EQ(laptop.facts("main~700"), origin.facts("main~700"));
  EXPECT_FALSE(laptop.rows(keys::of(laptop.read().incarnation, keys::Row::kCheckpoint)).empty());
  laptop.restart();
  const CommitId before = laptop.head();
  wait(2min);
  EXPECT_NE(laptop.head(), before);

  bundle::Transfers transfers(origin.repository());
  const std::string next = transfers.send(kChat, "", false, "").next;
  EXPECT_THAT(refusal([&] { transfers.send("other", "", false, next); }), HasSubstr("unknown"));
  origin.forget_key("email", 1h);
  EXPECT_THAT(refusal([&] { transfers.send(kChat, "", false, next); }), HasSubstr("try again"));
}

TEST_F(Moving, UploadsAreBoundedAndGivenUp) {
  const std::string whole = origin.pack();
  bundle::Transfers transfers(laptop.repository());
  std::string upload;
  for (int i = 0; i < 16; ++i) upload = transfers.hold({whole.substr(0, 40)}, "");
  EXPECT_THAT(refusal([&] { transfers.hold({whole}, ""); }), HasSubstr("on their way"));
  EXPECT_THAT(laptop.context_names(), IsEmpty());
  transfers.finish({whole.substr(40)}, upload);
  EXPECT_EQ(laptop.head(), origin.head());
  upload = transfers.hold({whole}, "");
  wait(1min);
  EXPECT_THAT(refusal([&] { transfers.finish({}, upload); }), HasSubstr("start again"));
}

}  // namespace
}  // namespace ctxvc::testing
