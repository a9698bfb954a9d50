#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "tests/faults/rounds.h"

namespace ctxvc::testing {

// What the agents of one round share. Thread-safe.
struct World {
  // Keeps the first, and ends the round.
  void report(const std::string& problem);

  std::string address;
  std::atomic<uint64_t> steps = 0;        // Finished by all agents.
  std::atomic<uint64_t> known_count = 0;  // The highest that any answer gave the shared counter.
  std::atomic<bool> faults_are_over = false;
  std::atomic<bool> has_failed = false;

  std::mutex mutex;  // For the rest.
  std::string failure;
  std::vector<std::string> erased;  // Texts that were acknowledged as gone from the disk.
  Counts counts;
};

// One client, which works until the faults are over, and repeats each call that a crash left open.
// It checks every answer against its model, and at the end all that it was ever told.
//
// It has a context of its own, whose content it knows exactly. With the others it counts up in a
// shared one, by compare-and-swap, where message N is the step from N to N + 1.
void run_agent(World& world, int number, uint64_t seed);

}  // namespace ctxvc::testing
