#include "storage/memory/memory_store.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using SharedStore = EngineTest;

TEST_F(SharedStore, AnOutageAfterASaveDoesNotClaimThatNothingChanged) {
  struct : storage::MemoryStore {
    bool is_shared() const override { return true; }
  } shared;
  SeededRandom random(2);
  Database daemon(shared, clock_, random, {});
  const auto outage = [] { fail(ErrorCode::kUnavailable, "the database is away"); };
  const auto write_then_outage = [&] {
    committed(daemon.commit({.context = kContext, .append = {user_message("hello")}}));
    outage();
  };
  EXPECT_FAILS(daemon.engine().run(outage), kUnavailable, "the database is away");
  EXPECT_FAILS(daemon.engine().run(write_then_outage), kOutcomeUnknown, "the database is away");
  EXPECT_EQ(daemon.show({kContext}).messages.size(), 1);
}

TEST(SaveVersions, TellAHistoryThatGrewFromOneThatWasUndone) {
  const auto saved = [](const SaveVersion& before, uint64_t server_run_id, uint64_t nonce) {
    return SaveVersion{.saves = before.saves + 1, .server_run_id = server_run_id, .nonce = nonce};
  };
  const SaveVersion kept = saved({}, 1, 9);
  const SaveVersion undone = saved(kept, 1, 5);
  EXPECT_TRUE(undone.only_grew_since(kept));
  EXPECT_TRUE(undone.only_grew_since(undone));
  EXPECT_FALSE(kept.only_grew_since(undone));

  const SaveVersion unaware = saved(kept, 1, 7);  // Its daemon has yet to meet the new server.
  EXPECT_FALSE(unaware.only_grew_since(undone));
  EXPECT_FALSE(saved(unaware, 2, 7).only_grew_since(undone));
}

}  // namespace
}  // namespace ctxvc::testing
