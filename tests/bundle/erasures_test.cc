// A copy brings nothing back to the origin, and takes nothing more from it.

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "tests/bundle/sites.h"

namespace ctxvc::testing {
namespace {

using Copies = TwoSites;

TEST_F(Copies, ABranchThatAForgetNeverSawIsWithheld) {
  origin.say("Hello");
  origin.branch("old");
  origin.say("My locker is 4471-B.", {.branch = "old"});
  laptop.pull(origin);
  origin.delete_branch("old");
  origin.database().collect_garbage();
  wait(1min);
  origin.forget_text("4471-B");
  wait(1min);
  laptop.say("Good news");

  const auto outcomes = origin.pull(laptop).refs;
  EXPECT_EQ(std::ranges::find(outcomes, "old", &bundle::Unbundled::Moved::name)->outcome,
            "withheld");
  EXPECT_FALSE(origin.any_row_holds("4471-B"));
  EXPECT_THAT(origin.contents(), ElementsAre("Hello", "Good news"));

  bundle::unbundle(origin.repository(), {.bytes = origin.missing(laptop), .with_doubtful = true});
  EXPECT_EQ(origin.contents("old").size(), 2);
}

TEST_F(Copies, OneThatLacksThePolicyCutsNoMoreAtEitherEnd) {
  committed(origin.database().set_policy("rules", "fields: {task: {state: {values: [cancelled]}}}",
                                         "", {}));
  committed(origin.database().inherit({Site::kContext, "rules"}));
  origin.set({.key = "state", .value = R"("cancelled")"});
  origin.say("Was it cancelled?");
  laptop.pull(origin);
  origin.forget_key("state", 1h);
  laptop.pull(origin);
  wait(2h);
  origin.pull(laptop);
  EXPECT_THAT(origin.contents(), ElementsAre("Was it cancelled?"));
}

TEST_F(Copies, ARemovedLinkStaysRemovedOnOlderBranches) {
  for (Site* site : {&origin, &laptop})
    site->write({.context = "kb", .set = {{.key = "fee", .value = "5"}}});
  committed(origin.database().inherit({Site::kContext, "kb"}));
  origin.branch("old");
  laptop.pull(origin);
  ASSERT_TRUE(laptop.facts("old").contains("fee"));
  wait(1min);
  committed(origin.database().inherit({.context = Site::kContext, .from = "kb", .remove = true}));
  laptop.pull(origin);
  EXPECT_FALSE(laptop.facts("old").contains("fee"));
  laptop.take(origin.pack(), "fresh");
  EXPECT_FALSE(laptop.facts("old", "fresh").contains("fee"));
}

}  // namespace
}  // namespace ctxvc::testing
