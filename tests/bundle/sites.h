#pragma once

#include <gmock/gmock.h>

#include "engine/repository/erasure/forget.h"
#include "engine/repository/transfer/bundle/transfers.h"
#include "tests/support/engine_fixture.h"

namespace ctxvc::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using namespace std::chrono_literals;

using Taken = Outcome<bundle::Unbundled>;

// One of several stores, each with a clock and randomness of its own.
class Site final : public EngineTest {
 public:
  explicit Site(int number);

  using EngineTest::any_row_holds, EngineTest::branch, EngineTest::clock_, EngineTest::contents,
      EngineTest::context_names, EngineTest::damage, EngineTest::delete_branch, EngineTest::engine,
      EngineTest::facts, EngineTest::history, EngineTest::kContext, EngineTest::read,
      EngineTest::restart, EngineTest::rows, EngineTest::say, EngineTest::set,
      EngineTest::sweep_all, EngineTest::tag, EngineTest::try_commit, EngineTest::try_merge,
      EngineTest::write;
  using EngineTest::database, EngineTest::repository;

  std::string pack(std::string_view inventory = "", std::string_view context = kContext);
  // `force` also takes doubtful commits.
  Taken take(std::string_view bytes, std::string_view context = "", bool force = false);
  // What `from` would send here.
  std::string missing(Site& from, std::string_view context = kContext);
  Taken try_pull(Site& from, bool force = false) { return take(from.pack(inventory()), "", force); }
  // Throws on a conflict.
  bundle::Unbundled pull(Site& from, bool force = false);

  std::string inventory(std::string_view context = kContext);
  Serial forget_key(std::string_view key, Duration grace = {});
  Serial forget_text(std::string_view text, Duration grace = {});
  void trim();
  CommitId head(std::string_view rev = "") { return read(rev).commit; }

 private:
  void TestBody() override {}
};

class TwoSites : public ::testing::Test {
 protected:
  void wait(Duration time);
  void TearDown() override;

  Site origin{1};
  Site laptop{2};
};

// The message of the `Error` that `run` throws, or empty.
std::string refusal(const std::function<void()>& run);

}  // namespace ctxvc::testing
