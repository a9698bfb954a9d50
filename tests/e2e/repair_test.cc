#include <unistd.h>

#include "tests/e2e/harness.h"

namespace ctxvc::testing {
namespace {

using Repairing = Sandbox;

// `script` runs with the stopped default store in $data.
std::string on_a_store(const std::string& script) {
  return R"(export XDG_DATA_HOME=$PWD; data=$PWD/ctxvc; trap 'ctxvc stop' EXIT
            printf '{"set": {"k": {"value": "%s"}}}' $(head -c 300000 /dev/urandom | base64 -w0) |
              ctxvc commit chat >&2 && ctxvc stop >&2 || exit 9
         )" +
         script;
}

TEST_F(Repairing, TheNextStartRemovesTheCopiesOfOneThatWasCutOff) {
  const Result result = shell(on_a_store(R"(
      (ulimit -c 0 -f 100; ctxvcd --repair)  # Killed as the copy grows.
      echo $data/*/; ctxvc ping >&2; echo $data/*/)"));
  EXPECT_THAT(result.out,
              ::testing::ContainsRegex("^[^ ]*/ctxvc-repairing/ [^ ]*/store/\n[^ ]*/store/\n"));
}

TEST_F(Repairing, AnotherUsersStoreIsRefused) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
  EXPECT_THAT(shell(on_a_store("chown -R 4242 $data; ctxvcd --repair")).err,
              HasSubstr("sudo -u '#4242'"));
}

TEST_F(Repairing, StatusListsDamageThatACallHasMet) {
  const Result result = shell(on_a_store(R"(
      printf damage | dd of=$(ls -S $data/store/*.sst | head -1) bs=1 seek=150000 conv=notrunc
      ctxvc get chat k >&2; ctxvc status)"));
  EXPECT_THAT(result.out, HasSubstr("a call has met damage"));
}

}  // namespace
}  // namespace ctxvc::testing
