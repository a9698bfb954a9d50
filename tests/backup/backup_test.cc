#include <filesystem>
#include <fstream>
#include <thread>

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/collection/trim.h"
#include "engine/repository/listing/contexts.h"
#include "engine/repository/transfer/backup/check.h"
#include "engine/repository/transfer/backup/contexts.h"
#include "tests/backup/fixture.h"
#include "tests/support/errors.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view kMarker = "quokka-7731-marker";

// Counts the bytes of the rows that are read through it.
class Meter final : public storage::Reader {
 public:
  explicit Meter(storage::Reader& inner) : inner_(inner) {}

  std::optional<std::string> get(std::string_view key) override {
    auto row = inner_.get(key);
    bytes += key.size() + row.value_or("").size();
    return row;
  }
  void get_many(std::span<const std::string> keys, const Visitor& visit) override {
    inner_.get_many(keys, counting(visit));
  }
  void scan(const storage::Range& range, const Visitor& visit) override {
    inner_.scan(range, counting(visit));
  }

  size_t bytes = 0;

 private:
  Visitor counting(const Visitor& visit) {
    return [&](std::string_view key, std::string_view value) {
      bytes += key.size() + value.size();
      return visit(key, value);
    };
  }

  storage::Reader& inner_;
};

class RandomHistory : public BackupTest, public ::testing::WithParamInterface<int> {
 protected:
  void step() {
    const std::string other = fmt::format("other/{}", pick(4));
    const std::string text = fmt::format("text number {}.", ++steps_);
    clock_.advance(1min);
    switch (pick(14)) {
      case 0:
        say(text, {.request_id = text});
        return said_.push_back(text);
      case 1:
        return say_in(other, text);
      case 2:  // Enough for a checkpoint now and then.
        for (int i = 0; i < 90; ++i) set({.key = "n", .value = std::to_string(steps_ * 100 + i)});
        return;
      case 3:
        database().notes({.context = kContext, .rev = "first", .note = user_message(text)});
        return;
      case 4:
        branch(text);
        say(text, {.branch = text});
        return branches_.push_back(text);
      case 5:
        if (!branches_.empty()) delete_branch(take_one(branches_));
        return;
      case 6:
        database().collect_garbage();
        return;
      case 7:
        if (said_.empty()) return;
        forget_text(take_one(said_), pick(2) * 5min);
        return;
      case 8:
        if (repository().names().find(other)) database().drop(other);
        return;
      case 9:
        database().import_messages({"imported", imported_++, {user_message(text)}});
        return;
      case 10:
        set({.key = "stock", .value = std::to_string(steps_), .ttl = 3min});
        return;
      case 11:
        return tag(text);
      case 12: {
        Transaction transaction = repository().open(kContext);
        trim_history(transaction, transaction.now() - 10min);
        return;
      }
      default:
        return sweep_all();
    }
  }

  size_t pick(size_t count) { return dice_() % count; }

 private:
  std::string take_one(Strings& from) {
    std::swap(from[pick(from.size())], from.back());
    std::string taken = std::move(from.back());
    from.pop_back();
    return taken;
  }

  std::mt19937 dice_{static_cast<uint32_t>(GetParam())};
  int steps_ = 0;
  uint64_t imported_ = 0;
  Strings said_;
  Strings branches_;
};

TEST_P(RandomHistory, EachBackupRestoresTheVeryRowsOfTheStore) {
  say("first");
  tag("first");
  for (int round = 0; round < 25; ++round) {
    for (size_t steps = pick(4); steps > 0; --steps) step();
    sweep_all();
    back_up(2);
    ASSERT_TRUE(lasting_rows(*restore()->store) == lasting_rows(store())) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomHistory, ::testing::Range(1, 5));

TEST_F(BackupTest, OneMessageInALargeContextIsAllThatIsReadAndWritten) {
  std::vector<std::string> messages(2000);
  for (std::string& message : messages) message = user_message(noise(500));
  database().import_messages({kContext, 0, {messages.begin(), messages.end()}});
  EXPECT_GT(back_up().bytes_added, 500'000);
  EXPECT_EQ(back_up().bytes_added, 0);

  say("one more");
  {
    backup::Folder folder(path_, backup::id_of(store()));
    const backup::Manifest last = folder.manifest(2);
    Meter meter(store());
    copy_contexts(meter, backup::survey(meter), folder, last.packs, read_extents(folder, last));
    EXPECT_LT(meter.bytes, 5000);
    EXPECT_LT(folder.bytes_added(), 1000);
  }
  back_up();
  EXPECT_EQ(restore()->contents(), contents());
}

TEST_F(BackupTest, ACheckpointOfACommitThatWasCopiedEarlierIsNotMissed) {
  const auto checkpoints = [&] {
    return rows(keys::of(*repository().names().find(kContext), keys::Row::kCheckpoint)).size();
  };
  int n = 0;
  for (; n < 125; ++n) set({.key = "n", .value = std::to_string(n)});
  ASSERT_EQ(checkpoints(), 0);
  while (checkpoints() == 0) {
    back_up();
    set({.key = "n", .value = std::to_string(++n)});
  }
  back_up();
  EXPECT_TRUE(lasting_rows(*restore()->store) == lasting_rows(store()));
}

TEST_F(BackupTest, FilesStayFewWithManyContextsAndManyBackups) {
  for (int i = 0; i < 3000; ++i) say_in(fmt::format("c/{}", i), "hello");
  const uint64_t full = back_up().bytes;
  for (int i = 0; i < 40; ++i) {
    say_in(fmt::format("c/{}", i), "again");
    EXPECT_LT(back_up(1).bytes_added, full / 20);
  }
  EXPECT_LT(files().size(), 30);
  EXPECT_TRUE(lasting_rows(*restore()->store) == lasting_rows(store()));
}

TEST_F(BackupTest, AContextThatSpansPacksIsRestoredAndErasedInAllOfThem) {
  say_in("before", "stays");
  for (int i = 0; i < 10; ++i) say(noise(1'000'000) + " " + std::string(kMarker));
  say_in("later", "stays too");
  back_up();
  ASSERT_GT(backup::Folder(path_).manifest(1).packs.size(), 1);
  ASSERT_TRUE(backup_holds(1, kMarker));
  forget_text(kMarker);
  back_up();
  EXPECT_FALSE(backup_holds(2, kMarker));
  EXPECT_TRUE(lasting_rows(*restore()->store) == lasting_rows(store()));
}

TEST_F(BackupTest, NoFileOfALaterBackupHoldsWhatHasLeftTheStore) {
  say_in("neighbour", "shares the pack");
  say("hello");
  const std::map<std::string, std::function<void()>> ways = {
      {"forgotten", [&] { forget_text("marker-forgotten"); }},
      {"dropped", [&] { database().drop("marker-dropped"); }},
      {"collected", [&] {
         delete_branch("side");
         database().collect_garbage();
       }}};
  say("it is marker-forgotten, I think");
  say_in("marker-dropped", "marker-dropped");
  branch("side");
  say("marker-collected", {.branch = "side"});
  for (const auto& [name, remove] : ways) {
    const std::string marker = "marker-" + name;
    SCOPED_TRACE(marker);
    ASSERT_TRUE(backup_holds(*back_up().number, marker));
    remove();
    EXPECT_FALSE(backup_holds(*back_up().number, marker));
    EXPECT_TRUE(folder_holds(marker));
    back_up(1);
    EXPECT_FALSE(folder_holds(marker));
  }
  EXPECT_THAT(restore()->contents("neighbour"), ElementsAre("shares the pack"));
}

TEST_F(BackupTest, AStoreThatWasCopiedAndWentItsOwnWayIsNotTakenForTheOriginal) {
  say("shared");
  const Rows fork = rows();
  say("only in the original");
  back_up();

  storage::Batch rollback;
  rollback.erase(keys::under(""));
  for (const auto& [key, value] : fork) rollback.put(key, value);
  ASSERT_TRUE(store().write(rollback));
  restart();
  say("only in the copy");
  say("and more");
  back_up();
  EXPECT_THAT(restore()->contents(), ElementsAre("shared", "only in the copy", "and more"));
}

TEST_F(BackupTest, ItIsOneMomentWhileWritersGoOn) {
  say("0");
  std::jthread writer([&](const std::stop_token& stop) {
    for (int i = 1; !stop.stop_requested() && i < 2000; ++i) say(std::to_string(i));
  });
  for (int i = 0; i < 5; ++i) back_up();
  writer.request_stop();
  writer.join();
  const Strings all = contents();
  for (uint64_t number = 1; number <= 5; ++number) {
    const Strings held = restore({number})->contents();
    EXPECT_EQ(held, Strings(all.begin(), all.begin() + held.size()));
  }
}

TEST_F(BackupTest, KeepRemovesOldBackupsAndLeftoversButNothingOfOthers) {
  for (const char* text : {"a", "b", "c"}) {
    say(text);
    back_up();
  }
  const std::string leftover = outside_.write("backups/blobs/00.zst", "of a crash");
  outside_.write("backups/blobs/unfinished", "half");
  const std::string theirs = outside_.write("backups/backup-notes.txt", "mine");
  const backup::Taken taken = back_up(2);
  EXPECT_EQ(taken.number, 4);
  EXPECT_EQ(taken.removed, 2);
  EXPECT_THAT(backup::Folder(path_).numbers(), ElementsAre(3, 4));
  EXPECT_FALSE(fs::exists(leftover));
  EXPECT_TRUE(fs::exists(theirs));
  EXPECT_THAT(restore({3})->contents(), ElementsAre("a", "b", "c"));
  EXPECT_FAILS(restore({2}), kInvalid, "has no backup 2");
}

TEST_F(BackupTest, OneThatFailsRemovesNoOlderOneWhateverKeepSays) {
  say("a");
  back_up();
  back_up();
  const Strings before = files();
  say("b");
  fs::create_directory(path_ + "/blobs/unfinished");  // So that no blob can be written.
  EXPECT_FAILS(back_up(1), kFailed, "blobs/unfinished");
  EXPECT_EQ(files(), before);
  EXPECT_THAT(restore()->contents(), ElementsAre("a"));
  EXPECT_EQ(back_up().number, 3);
}

TEST_F(BackupTest, TheFolderIsPrivate) {
  say("hello");
  fs::create_directory(path_);
  back_up();
  Strings paths = files();
  paths.insert(paths.end(), {path_, path_ + "/blobs"});
  for (const std::string& path : paths) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all, fs::perms::none) << path;
  }
}

TEST_F(BackupTest, UnfitFoldersAreRefusedAndLeftAlone) {
  const std::string file = outside_.write("letter.txt", "dear");
  EXPECT_FAILS(backup::take(repository(), {outside_.path()}), kInvalid, "such as 'letter.txt'");
  EXPECT_FAILS(backup::take(repository(), {file}), kInvalid, "is a file");
  EXPECT_FAILS(backup::take(repository(), {file + "/below"}), kFailed, "Not a directory");
  EXPECT_FAILS(backup::take(repository(), {"backups"}), kInvalid, "absolute path");
  EXPECT_FAILS(backup::Folder(outside_.path()), kInvalid, "not a folder of backups");
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(outside_.path())), 1);

  { const backup::Folder claimed(path_, backup::StoreId{}); }
  EXPECT_FAILS(back_up(), kInvalid, "another store");
}

TEST_F(BackupTest, AWriterExcludesAllOthers) {
  back_up();
  {
    const backup::Folder writer(path_, backup::id_of(store()));
    EXPECT_FAILS(back_up(), kUnavailable, "try again");
    EXPECT_FAILS(restore(), kUnavailable, "try again");
  }
  const backup::Folder reader(path_);
  EXPECT_FAILS(back_up(), kUnavailable, "try again");
  EXPECT_EQ(restore()->restored.contexts, 0);
}

TEST_F(BackupTest, AFlippedByteInAnyFileIsFoundByACheckAndNeverRestored) {
  say("hello");
  back_up();
  const std::string index = backup::Folder(path_).manifest(1).packs.at(0).index.digest.hex();
  for (const std::string& path : files()) {
    SCOPED_TRACE(path);
    flip_a_byte(path);
    if (path.ends_with("ctxvc-backups")) {
      EXPECT_FAILS(backup::Folder(path_), kDamaged, path);
    } else {
      const backup::Checked checked = check(backup::Folder(path_));
      EXPECT_FALSE(checked.is_sound());
      EXPECT_THAT(checked.ledger_problem + ::testing::PrintToString(checked.problems),
                  HasSubstr(path));
    }
    if (path.find(index) == std::string::npos) {
      EXPECT_FAILS(restore(), kDamaged, path);
    } else {
      EXPECT_THAT(restore()->contents(), ElementsAre("hello"));
    }
    flip_a_byte(path);
  }
  EXPECT_TRUE(check(backup::Folder(path_)).is_sound());
}

TEST_F(BackupTest, ABackupDoesNotBuildOnOneThatIsIncomplete) {
  say("a");
  back_up();
  fs::remove(pack_path(1));
  say("b");
  back_up();
  flip_a_byte(path_ + "/backup-000002");
  say("c");
  EXPECT_EQ(back_up().number, 3);
  EXPECT_THAT(restore()->contents(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(check(backup::Folder(path_)).problems[3], IsEmpty());
}

}  // namespace
}  // namespace ctxvc::testing
