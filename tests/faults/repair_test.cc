#include "engine/repository/transfer/repair/repair.h"

#include "engine/database/database.h"
#include "engine/repository/collection/gc.h"
#include "engine/repository/scheduling/sweep.h"
#include "tests/faults/disk_fixture.h"

namespace ctxvc::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Repair : public OnFaultyDisk {
 protected:
  void kill() {
    copy_folder(path_, folder_ / "killed");
    close();
    copy_folder(folder_ / "killed", path_);
  }

  void flip_at(std::string_view kind, const std::string& bytes) {
    const std::string path = files_named(path_, kind).back();
    const size_t offset = read_file(path).find(bytes);
    ASSERT_NE(offset, std::string::npos);
    flip(path, offset);
  }

  // Returns the losses, a line each. The store must then be good for everything.
  std::string repair_and_open() {
    close();
    report_ = repair(path_, clock_, random_);
    open();
    expect_clean();
    std::string losses;
    for (const auto& [context, what] : report_.losses)
      losses += fmt::format("{}: {}\n", context, what);
    return losses;
  }

  void expect_usable() {
    for (const ContextInfo& info : database_->list_contexts("", "").contexts) {
      say(info.name, "after the repair");
      database_->show({.context = info.name});
      database_->log({.context = info.name});
    }
    database_->collect_garbage();
    expect_clean();
  }

  Repaired report_;
};

TEST_F(Repair, AWholeStoreIsLeftAlone) {
  say("chat", "hello");
  EXPECT_EQ(repair_and_open(), "");
  EXPECT_EQ(report_.kept_in, "");
  EXPECT_EQ(report_.contexts_whole, 1);
  EXPECT_EQ(files_named(folder_.path(), "").size(), 1);
}

TEST_F(Repair, AHoleInTheLogCostsOneBranchItsLaterCommits) {
  const Committed first = say("chat", "first");
  say("chat", "second", {.request_id = "2"});
  say("chat", "third", {.request_id = "3"});
  say("other", "later than the hole");
  kill();
  flip_at(".log", "second");
  const std::string damaged = read_file(files_named(path_, ".log").back());
  EXPECT_FAILS(open(), kDamaged, "`repair`");

  EXPECT_THAT(repair_and_open(),
              AllOf(HasSubstr("chat: 1 commits"), Not(HasSubstr("other")),
                    HasSubstr("which is back at " + first.commit.hex().substr(0, 7))));
  EXPECT_EQ(read_file(files_named(report_.kept_in, ".log").back()), damaged);
  EXPECT_EQ(readable("chat"), user_message("first"));
  EXPECT_EQ(readable("other"), user_message("later than the hole"));
  EXPECT_FALSE(say("chat", "third", {.request_id = "3"}).replayed);
  expect_usable();
}

TEST_F(Repair, ALostForgetTakesItsContextAlong) {
  set("chat", "phone", "555-0100-2233");
  database_->forget({.context = "chat", .key = "phone", .reason = "asked to"});
  kill();
  flip_at(".log", "asked to");
  EXPECT_THAT(repair_and_open(), HasSubstr("chat: a whole context"));
  EXPECT_FAILS(readable("chat"), kNotFound, "no context");
}

TEST_F(Repair, LostValuesLeaveTheRestOfHistory) {
  std::vector<std::string> texts;
  std::string head;
  for (int i = 0; i < 100; ++i)
    head = say("chat", texts.emplace_back(random_text(4000))).commit.hex();
  close();
  const std::string table = files_named(path_, ".sst").back();
  flip(table, std::filesystem::file_size(table) / 2);
  EXPECT_THAT(repair_and_open(), HasSubstr("chat: from commit"));
  const std::string left = readable("chat");
  EXPECT_GT(std::ranges::count_if(texts, [&](auto& it) { return left.find(it) != left.npos; }), 88);
  EXPECT_EQ(database_->show({.context = "chat"}).commit.hex(), head);
  expect_usable();
}

TEST_F(Repair, AManifestIsRebuiltWithoutUndoingADrop) {
  say("gone", "dropped");
  say("chat", "one");
  open();
  database_->engine().repository.open("gone").drop();
  open();
  say("chat", "two");
  kill();
  flip(files_named(path_, "MANIFEST").back(), 20);
  EXPECT_EQ(repair_and_open(), "");
  EXPECT_EQ(readable("chat"), user_message("one") + user_message("two"));
  EXPECT_FAILS(readable("gone"), kNotFound, "no context");
}

TEST_F(Repair, AManifestThatLostItsEndCostsNothing) {
  std::string said;
  for (const bool is_emptied : {false, true}) {
    say("chat", "again");
    said += user_message("again");
    close();
    const std::string manifest = files_named(path_, "MANIFEST").back();
    std::filesystem::resize_file(manifest,
                                 is_emptied ? 0 : std::filesystem::file_size(manifest) - 40);
    EXPECT_EQ(repair_and_open(), "");
    EXPECT_EQ(readable("chat"), said);
  }
}

// The oldest table has secrets. A newer one and the log hide, erase and drop them, unpurged.
TEST_F(Repair, NoFlipBringsBackWhatWasForgottenOrLosesAnythingUnlisted) {
  constexpr int kContexts = 12;
  const auto name = [](int i) { return fmt::format("chat-{}", i); };
  const auto talk = [&](int i, int turns) {
    while (turns-- > 0) say(name(i), random_text(1500));
  };
  for (int i = 0; i < kContexts; ++i) {
    set(name(i), "phone", i % 4 == 3 ? "public" : "forgotten-" + random_text(20));
    talk(i, 12);
    database_->refs({RefKind::kBranch, name(i), "side"});
    say(name(i), "aside", {.branch = "side"});
    clock_.advance(1s);
  }
  std::map<std::string, std::string> expected;
  for (int i = 0; i < kContexts; ++i) {
    if (i == 0 || i == 8) open();
    talk(i, i < 8 ? 8 : 1);
    if (i % 4 < 2)
      database_->forget({.context = name(i), .key = "phone", .grace = i % 4 * 9h + 1s});
    if (i % 4 == 2) database_->engine().repository.open(name(i)).drop();
    clock_.advance(2s);
    database_->sweep();
    if (i % 4 != 2) expected[name(i)] = readable(name(i));
  }
  kill();
  const std::string original = folder_ / "killed";
  std::vector<std::string> files = files_named(path_, ".sst");
  files.push_back(files_named(path_, ".log").back());

  uint64_t survivors = 0;
  constexpr size_t kFlips = 45;
  for (size_t round = 0; round < kFlips; ++round) {
    close();
    copy_folder(original, path_);
    const std::string& file = files[round % files.size()];
    const size_t size = std::filesystem::file_size(file);
    const size_t offset = round < 9 ? size - 1 - dice_() % 1500 : dice_() % size;
    SCOPED_TRACE(fmt::format("{} at {}", file, offset));
    flip(file, offset, 1 + dice_() % 255);
    const std::string losses = repair_and_open();
    for (const ContextInfo& info : database_->list_contexts("", "").contexts) {
      ASSERT_TRUE(expected.contains(info.name)) << info.name << " is back";
      EXPECT_THAT(readable(info.name), Not(HasSubstr("forgotten-"))) << info.name;
      ++survivors;
    }
    for (const auto& [context, content] : expected) {
      if (losses.find(context + ": ") != std::string::npos) continue;
      if (!database_->engine().repository.names().find(context)) {
        EXPECT_THAT(losses, HasSubstr("names can't be read")) << context;
        continue;
      }
      EXPECT_TRUE(readable(context) == content) << context;
      EXPECT_THAT(readable(context, "side"), HasSubstr("aside"));
    }
    expect_usable();
  }
  EXPECT_GT(survivors, kFlips * expected.size() * 2 / 3);
}

}  // namespace
}  // namespace ctxvc::testing
