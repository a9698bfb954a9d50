#include "engine/history/fence.h"
#include "engine/history/stamp.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using SharedStore = EngineTest;

TEST_F(SharedStore, AnOutageAfterASaveDoesNotClaimThatNothingChanged) {
  Fence shared(store(), {});  // It stands at no header, so it passes everything on.
  SeededRandom random(2);
  Engine daemon(shared, clock_, random, {});
  const auto outage = [] { fail(ErrorCode::kUnavailable, "the database is away"); };
  const auto write_then_outage = [&] {
    committed(commit(daemon, {.context = kContext, .append = {user_message("hello")}}));
    outage();
  };
  EXPECT_FAILS(daemon.retrying(outage), kUnavailable, "the database is away");
  EXPECT_FAILS(daemon.retrying(write_then_outage), kOutcomeUnknown, "the database is away");
  EXPECT_EQ(contents(), Strings{"hello"});
}

TEST(Stamps, TellAHistoryThatGrewFromOneThatWasUndone) {
  const auto saved = [](Header header, uint32_t life, uint64_t nonce) {
    stamp(header, /*rewrites=*/false, life, nonce);
    return header;
  };
  const Header kept = saved({}, 1, 9);
  const Header undone = saved(kept, 1, 5);
  EXPECT_TRUE(undone.only_grew_since(kept));
  EXPECT_TRUE(undone.only_grew_since(undone));
  EXPECT_FALSE(kept.only_grew_since(undone));

  const Header unaware = saved(kept, 1, 7);  // Its daemon has yet to meet the new server.
  EXPECT_FALSE(unaware.only_grew_since(undone));
  EXPECT_FALSE(saved(unaware, 2, 7).only_grew_since(undone));
}

}  // namespace
}  // namespace ctxvc::testing
