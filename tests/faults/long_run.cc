// Many crash rounds of each kind. `./dev faults` runs it.

#include <fmt/core.h>

#include <charconv>
#include <cstdio>

#include "tests/faults/rounds.h"

namespace ctxvc::testing {
namespace {

bool run(Crash crash, std::string_view name, uint64_t first_seed, uint64_t rounds) {
  Counts counts;
  uint64_t failures = 0;
  for (uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    const std::string failure = run_round(crash, seed, counts);
    if (failure.empty()) continue;
    ++failures;
    fmt::print(stderr, "{}: {}\n  replay: ./dev faults --rounds 1 --seed {}\n", name, failure,
               seed);
  }
  fmt::print(
      "{}: {} rounds, {} crashes, {} failed\n"
      "  acknowledged: {} commits, {} of them merges; {} erasures, {} drops, {} gcs\n"
      "  checked: {} reads, {} lost expects\n"
      "  left open by a crash: {} calls; {} retries found their commit made\n",
      name, rounds, counts.crashes, failures, counts.commits, counts.merges, counts.erasures,
      counts.drops, counts.collections, counts.reads, counts.lost_expects, counts.calls_left_open,
      counts.retries_found_done);
  std::fflush(stdout);
  return failures == 0;
}

bool read_number(std::string_view text, uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

}  // namespace
}  // namespace ctxvc::testing

int main(int argc, char** argv) {
  using namespace ctxvc::testing;
  uint64_t rounds = 1000;
  uint64_t seed = 1;
  for (int i = 1; i < argc; i += 2) {
    const std::string_view flag = argv[i];
    if ((flag != "--rounds" && flag != "--seed") || i + 1 == argc ||
        !read_number(argv[i + 1], flag == "--seed" ? seed : rounds)) {
      fmt::print(stderr, "usage: ./dev faults [--rounds N] [--seed S]\n");
      return 2;
    }
  }
  const bool survives_kills = run(Crash::kKill, "kill -9", seed, rounds);
  return run(Crash::kPowerCut, "power cut", seed, rounds) && survives_kills ? 0 : 1;
}
