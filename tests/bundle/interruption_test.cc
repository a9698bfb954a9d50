#include "base/error.h"
#include "tests/bundle/sites.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {
namespace {

// Takes so many batches and no more, as a daemon that is killed would.
class StoppingStore final : public ForwardingStore {
 public:
  StoppingStore(Store& real, int batches) : ForwardingStore(real), batches_(batches) {}

  bool write(const storage::Batch& batch) override {
    if (batches_-- <= 0) fail(ErrorCode::kUnavailable, "stopped");
    return ForwardingStore::write(batch);
  }

 private:
  int batches_;
};

class Interruption : public TwoSites {
 protected:
  void grow() {
    for (int i = 0; i < 4; ++i) origin.say("ada@example.com " + std::string(1 << 20, ' '));
    origin.forget_text("ada@example.com");
    wait(1s);
  }

  // Returns whether the pull got through.
  bool pull_within(int batches) {
    const std::string bytes = laptop.missing(origin);
    std::string failure;
    {
      StoppingStore store(laptop.repository().store(), batches);
      Database database(store, laptop.clock_, laptop.repository().random(), {});
      failure = refusal([&] { bundle::unbundle(database.engine().repository, {bytes}); });
      // The indexer may meet a context that is only partly there.
      EXPECT_NO_THROW(database.indexer().store_all());
    }
    laptop.restart();
    return failure.empty();
  }
};

TEST_F(Interruption, ANewContextIsWholeOrGone) {
  grow();
  int batches = 0;
  while (!pull_within(++batches)) {
    EXPECT_THAT(laptop.context_names(), IsEmpty());
    wait(10min);
    EXPECT_FALSE(laptop.any_row_holds("forgotten")) << batches;
  }
  EXPECT_GT(batches, 4);
  EXPECT_EQ(laptop.head(), origin.head());
}

TEST_F(Interruption, AnExistingContextKeepsItsRefsAndVerifies) {
  const CommitId before = origin.say("first").commit;
  laptop.pull(origin);
  grow();
  int attempts = 1;
  for (; !pull_within(2); ++attempts) {
    ASSERT_LT(attempts, 10);
    EXPECT_EQ(laptop.head(), before);
    EXPECT_THAT(laptop.damage(), IsEmpty());
  }
  EXPECT_GT(attempts, 2);
  EXPECT_EQ(laptop.contents(), origin.contents());
}

}  // namespace
}  // namespace ctxvc::testing
