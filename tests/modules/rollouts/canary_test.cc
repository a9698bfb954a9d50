#include "engine/database/database.h"
#include "tests/modules/rollouts/fixture.h"

namespace ctxvc::testing {
namespace {

using Kind = FeedbackKind;

class Canary : public RolloutTest {
 protected:
  Strings on_v4(Strings names) {
    std::erase_if(names, [&](const std::string& name) { return days(name) != "30"; });
    std::ranges::sort(names);
    return names;
  }
};

TEST_F(Canary, AShareIsAsLargeAsAsked) {
  const Link link{"kb", "v3", "v4", 5};
  int picked = 0;
  for (int i = 0; i < 20'000; ++i)
    picked += engine().picks_canary(link, "chat/" + std::to_string(i)) ? 1 : 0;
  EXPECT_NEAR(picked, 1000, 100);
}

TEST_F(Canary, AGreaterShareKeepsThoseInItWhoeverHoldsTheLink) {
  link("prod", "kb", "v3", "v4", 20);
  const Strings names = chats(60);
  const Strings few = on_v4(names);
  link("prod", "kb", "", "", 60);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3", "v4", 60}));
  const Strings more = on_v4(names);
  EXPECT_GT(few.size(), 0);
  EXPECT_GT(more.size(), few.size());
  EXPECT_LT(more.size(), names.size());
  EXPECT_TRUE(std::ranges::includes(more, few));
  for (const std::string& name : names) link(name, "kb", "v3", "v4", 20);
  EXPECT_EQ(on_v4(names), few);
  EXPECT_EQ(damage(), Strings{});
}

TEST_F(Canary, BadRequestsChangeNothing) {
  link("prod", "kb", "v3");
  EXPECT_FAILS(link("prod", "kb", "", "v4"), kInvalid, "`percent`");
  EXPECT_FAILS(link("prod", "kb", "", "", 5), kInvalid, "`canary`");
  EXPECT_FAILS(link("prod", "kb", "", "v4", 101), kInvalid, "at most 100");
  EXPECT_FAILS(link("prod", "kb", "", "v3", 5), kInvalid, "anyway");
  EXPECT_FAILS(link("prod", "kb", "main", "v3", 5), kInvalid, "same commit as 'main'");
  EXPECT_FAILS(link("prod", "kb", "", "v9", 5), kNotFound, "v9");
  EXPECT_FAILS(report(), kNotFound, "`canary`");
  EXPECT_EQ(link_of("prod"), (Link{"kb", "v3"}));
  link("prod", "kb", "", "v4", 0, true);
  EXPECT_FAILS(link("prod", "kb", "", "v4"), kInvalid, "`percent`");
}

TEST_F(Canary, OldRevisionsWhyAndSinceKnowWhatWasInForce) {
  link("prod", "kb", "v3", "v4", 100);
  const std::string chat = chats(1)[0];
  const render::Prompt given = prompt(chat).value();
  const std::string metadata = R"({"receipt":)" + given.receipt + "}";
  write({.context = chat, .options = {.metadata = metadata}, .set = {{"said", "1"}}});
  const Snapshot held = read("", chat);
  report("prod", Action::kWithdraw);
  EXPECT_EQ(days(chat), "14");
  EXPECT_EQ(days(chat, "main~0"), "30");
  const Why explained = database().why(chat, "main");
  EXPECT_EQ(explained.note, "");
  EXPECT_EQ(explained.prompt.value().text, given.text);
  EXPECT_TRUE(
      database().show({.context = chat, .since = held.commit.hex(), .epoch = held.epoch}).reset);
}

TEST_F(Canary, SearchSeesBothArms) {
  link("prod", "kb", "v3", "v4", 50);
  chats(12);
  for (const char* words : {"14", "30"})
    EXPECT_EQ(database().search({.text = words, .prefix = "chat"}).total, 1) << words;
}

TEST_F(Canary, ATagOfTheHolderAndACanaryThatIsGoneReadTheStableArm) {
  link("prod", "kb", "v3", "v4", 100);
  database().refs({.kind = RefKind::kTag, .context = "prod", .name = "r1"});
  link("frozen", "prod", "r1");
  EXPECT_EQ(days("frozen"), "14");
  database().refs({.kind = RefKind::kTag, .context = "kb", .name = "v4", .remove = true});
  EXPECT_EQ(days("prod"), "14");
  EXPECT_FAILS(report("prod", Action::kPromote), kNotFound, "is gone");
}

TEST_F(Canary, EachArmIsCountedAcrossARestartUntilTheRolloutEnds) {
  link("prod", "kb", "v3", "bad", 50);
  const Strings names = chats(20);
  uint64_t picked = 0;
  for (const std::string& name : names) {
    picked += prompt(name) ? 0 : 1;
    write({.context = name, .set = {{"k", "1"}}});
    EXPECT_FAILS(write({.context = name, .set = {{"days", "0"}}}), kInvalid, "policy refuses");
    database().validate(name, "main~1");
  }
  keep();
  restart();
  database().validate(names[0], "");
  const Counts counts = report().counts;
  ASSERT_GT(picked, 0);
  EXPECT_EQ(counts.canary.red, counts.canary.validations);
  EXPECT_EQ(counts.canary.accepted, picked);
  EXPECT_EQ(counts.canary.refused, picked);
  EXPECT_EQ(counts.stable.accepted, 20 - picked);
  EXPECT_EQ(counts.stable.red, 0);
  EXPECT_EQ(counts.stable.validations + counts.canary.validations, 21);

  EXPECT_EQ(report("prod", Action::kPromote).counts.canary.accepted, picked);
  EXPECT_EQ(link_of("prod"), (Link{"kb", "bad"}));
  EXPECT_EQ(rows("H"), Rows{});
  link("prod", "kb", "v3", "bad", 50);
  EXPECT_EQ(report().counts.since, kNever);
}

TEST_F(Canary, DirectLinksShareTheirCountsUntilTheLastHasGone) {
  const Strings names = chats(2, "");
  for (const std::string& name : names) {
    link(name, "kb", "v3", "v4", 100);
    prompt(name);
  }
  report(names[0], Action::kWithdraw);
  keep();
  EXPECT_EQ(report(names[1]).counts.canary.validations, 2);
  repository().open(names[1]).drop();
  keep();
  EXPECT_EQ(rows("H"), Rows{});
}

TEST_F(Canary, TwoLedgersAddToOneRow) {
  CountStore one(repository().counters());
  CountStore other(repository().counters());
  one.add({.tag = 1}, {}, {.shadowed = 2});
  other.add({.tag = 1}, {}, {.shadowed = 3});
  one.save();
  other.save();
  EXPECT_EQ(one.read({.tag = 1}).shadowed, 5);
}

TEST_F(Canary, AShadowIsComparedButNeverServed) {
  release("same", "14");
  const std::string chat = chats(1)[0];
  for (const auto& [canary, differences, red] :
       {std::tuple("same", 0, 0), std::tuple("v4", 1, 0), std::tuple("bad", 1, 1)}) {
    link("prod", "kb", "v3", canary, 0, true);
    EXPECT_THAT(prompt(chat).value().text, HasSubstr(">14<"));
    const Counts counts = report().counts;
    EXPECT_EQ(counts.shadowed, 1);
    EXPECT_EQ(counts.differences, differences) << canary;
    EXPECT_EQ(counts.canary.red, red) << canary;
    EXPECT_EQ(counts.stable.validations, 1);
  }
}

TEST_F(Canary, AShadowThatThrowsLeavesTheCallerAlone) {
  use_policy("render: {budget: 1}", "kb");
  const std::string chat = chats(1, "")[0];
  link(chat, "kb", "v3", "main", 0, true);
  EXPECT_TRUE(prompt(chat));
  EXPECT_EQ(report(chat).counts.canary.red, 1);
}

TEST_F(Canary, FeedbackIsANoteAndCountsOnceForTheArmOfItsReply) {
  link("prod", "kb", "v3", "v4", 0.0001);
  const std::string chat = chats(1)[0];
  const std::string metadata = R"({"receipt":)" + prompt(chat).value().receipt + "}";
  link("prod", "kb", "", "", 100);
  write({.context = chat, .options = {.metadata = metadata}, .set = {{"said", "1"}}});
  write({.context = chat, .set = {{"said", "2"}}});
  for (int i = 0; i < 2; ++i)
    database().feedback({chat, Kind::kWrongFact, "main~1", "Not \"14\"", "days", "", "r1"});
  database().feedback({chat, Kind::kSuccess});

  const NoteList list = database().notes({chat, "main~1"});
  ASSERT_EQ(list.notes.size(), 1);
  EXPECT_EQ(list.notes[0].content->bytes,
            R"({"feedback":{"kind":"wrong_fact","text":"Not \"14\"","key":"days"}})");
  const Counts counts = report().counts;
  EXPECT_EQ(counts.stable.failures, 1);
  EXPECT_EQ(counts.stable.successes + counts.canary.failures, 0);
  EXPECT_EQ(counts.canary.successes, 1);
}

}  // namespace
}  // namespace ctxvc::testing
