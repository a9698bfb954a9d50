#include <algorithm>
#include <filesystem>

#include "tests/e2e/harness.h"
#include "tests/e2e/store_files.h"

namespace ctxvc::testing {
namespace {

namespace fs = std::filesystem;

class Backups : public Served {
 protected:
  Result ctxvcd(const std::string& flags) const { return shell("timeout 60 ctxvcd " + flags); }

  bool store_holds(const std::string& data, std::string_view text) const {
    return std::ranges::any_of(
        fs::directory_iterator(folder / (data + "/store")), [&](const auto& file) {
          return decoded(file.path().filename().string(), read_file(file.path())).find(text) !=
                 std::string::npos;
        });
  }

  void serve(const std::string& data) {
    daemon_flags = {"--data", folder / data};
    restart_daemon();
  }
};

TEST_F(Backups, ARestoredStoreReadsAsTheOriginalDid) {
  ok({"append", "c", "user", "hello"});
  ok({"set", "c", "k", "v"});
  const std::string shown = ok({"show", "c"}).out;
  EXPECT_EQ(ok({"backup", "saved"})["backup"], "1");
  ok({"append", "c", "user", "later"});
  EXPECT_THAT(run({"backup", "saved/"}).out, HasSubstr("Backup 2 holds 1 context"));
  EXPECT_EQ(ok({"backup", "saved", "--ledger-only"})["backup"], "");
  EXPECT_THAT(ctxvcd("--list saved").out, HasSubstr("\n     2  20"));
  EXPECT_EQ(ctxvcd("--check saved").out, "backup 1: ok\nbackup 2: ok\nledger: ok\n");

  const Result restored = ctxvcd("--restore saved --backup 1 --data copy");
  EXPECT_THAT(restored, exits(0));
  EXPECT_THAT(restored.out, HasSubstr("Erasures are applied up to 20"));
  serve("copy");
  EXPECT_EQ(ok({"show", "c"}).out, shown);
  EXPECT_EQ(ok({"backup", "saved", "--keep", "1"})["removed"], "2");
}

TEST_F(Backups, HoldAttachmentsButNotThoseErasedSince) {
  ASSERT_THAT(
      shell("for it in kept erased; do { echo %PDF-1.7; seq -f $it%g 99999; } >$it.pdf; done"),
      exits(0));
  const std::string kept = ok({"attach", "c", "kept.pdf"})["id"];
  const std::string erased = ok({"attach", "c", "erased.pdf"})["id"];
  ok({"backup", "saved"});
  ok({"forget", "c", "--attachment", erased, "--now"});

  ASSERT_THAT(ctxvcd("--restore saved --data copy"), exits(0));
  serve("copy");
  EXPECT_THAT(shell("ctxvc attachment c " + kept + " - | cmp - kept.pdf"), exits(0));
  EXPECT_THAT(run({"attachment", "c", erased, "-"}), exits(4));
  ok({"verify"});
  stop_daemon();
  EXPECT_TRUE(store_holds("copy", "kept54321"));
  EXPECT_FALSE(store_holds("copy", "erased54321"));
  start_daemon();
}

TEST_F(Backups, TheStoreTellsItsFoldersOfErasuresAndACopyOfItDoesNot) {
  serve("live");
  ok({"append", "c", "user", "call quokka-7731-marker or wombat-2210-marker"});
  ok({"backup", "saved"});
  stop_daemon();
  fs::copy(folder / "live", folder / "copy", fs::copy_options::recursive);
  start_daemon();
  serve("copy");
  EXPECT_THAT(ok({"backup"}).json()["folders"].elements(), ::testing::IsEmpty());
  ok({"forget", "c", "--text", "wombat-2210-marker", "--now"});
  serve("live");
  ok({"forget", "c", "--text", "quokka-7731-marker", "--now"});
  ASSERT_THAT(ctxvcd("--restore saved --data restored"), exits(0));
  EXPECT_FALSE(store_holds("restored", "quokka-7731-marker"));
  EXPECT_TRUE(store_holds("restored", "wombat-2210-marker"));
}

TEST_F(Backups, AStoreIsReplacedOnlyIfAskedAndItsErasuresHold) {
  serve("live");
  ok({"append", "c", "user", "call quokka-7731-marker today"});
  ok({"append", "precious", "user", "dropped by mistake"});
  ok({"backup", "saved"});
  ok({"backup", "saved", "--release"});
  ok({"forget", "c", "--text", "quokka-7731-marker", "--now"});
  ok({"drop", "precious"});
  EXPECT_THAT(ctxvcd("--restore saved --data live --replace"), exits(1, "in use"));
  stop_daemon();
  EXPECT_THAT(ctxvcd("--restore saved --data live"), exits(2, "--replace"));

  // The folder's ledger knows nothing of the erasure.
  ASSERT_THAT(ctxvcd("--restore saved --data elsewhere"), exits(0));
  ASSERT_TRUE(store_holds("elsewhere", "quokka-7731-marker"));

  EXPECT_THAT(ctxvcd("--restore saved --data live --replace").out,
              HasSubstr("Contexts dropped since: 1, left out"));
  EXPECT_FALSE(store_holds("live", "quokka-7731-marker"));
  EXPECT_FALSE(store_holds("live", "precious"));
  EXPECT_TRUE(fs::exists(folder / "live/ctxvc-replaced-1/CURRENT"));

  // As if it had been killed between moving the old store out and the new one in.
  fs::rename(folder / "live/store", folder / "live/ctxvc-restoring");
  EXPECT_THAT(ctxvcd("--data live"), exits(1, "did not finish"));
  EXPECT_THAT(ctxvcd("--restore saved --data live --with-dropped"), exits(0));
  EXPECT_FALSE(store_holds("live", "quokka-7731-marker"));
  start_daemon();
  EXPECT_THAT(contents("c"), ElementsAre("call [forgotten] today"));
  EXPECT_THAT(contents("precious"), ElementsAre("dropped by mistake"));
}

TEST_F(Backups, AReplacedStoresErasuresHoldForALaterRestoreOfAnotherBackup) {
  serve("live");
  ok({"backup", "saved"});
  ok({"append", "c", "user", "call quokka-7731-marker today"});
  ok({"backup", "saved"});
  ok({"forget", "c", "--text", "quokka-7731-marker", "--now"});
  stop_daemon();
  ASSERT_THAT(ctxvcd("--restore saved --backup 1 --data live --replace"), exits(0));
  ASSERT_THAT(ctxvcd("--restore saved --data live --replace --with-dropped"), exits(0));
  start_daemon();
  EXPECT_THAT(contents("c"), ElementsAre("call [forgotten] today"));
}

TEST_F(Backups, AnOldStoreThatCannotBeReadIsStillReplaced) {
  serve("live");
  ok({"append", "c", "user", "hello"});
  ok({"backup", "saved"});
  stop_daemon();
  folder.write("live/store/CURRENT", "rubbish");
  const Result restored = ctxvcd("--restore saved --data live --replace");
  EXPECT_THAT(restored, exits(0));
  EXPECT_THAT(restored.out, HasSubstr("can't be read"));
  start_daemon();
  EXPECT_THAT(contents("c"), ElementsAre("hello"));
}

TEST_F(Backups, AFailedRestoreLeavesNothingToServeAndHarmsNoStore) {
  serve("live");
  ok({"append", "c", "user", "hello"});
  ok({"append", "c", "user", "again"});
  ok({"backup", "saved"});
  ASSERT_THAT(shell("cp -r saved broken && echo >> $(ls -S broken/blobs/* | head -1)"), exits(0));
  stop_daemon();
  EXPECT_THAT(ctxvcd("--check broken"), exits(1, "is damaged"));
  EXPECT_THAT(ctxvcd("--restore broken --data copy"), exits(1, "SHA-256"));
  EXPECT_THAT(ctxvcd("--data copy"), exits(1, "did not finish"));
  EXPECT_THAT(ctxvcd("--restore saved --data copy"), exits(0));

  EXPECT_THAT(ctxvcd("--restore broken --data live --replace"), exits(1, "SHA-256"));
  start_daemon();
  EXPECT_THAT(contents("c"), ElementsAre("hello", "again"));
}

TEST_F(Backups, MistakesAreNamedAndCreateNothing) {
  ok({"backup", "saved"});
  EXPECT_THAT(run({"backup", "saved", "--keep", "0"}), exits(2, "at least 1"));
  EXPECT_THAT(run({"backup", "."}), exits(2, "holds other things"));
  EXPECT_THAT(ctxvcd("--restore svaed --data copy"), exits(2, "not a folder of backups"));
  EXPECT_THAT(ctxvcd("--restore saved --backup 7 --data copy"), exits(2, "no backup 7"));
  EXPECT_THAT(ctxvcd("--restore saved --backup 1st --data copy"), exits(2, "takes a number"));
  EXPECT_THAT(ctxvcd("--replace --data copy"), exits(2, "--replace has no use"));
  EXPECT_FALSE(fs::exists(folder / "copy"));
  EXPECT_THAT(ctxvcd("--restore saved --data ./saved/"), exits(2, "a folder of its own"));
  EXPECT_FALSE(fs::exists(folder / "saved/store"));
}

}  // namespace
}  // namespace ctxvc::testing
