#pragma once

#include <cstdint>
#include <string>

namespace ctxvc::testing {

enum class Crash {
  kKill,  // SIGKILL to the built daemon.
  kPowerCut,
  kPowerCutWithoutSyncs,  // The disk ignores syncs of the log, so the checks should fail.
};

struct Counts {
  uint64_t crashes = 0;
  uint64_t commits = 0;  // Acknowledged, as are the next four.
  uint64_t merges = 0;
  uint64_t erasures = 0;
  uint64_t drops = 0;
  uint64_t collections = 0;
  uint64_t reads = 0;
  uint64_t lost_expects = 0;
  uint64_t calls_left_open = 0;
  uint64_t retries_found_done = 0;

  Counts& operator+=(const Counts& other);
};

// Three agents work on a new store, while its daemon crashes twice. Returns the first broken
// promise, or nothing. The seed fixes what they do and when the crashes come, but not how the
// threads interleave.
std::string run_round(Crash crash, uint64_t seed, Counts& counts);

}  // namespace ctxvc::testing
