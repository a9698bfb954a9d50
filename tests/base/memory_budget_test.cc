#include "base/memory_budget.h"

#include <future>
#include <random>

#include "base/limits.h"
#include "tests/support/errors.h"

namespace ctxvc {
namespace {

using limits::kMiB;

TEST(MemoryBudget, LargeChargesAreRefusedBeforeSmallerOnes) {
  MemoryBudget budget(256 * kMiB);
  std::vector<MemoryCharge> charges;
  while (charges.emplace_back(budget).try_resize(20 * kMiB)) continue;
  EXPECT_EQ(budget.used_bytes(), 220 * kMiB);
  EXPECT_FAILS(charges.back().resize(20 * kMiB), kUnavailable, "memory_budget");
  EXPECT_TRUE(charges.back().try_resize(4 * kMiB));
  charges.back().force(500 * kMiB);
  EXPECT_FALSE(MemoryCharge(budget).try_resize(MemoryBudget::kUnitBytes));
  EXPECT_TRUE(MemoryCharge(budget).try_resize(MemoryBudget::kUnitBytes - 1));
  charges.clear();
  EXPECT_EQ(budget.used_bytes(), 0);
}

TEST(MemoryBudget, OneCallMayExceedItAndLeavesRoomForTheLargestRequest) {
  MemoryBudget budget(256 * kMiB);
  MemoryCharge upload = MemoryCharge::for_this_call(budget);
  MemoryCharge view = MemoryCharge::for_this_call(budget);
  MemoryCharge request(budget);
  EXPECT_TRUE(upload.try_resize(1024 * kMiB));
  EXPECT_TRUE(request.try_resize(budget.cost_of_request(limits::kRequestBytesMax)));
  EXPECT_TRUE(view.try_resize(300 * kMiB));
  request.force(0);
  const auto another_call = [&] {
    return MemoryCharge::for_this_call(budget).try_resize(300 * kMiB);
  };
  EXPECT_FALSE(std::async(std::launch::async, another_call).get());
}

TEST(MemoryBudget, AllButTheLargestHolderStayWithinIt) {
  std::mt19937 dice(1);
  MemoryBudget budget(256 * kMiB);
  std::vector<MemoryCharge> charges;
  for (int step = 0; step < 5000; ++step) {
    if (charges.size() < 30) charges.emplace_back(budget);
    const auto chosen = charges.begin() + std::ssize(charges) * (dice() % 100) / 100;
    if (dice() % 3 == 0) {
      charges.erase(chosen);
    } else {
      std::ignore = chosen->try_resize(kMiB << dice() % 10);
    }
    size_t total = 0;
    size_t largest = 0;
    for (const MemoryCharge& each : charges) {
      total += each.bytes();
      largest = std::max(largest, each.bytes());
    }
    ASSERT_EQ(budget.used_bytes(), total);
    ASSERT_LE(total, std::max(budget.bytes_max(), budget.bytes_max() / 2 + largest));
  }
}

}  // namespace
}  // namespace ctxvc
