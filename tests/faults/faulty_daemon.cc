// The daemon, whole, on a FaultyDisk: ctxvcd_on_faulty_disk DATA SEED STEPS [ignore-syncs]
//
// The power is cut before the disk's step number STEPS, or never if that is 0. Syncs fail while a
// file called fail-syncs is in the working folder.

#include <unistd.h>

#include <cstdio>
#include <string>

#include "rpc/daemon/daemon.h"
#include "tests/faults/faulty_disk.h"

int main(int argc, char** argv) {
  using ctxvc::testing::FaultyDisk;
  if (argc < 4) return 2;
  try {
    const std::string data = argv[1];
    const uint64_t seed = std::stoull(argv[2]);
    const uint64_t last_step = std::stoull(argv[3]);
    FaultyDisk disk(data + "/store");
    if (argc > 4) disk.ignore_log_syncs();
    uint64_t steps = 0;
    disk.fail_when([&](FaultyDisk::Step step) {
      if (++steps == last_step) {
        disk.cut_power(seed);
        std::fputs("the power is cut\n", stderr);
        ::_exit(0);
      }
      return step == FaultyDisk::Step::kSync && ::access("fail-syncs", F_OK) == 0;
    });
    ctxvc::run_daemon({.data = data, .socket = ctxvc::socket_in(data)}, disk.env());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ctxvcd: %s\n", error.what());
    return 1;
  }
}
