#include <filesystem>

#include "engine/database/database.h"
#include "engine/repository/catalog/backup_folders.h"
#include "engine/repository/erasure/forget.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/transfer/backup/ledger_updates.h"
#include "tests/backup/fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class BackupFolders : public BackupTest {
 protected:
  BackupFolders() {
    backup_folders::keep_only_those_of(store(), "here");
    say("My locker is 4471-B.");
    say_in("other", "My door is 9082-C.");
    back_up();
  }

  Receipt::Status status() { return database().audit(kContext, "", "").erasures.at(0).status; }
  Rows files_but_the_ledger() {
    Rows all;
    for (const auto& file : fs::recursive_directory_iterator(path_)) {
      if (file.is_regular_file() && file.path().filename() != "ledger")
        all[file.path()] = read_file(file.path());
    }
    return all;
  }

  Strings warnings_;
  backup::LedgerUpdater updater_{repository(), [this](const auto& it) { warnings_.push_back(it); }};
};

TEST_F(BackupFolders, HearOfEachErasureAndDropAndChangeInNothingElse) {
  const Rows before = files_but_the_ledger();
  forget_text("4471-B");
  database().drop("other");
  EXPECT_EQ(status(), Receipt::Status::kErased);
  const auto copy = restore();
  EXPECT_THAT(copy->contents(), ElementsAre("My locker is [forgotten]."));
  EXPECT_FALSE(copy->holds("4471-B") || copy->holds("9082-C"));
  EXPECT_EQ(files_but_the_ledger(), before);
  EXPECT_THAT(backup_folders::list(*copy->store), IsEmpty());
}

TEST_F(BackupFolders, OneThatIsAwayKeepsTheReceiptOpenUntilItIsBack) {
  fs::rename(path_, outside_ / "away");
  const Forgotten done = database().forget({.context = kContext, .text = "4471-B", .grace = {}});
  EXPECT_EQ(done.receipts.at(0).first.backups_behind, 1);
  EXPECT_EQ(done.receipts.at(0).first.status, Receipt::Status::kErasing);
  for (int i = 0; i < 3; ++i) updater_.step();
  EXPECT_FALSE(fs::exists(path_));
  EXPECT_EQ(status(), Receipt::Status::kErasing);

  fs::rename(outside_ / "away", path_);
  updater_.step();
  EXPECT_EQ(status(), Receipt::Status::kErased);
  EXPECT_FALSE(restore()->holds("4471-B"));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("keeps trying"), HasSubstr("all erasures again")));
}

TEST_F(BackupFolders, OneThatIsReleasedIsNotWaitedFor) {
  fs::remove_all(path_);
  forget_text("4471-B");
  backup::release(repository(), path_);
  EXPECT_EQ(status(), Receipt::Status::kErased);
  EXPECT_FAILS(backup::release(repository(), path_), kNotFound, path_);
}

TEST_F(BackupFolders, ACopyOfTheStoreWritesInNone) {
  EXPECT_THAT(backup_folders::keep_only_those_of(store(), "here"), IsEmpty());
  EXPECT_EQ(backup_folders::keep_only_those_of(store(), "elsewhere").size(), 1);
  forget_text("4471-B");
  updater_.step();
  EXPECT_THAT(restore()->contents(), ElementsAre("My locker is 4471-B."));
}

}  // namespace
}  // namespace ctxvc::testing
