#include "engine/repository/transfer/migration/migrate.h"

#include <filesystem>

#include "engine/repository/erasure/forget.h"
#include "engine/repository/format/keys.h"
#include "engine/repository/transfer/migration/mirror.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/e2e/store_files.h"
#include "tests/support/engine_fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

using migration::Migrated;

constexpr std::string_view kSecret = "secret-qzjxkvwy-73310951";

struct Interrupted {};

class Migration : public EngineTest {
 protected:
  Migration() {
    say("one", {.request_id = "first"});
    say(kSecret);
    branch("side", "", std::chrono::hours(1));
    for (const char* name : {"a", "b"}) append(name, "hello");
  }

  void append(std::string_view context, const std::string& text) {
    const std::string message = user_message(text);
    write({.context = context, .append = {message}});
  }

  Migrated move(const migration::Options& options = {}) {
    return migration::migrate(store(), *target, clock_, random, options);
  }
  void move_until(int batches) {
    const auto count = [&](uint64_t) {
      if (--batches == 0) throw Interrupted();
    };
    EXPECT_THROW(move({.on_progress = count}), Interrupted);
  }
  void serve_target() { const Database database(*target, clock_, random, {}); }

  void expect_copy() {
    Rows copied;
    target->scan(keys::under(""), [&](std::string_view key, std::string_view value) {
      return copied.emplace(key, value).second;
    });
    Rows wanted = rows();
    std::erase_if(wanted,
                  [](const auto& row) { return row.first[0] == 'P' || row.first[0] == 'Q'; });
    EXPECT_TRUE(copied == wanted);
    serve_target();
  }

  bool target_files_hold(std::string_view text) const {
    return std::ranges::any_of(
        std::filesystem::directory_iterator(folder / "target"), [&](const auto& file) {
          return decoded(file.path().filename().string(), read_file(file.path())).find(text) !=
                 std::string::npos;
        });
  }

  ScratchFolder folder;
  SeededRandom random{2};
  std::unique_ptr<storage::Store> target = storage::open_rocks_store({folder / "target"});
};

TEST_F(Migration, CopiesEveryRowAndLeavesTheSourceAlone) {
  const Rows before = rows();
  const Migrated moved = move();
  EXPECT_EQ(moved.contexts, 3);
  EXPECT_EQ(moved.commits, 4);
  EXPECT_EQ(moved.rows, before.size() - 1);
  EXPECT_TRUE(rows() == before);
  expect_copy();
}

TEST_F(Migration, ABatchHasOneContextWithItsIndexRows) {
  const ContextId chat = *repository().names().find(kContext);
  std::map<std::string, std::set<char>> tables;
  migration::for_each_difference(store(), *target, [&](const storage::Batch& batch) {
    for (const auto& write : batch.writes) {
      tables[batch.owner].insert(write.key[0]);
      if (write.key[0] != 'C') continue;
      EXPECT_EQ(write.key.substr(1, chat.view().size()), batch.owner);
    }
  });
  EXPECT_EQ(tables.size(), 3);
  EXPECT_THAT(tables[std::string(chat.view())], ::testing::ElementsAre('C', 'D', 'N', 'R'));
}

TEST_F(Migration, AHalfFilledTargetIsNotServedAndTheMoveResumes) {
  for (int batch = 0; batch < 3; ++batch) {
    move_until(1);
    EXPECT_FAILS(serve_target(), kFailed, "did not finish");
  }
  const Migrated moved = move();
  EXPECT_TRUE(moved.resumed);
  EXPECT_EQ(moved.rows_written, 0);
  expect_copy();
}

TEST_F(Migration, ResumingFollowsASourceThatChangedAndKeepsNothingErased) {
  // Several stretches of keys, which then differ between the two sides.
  for (int i = 0; i < 3; ++i) append("a", std::string(6'000'000, 'x'));
  int batches = 0;
  migration::for_each_difference(store(), *target, [&](const storage::Batch&) { ++batches; });
  move_until(batches);
  target->sync();
  ASSERT_TRUE(target_files_hold(kSecret));

  database().forget({.context = kContext, .text = kSecret, .grace = {}});
  repository().open("a").drop();
  append("c", "new");
  move();
  expect_copy();
  EXPECT_FALSE(target_files_hold(kSecret));
}

TEST_F(Migration, RefusesASourceThatIsBeingWrittenTo) {
  EXPECT_FAILS(move({.on_progress = [&](uint64_t) { say("meanwhile"); }}), kUnavailable,
               "being written to");
  EXPECT_FAILS(serve_target(), kFailed, "did not finish");
  move();
  expect_copy();
}

TEST_F(Migration, RefusesATargetThatHoldsAnotherStore) {
  serve_target();
  EXPECT_FAILS(move(), kInvalid, "holds another store");
}

TEST_F(Migration, RefusesToFinishAnotherStoresMoveOrToStartFromAnUnfinishedOne) {
  move_until(1);
  const auto other = storage::open_rocks_store({folder / "other"});
  EXPECT_FAILS(migration::migrate(*target, *other, clock_, random), kInvalid, "no whole store");
  const Database database(*other, clock_, random, {});
  EXPECT_FAILS(migration::migrate(*other, *target, clock_, random), kInvalid, "part of another");
}

TEST_F(Migration, NeverOverwritesAFinishedCopy) {
  move();
  EXPECT_EQ(move().rows_written, 0);
  say("later");
  EXPECT_FAILS(move(), kInvalid, "may be the newer one");
  serve_target();
}

TEST_F(Migration, DamageKeepsTheTargetClosedUnlessItIsAccepted) {
  for (auto [key, row] : rows("C")) {
    if (const size_t at = row.find(kSecret); at != std::string::npos) {
      put_row(key, row.replace(at, 1, "S"));
    }
  }
  EXPECT_FAILS(move(), kDamaged, "`with_damaged`");
  EXPECT_FAILS(serve_target(), kFailed, "did not finish");
  EXPECT_EQ(move({.with_damaged = true}).problems, 1);
  expect_copy();
}

}  // namespace
}  // namespace ctxvc::testing
