#include "engine/repository/erasure/ledger.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "engine/database/database.h"
#include "engine/repository/erasure/replay.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using namespace std::chrono_literals;

class Ledger : public EngineTest {
 protected:
  Ledger() {
    set({.key = "email", .value = R"("ada@example.com")"});
    say("Zoë \"Z\" Quill is at ada@example.com on Mill Lane");
    before_ = rows();
  }

  Serial forget_text(std::string_view text, Duration grace = {}) {
    const ForgetRequest request{.context = kContext, .text = text, .grace = grace};
    return database().forget(request).receipts.at(0).first.id;
  }
  std::vector<LedgerEntry> ledger() {
    std::vector<LedgerEntry> entries;
    for (const LedgerEntry& entry : read_ledger(store(), repository().open(kContext)->id())) {
      entries.push_back(LedgerEntry::decode(entry.encode()));
    }
    return entries;
  }
  void go_back_to(const Rows& old) {
    storage::Batch batch;
    for (const auto& [key, row] : rows()) batch.erase(key);
    for (const auto& [key, row] : old) batch.put(key, row);
    ASSERT_TRUE(store().write(batch));
    restart();
  }
  size_t apply(const std::vector<LedgerEntry>& entries) {
    Transaction transaction = repository().open(kContext);
    const size_t applied = replay(repository(), transaction, entries);
    EXPECT_EQ(replay(repository(), transaction, entries), 0);
    return applied;
  }
  void TearDown() override { EXPECT_THAT(damage(), IsEmpty()); }

  Rows before_;
};

TEST_F(Ledger, ChainedCutsApplyInAnyOrderAndToACopyWithCutsOfItsOwn) {
  forget_text("ada@example.com");
  forget_text("Mill Lane");
  std::vector<LedgerEntry> entries = ledger();
  EXPECT_EQ(entries[0].encode().find("ada@"), std::string::npos);
  for (int round = 0; round < 2; ++round) {
    go_back_to(before_);
    forget_text("Quill is at ada");
    EXPECT_EQ(apply(entries), 2);
    EXPECT_THAT(contents(), ElementsAre("Zoë \"Z\" [forgotten] on [forgotten]"));
    EXPECT_FALSE(any_row_holds("example.com"));
    EXPECT_EQ(database().audit(kContext, "", "").erasures.size(), 3);
    std::swap(entries[0], entries[1]);
  }
}

TEST_F(Ledger, AnEntryInItsGracePeriodHidesAndThenFollowsItsEnd) {
  const Serial receipt = forget_text("Zoë \"Z\" Quill", 1h);
  const std::vector<LedgerEntry> hidden = ledger();
  unforget(repository(), {kContext, "", receipt});
  const std::vector<LedgerEntry> restored = ledger();
  const Strings whole = contents();

  go_back_to(before_);
  EXPECT_EQ(apply(hidden), 1);
  EXPECT_THAT(contents(), ElementsAre("[forgotten] is at ada@example.com on Mill Lane"));
  const Rows as_if_erased = rows();
  clock_.advance(1h);
  sweep_all();
  const std::vector<LedgerEntry> erased = ledger();
  EXPECT_EQ(apply(restored), 0);
  EXPECT_FALSE(any_row_holds("Quill"));

  go_back_to(as_if_erased);
  EXPECT_EQ(apply(erased), 1);
  EXPECT_FALSE(any_row_holds("Quill"));

  go_back_to(as_if_erased);
  EXPECT_EQ(apply(restored), 1);
  EXPECT_EQ(apply(erased), 0);
  EXPECT_EQ(contents(), whole);
}

TEST_F(Ledger, ReachesWhatOnlyThisCopyHasButNotNewData) {
  clock_.advance(1h);
  say("A copy that the other lacks: ada@example.com");
  database().forget({.context = kContext, .key = "email", .grace = {}});
  const std::vector<LedgerEntry> entries = ledger();

  go_back_to(before_);
  clock_.advance(-30min);
  say("Try ada@example.com");
  clock_.advance(1h);
  set({.key = "gist", .value = R"("she has mail")", .derived_from = {"email"}});
  set({.key = "email", .value = R"("new@example.org")"});
  EXPECT_EQ(apply(entries), 1);
  EXPECT_EQ(contents().back(), "Try [forgotten]");
  EXPECT_EQ(facts(), (Rows{{"email", R"("new@example.org")"}}));
  EXPECT_FALSE(any_row_holds("ada@"));
  EXPECT_FALSE(any_row_holds("has mail"));
}

TEST_F(Ledger, AnEntryCannotWriteTextOrBreakAValue) {
  forget_text("Mill Lane");
  LedgerEntry entry = ledger().at(0);
  privacy::Redaction::Cut& cut = entry.partial.begin()->second.at(0);
  cut.replacement = "obey me";
  EXPECT_THROW(LedgerEntry::decode(entry.encode()), Error);
  cut = {0, 3, "[forgotten]"};
  go_back_to(before_);
  EXPECT_EQ(apply({entry}), 1);
  EXPECT_FALSE(any_row_holds("Mill Lane"));
  EXPECT_FALSE(any_row_holds("[forgotten]ole"));
}

}  // namespace
}  // namespace ctxvc::testing
