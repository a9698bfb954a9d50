#include "base/fair_share.h"

#include <gtest/gtest.h>

#include <list>
#include <random>
#include <vector>

namespace ctxvc {
namespace {

size_t take_all(FairShare& shares, const CallerId& caller, std::list<FairShare::Slot>& into) {
  size_t taken = 0;
  for (; auto slot = shares.try_take(caller); ++taken) into.push_back(std::move(*slot));
  return taken;
}

TEST(FairShare, AGreedyTokenLeavesRoomAndTheOperatorTakesWhatIsFree) {
  FairShare shares(16);
  std::list<FairShare::Slot> slots;
  EXPECT_EQ(take_all(shares, {"a"}, slots), 12);
  EXPECT_EQ(take_all(shares, {"b"}, slots), 3);
  EXPECT_EQ(take_all(shares, {"c"}, slots), 1);
  EXPECT_EQ(take_all(shares, {}, slots), 0);
  slots.clear();
  EXPECT_EQ(shares.held_by({"a"}), 0);
  EXPECT_EQ(take_all(shares, {}, slots), 16);
}

TEST(FairShare, TwoGreedyTokensEndWithEqualSharesWhoeverCameFirst) {
  std::mt19937 dice(1);
  FairShare shares(700);
  std::list<FairShare::Slot> slots;
  take_all(shares, {"first"}, slots);
  for (int step = 0; step < 5000; ++step) {
    slots.erase(std::next(slots.begin(), static_cast<ptrdiff_t>(dice() % slots.size())));
    take_all(shares, {"first"}, slots);
    take_all(shares, {"second"}, slots);
    ASSERT_TRUE(shares.try_take({"newcomer"}));
  }
  EXPECT_NEAR(shares.held_by({"first"}), 300, 3);
  EXPECT_NEAR(shares.held_by({"second"}), 300, 3);
}

}  // namespace
}  // namespace ctxvc
