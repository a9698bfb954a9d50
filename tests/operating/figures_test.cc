// The figures behind `status` and `du`, on a manual clock.
#include <fmt/core.h>

#include "engine/repository/collection/gc.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/listing/disk_use.h"
#include "engine/repository/scheduling/backlog.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;

class Figures : public EngineTest {
 protected:
  void forget_a_fact() {
    set({.key = "k", .value = "1"});
    database().forget({.context = kContext, .key = "k"});
  }

  // Hex digits, which compress to about half.
  void fill(const std::string& context, size_t bytes) {
    std::string text;
    while (text.size() < bytes) text += repository().random().draw<Salt>().hex();
    const std::string message = user_message(text);
    write({.context = context, .append = {message}});
  }
};

TEST_F(Figures, AnErasureIsOverdueUntilItsBytesHaveLeftTheFiles) {
  forget_a_fact();
  clock_.advance(24h - 1s);
  EXPECT_EQ(backlog_of(repository()).lag, 0s);
  clock_.advance(31s);
  EXPECT_EQ(backlog_of(repository()).lag, 30s);
  EXPECT_EQ(backlog_of(repository()).erasures_overdue, 0);
  clock_.advance(1min);
  EXPECT_EQ(backlog_of(repository()).erasures_overdue, 1);

  database().sweep();
  EXPECT_EQ(backlog_of(repository()).lag, 0s);
  EXPECT_EQ(backlog_of(repository()).purges, 1);
  EXPECT_EQ(backlog_of(repository()).erasures_overdue, 1);
  purge_pending(repository());
  EXPECT_EQ(backlog_of(repository()).purges, 0);
  EXPECT_EQ(backlog_of(repository()).erasures_overdue, 0);
}

TEST_F(Figures, WorkThatFailsAndIsPutOffStillLags) {
  forget_a_fact();
  const ContextId id = repository().open(kContext)->id();
  put_row(rows(keys::of(id, keys::Row::kRef)).begin()->first, "\xFF");
  restart();
  clock_.advance(25h);
  ASSERT_EQ(database().sweep().failures, 1);
  EXPECT_EQ(backlog_of(repository()).lag, 1h);
  EXPECT_EQ(backlog_of(repository()).erasures_overdue, 1);
}

TEST_F(Figures, DiskUseGivesSmallContextsTheirShareAndAddsUpToTheStore) {
  for (int i = 0; i < 300; ++i) fill(fmt::format("small/{}", i), 4000);
  fill("large", 2 << 20);
  database().collect_garbage();

  double total = 0;
  for (const auto& [name, bytes] : database().disk_use("", "").contexts) {
    total += bytes;
    const double raw_bytes = name == "large" ? 2 << 20 : 4000;
    EXPECT_NEAR(bytes / raw_bytes, 0.6, 0.25) << name;
  }
  EXPECT_NEAR(total / store().disk_bytes(), 1, 0.15);
}

TEST_F(Figures, DiskUseRanksWhatHasNotReachedAFile) {
  const std::vector<size_t> sizes = {100, 20'000, 400'000, 3'000'000};
  for (size_t i = 0; i < sizes.size(); ++i) fill(std::to_string(i), sizes[i]);
  for (int i = 0; i < 100; ++i) fill("9", 10);
  const auto contexts = database().disk_use("", "").contexts;
  for (size_t i = 0; i < sizes.size(); ++i) {
    EXPECT_NEAR(contexts.at(i).bytes, sizes[i], 1000 + 0.1 * sizes[i]) << i;
  }
}

}  // namespace
}  // namespace ctxvc::testing
