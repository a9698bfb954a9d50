// libFuzzer's way in. It leaves alone the arguments that start with two dashes.

#include <cstdlib>

#include "tests/fuzz/target.h"

namespace {

ctxvc::testing::fuzz::Target* chosen = nullptr;

// libFuzzer saves an input only if the process dies of it.
class AbortOnFailure final : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    fmt::print(stderr, "{}:{}: {}\n", result.file_name(), result.line_number(), result.message());
    std::abort();
  }
};

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  auto& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new AbortOnFailure);
  for (const auto& listing : ctxvc::testing::fuzz::targets()) {
    if (*count < 2 || (*arguments)[1] != fmt::format("--{}", listing.name)) continue;
    static const auto target = listing.make();
    chosen = target.get();
    return 0;
  }
  fmt::print(stderr, "usage: ctxvc_fuzz --TARGET [OPTION...] [INPUT...]; see docs/testing.md\n");
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen->check({data, size});
  return 0;
}
