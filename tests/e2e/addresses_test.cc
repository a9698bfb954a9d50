// The command with a list of addresses.

#include <filesystem>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

class Addresses : public Served {
 protected:
  void SetUp() override {
    Served::SetUp();
    std::filesystem::create_symlink(folder / "socket", folder / "a,b");
    variables["CTXVC_ADDRESS"] = "unix:absent,unix:a,b";
  }
};

TEST_F(Addresses, CommandsReachTheDaemonThatAnswers) {
  ok({"append", "c", "user", "one"});
  ok({"set", "c", "k", "v"});
  ok({"note", "c", "main", "{}"});
  ok({"tag", "c", "v1"});
  EXPECT_THAT(contents("c"), ElementsAre("one"));
  EXPECT_THAT(run({"ping"}).out, HasSubstr("serves at unix:a,b"));
  EXPECT_THAT(run({"--address", "unix:absent,unix:gone", "ping"}).err,
              HasSubstr("none of the 2 daemons"));
}

TEST_F(Addresses, TryPassesTheWholeListOn) {
  ok({"append", "c", "user", "one"});
  ok({"try", "c", "--", "sh", "-c", "cd / && ctxvc append c user two"});
  EXPECT_THAT(contents("c"), ElementsAre("one", "two"));
}

TEST_F(Addresses, StopNeedsOne) {
  EXPECT_THAT(run({"stop"}), exits(2, "name one with --address"));
  ok({"ping"});
}

}  // namespace
}  // namespace ctxvc::testing
