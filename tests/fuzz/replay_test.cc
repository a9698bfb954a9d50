// Each seed and each input that once found a fault passes its target's checks.

#include <filesystem>
#include <set>

#include "tests/fuzz/target.h"
#include "tests/support/files.h"

namespace ctxvc::testing::fuzz {

void PrintTo(const Listing& listing, std::ostream* stream) { *stream << listing.name; }

namespace {

namespace fs = std::filesystem;

class Replay : public ::testing::TestWithParam<Listing> {};

TEST_P(Replay, EveryInputPasses) {
  const std::set<fs::path> paths(fs::directory_iterator(fs::path(CTXVC_INPUTS) / GetParam().name),
                                 {});
  ASSERT_FALSE(paths.empty());
  const auto target = GetParam().make();
  for (const fs::path& path : paths) {
    SCOPED_TRACE(path.string());
    EXPECT_NO_THROW(target->check(read_file(path)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Replay, ::testing::ValuesIn(targets().begin(), targets().end()),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace

}  // namespace ctxvc::testing::fuzz
