#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rpc/gateway/trace_id.h"
#include "rpc/service/dispatcher.h"
#include "rpc/service/exposition.h"
#include "rpc/service/jump_filtered_clock.h"
#include "rpc/service/logger.h"

namespace ctxvc {

struct FinishedCall {
  std::string_view operation;
  std::optional<ErrorCode> failure;
  bool conflicted = false;
  std::chrono::duration<double> time;
  TraceId trace;
};

// The daemon's figures at one moment.
struct DaemonStatus {
  bool ready = false;
  std::vector<std::string> problems;
  Time started_at;
  uint64_t contexts = 0;  // Only for `status`.
  uint64_t memory_bytes = 0;
  uint64_t cache_bytes_max = 0;
  uint64_t connections = 0;
  uint64_t calls = 0;
  uint64_t failures = 0;
  StoreStatus store;  // Its problems are also in `problems`.
};

// Counts and logs the daemon's calls, and reports its status. Use it only on the event loop's
// thread.
//
// The part of a report that touches the disk runs on a thread of its own. So a report neither
// delays a turn, nor waits behind the calls or the sync that it is reporting on.
class Monitor {
 public:
  // Kept up to date by the listeners.
  struct Connections {
    uint64_t open = 0;
    uint64_t refused = 0;
  };

  // The referenced objects must outlive the monitor. `cache_bytes_max` is the size of the engine's
  // cache.
  Monitor(Database& database, const Dispatcher& dispatcher, const JumpFilteredClock& clock,
          const Logger& logger, size_t cache_bytes_max);

  using AddMetrics = void (*)(Database&, Exposition&);
  void add_source_of_metrics(AddMetrics source) { sources_.push_back(source); }

  void record(const FinishedCall& call);
  Connections& connections() { return connections_; }

  // "ready", "stopping", "read-only" or, if a shared store doesn't answer, "unavailable".
  std::string_view readiness() const;

  kj::Promise<DaemonStatus> status() { return gather(/*counts_contexts=*/true); }
  // In Prometheus's text format.
  kj::Promise<std::string> metrics();

 private:
  struct Operation {
    Histogram times;
    std::map<std::string_view, uint64_t> outcomes;
  };

  kj::Promise<DaemonStatus> gather(bool counts_contexts);
  // Polls a shared store, for `readiness`.
  void probe(const std::stop_token& stop);
  std::string expose(const DaemonStatus& figures) const;

  Database& database_;
  const Dispatcher& dispatcher_;
  const JumpFilteredClock& clock_;
  const Logger& logger_;
  const size_t cache_bytes_max_;
  const Time started_at_;
  std::map<std::string, Operation, std::less<>> operations_;
  uint64_t calls_ = 0;
  uint64_t failures_ = 0;
  Connections connections_;
  std::vector<AddMetrics> sources_;
  std::atomic<const char*> probed_ = "ready";
  std::atomic<std::chrono::steady_clock::time_point> probed_at_ = std::chrono::steady_clock::now();
  WorkerPool worker_{1};
  std::jthread prober_;
};

}  // namespace ctxvc
