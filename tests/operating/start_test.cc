// What the daemon settles before it serves.
#include <filesystem>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;

class Starting : public Served {
 protected:
  void SetUp() override {}

  fs::perms mode_of(const std::string& name) const {
    return fs::status(folder / name).permissions();
  }
};

TEST_F(Starting, ClosesADataFolderThatWasOpen) {
  fs::create_directories(folder / "data/store");
  for (const char* name : {"data", "data/store"}) fs::permissions(folder / name, fs::perms::all);
  daemon_wrapper = {"bash", "-c", R"(umask 0; exec "$@")", "-"};
  start_daemon();
  ok({"set", "c", "k", "v"});
  ok({"gc"});
  EXPECT_EQ(mode_of("data"), fs::perms::owner_all);
  EXPECT_EQ(mode_of("socket") & ~fs::perms::owner_all, fs::perms::none);
  stop_daemon();
  for (const auto& entry : fs::recursive_directory_iterator(folder / "data")) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

TEST_F(Starting, InAFolderThatHoldsOtherThingsClosesOnlyTheStore) {
  fs::create_directories(folder / "data/photos");
  fs::permissions(folder / "data", fs::perms::all);
  start_daemon();
  EXPECT_EQ(mode_of("data"), fs::perms::all);
  EXPECT_EQ(mode_of("data/store"), fs::perms::owner_all);
}

TEST_F(Starting, OnlyANamedFileMayMoveTheStore) {
  fs::create_directories(folder / "config/ctxvc");
  for (const std::string setting : {"data", "socket"}) {
    folder.write("config/ctxvc/config.yaml", setting + ": moved\n");
    EXPECT_THAT(shell("exec ctxvcd"), exits(2, "sets `data` or `socket`"));
    EXPECT_FALSE(fs::exists(folder / "config/ctxvc/moved"));
    EXPECT_FALSE(fs::exists(folder / "share"));
  }
  const Process named({program("ctxvcd"), "--config", folder / "config/ctxvc/config.yaml"},
                      variables, folder.path());
  EXPECT_TRUE(eventually([&] { return fs::is_socket(folder / "config/ctxvc/moved"); }));
}

TEST_F(Starting, TooFewDescriptorsAreRefusedWithTheCure) {
  EXPECT_THAT(shell("ulimit -n 100; exec ctxvcd"), exits(1, "raise it to 256"));
}

}  // namespace
}  // namespace ctxvc::testing
