#pragma once

#include <kj/async-io.h>

#include <algorithm>
#include <string>

#include "bench/harness/check.h"
#include "bench/harness/corpus.h"
#include "bench/harness/report.h"
#include "bench/harness/timing.h"
#include "tests/support/files.h"

namespace ctxvc::bench {

// What one scenario works with.
struct Bench {
  kj::AsyncIoContext& io;
  const Corpus& corpus;
  Report& report;
  std::string programs;  // The folder of ctxvcd and ctxvc.
  bool quick = false;
  size_t soak_minutes = 1;
  testing::ScratchFolder scratch;

  // `full`, unless this run only checks that the scenario works.
  size_t scaled(size_t full) const { return quick ? std::max<size_t>(full / 20, 2) : full; }
};

}  // namespace ctxvc::bench
