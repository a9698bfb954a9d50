#include "rpc/service/monitor.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/pause.h"

namespace ctxvc {
namespace {

struct Ending {
  std::string_view label;
  std::string_view words;
  bool is_our_failure;
};

Ending ending_of(const FinishedCall& call) {
  constexpr auto kByCode =
      std::to_array<Ending>({{"failed", "failed", true},
                             {"invalid", "was refused", false},
                             {"not_found", "found nothing", false},
                             {"unavailable", "could not run", true},
                             {"outcome_unknown", "has an unknown outcome", true},
                             {"damaged", "met damage", true},
                             {"denied", "was denied", false}});
  if (call.failure) return kByCode.at(raw(*call.failure));
  return call.conflicted ? Ending{"conflict", "met a conflict", false}
                         : Ending{"ok", "answered", false};
}

uint64_t resident_bytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::string in_whole_seconds(Duration duration) {
  return format_duration(std::chrono::round<std::chrono::seconds>(duration));
}

}  // namespace

Monitor::Monitor(Database& database, const Dispatcher& dispatcher, const JumpFilteredClock& clock,
                 const Logger& logger, size_t cache_bytes_max)
    : database_(database),
      dispatcher_(dispatcher),
      clock_(clock),
      logger_(logger),
      cache_bytes_max_(cache_bytes_max),
      started_at_(clock.now()) {
  if (database.is_shared()) prober_ = std::jthread(std::bind_front(&Monitor::probe, this));
}

void Monitor::record(const FinishedCall& call) {
  const Ending ending = ending_of(call);
  auto operation = operations_.find(call.operation);
  if (operation == operations_.end()) {
    operation = operations_.emplace(call.operation, Operation()).first;
  }
  operation->second.times.observe(call.time);
  ++operation->second.outcomes[ending.label];
  ++calls_;
  if (ending.is_our_failure) ++failures_;

  const auto level = ending.is_our_failure ? Logger::Level::kWarning : Logger::Level::kDebug;
  if (!logger_.wants(level)) return;
  const std::string trace =
      call.trace.empty() ? database_.random().draw<Salt>().hex() : call.trace.hex();
  logger_.write_call(level, fmt::format("{} {}", call.operation, ending.words),
                     {call.operation, ending.label,
                      std::chrono::duration_cast<Duration>(call.time).count(), trace});
}

std::string_view Monitor::readiness() const {
  if (dispatcher_.stopping()) return "stopping";
  if (!database_.is_shared()) return database_.takes_writes() ? "ready" : "read-only";
  constexpr std::chrono::seconds kSilenceMax(5);
  const bool is_silent = std::chrono::steady_clock::now() - probed_at_.load() > kSilenceMax;
  return is_silent ? "unavailable" : probed_.load();
}

void Monitor::probe(const std::stop_token& stop) {
  do {
    try {
      probed_ = database_.takes_writes() ? "ready" : "read-only";
    } catch (const Error&) {
      probed_ = "unavailable";
    }
    probed_at_ = std::chrono::steady_clock::now();
  } while (pause_unless_stopped(stop, std::chrono::milliseconds(500)));
}

kj::Promise<DaemonStatus> Monitor::gather(bool counts_contexts) {
  // Shared, because the job runs even if whoever asked has gone.
  const auto figures =
      std::make_shared<DaemonStatus>(DaemonStatus{.ready = !dispatcher_.stopping(),
                                                  .started_at = started_at_,
                                                  .cache_bytes_max = cache_bytes_max_,
                                                  .connections = connections_.open,
                                                  .calls = calls_,
                                                  .failures = failures_});
  if (dispatcher_.stopping()) figures->problems.emplace_back("the daemon is stopping");
  if (std::ranges::any_of(
          operations_, [](const auto& each) { return each.second.outcomes.contains("damaged"); })) {
    figures->problems.emplace_back("a call has met damage since the start; run `ctxvc verify`");
  }
  if (const Duration jump = clock_.doubted_jump(); jump != Duration::zero()) {
    figures->problems.push_back(fmt::format(
        "the system's clock has jumped {} by {}; set it right, or restart the daemon if it is",
        jump > Duration::zero() ? "forward" : "back", in_whole_seconds(abs(jump))));
  }
  auto job = [&database = database_, counts_contexts, figures] {
    figures->memory_bytes = resident_bytes();
    figures->store = database.status();
    figures->ready = figures->ready && figures->store.takes_writes;
    std::ranges::copy(figures->store.problems, std::back_inserter(figures->problems));
    try {
      if (counts_contexts) figures->contexts = database.count_contexts();
    } catch (const Error& error) {
      figures->problems.push_back(fmt::format("the contexts can't be counted: {}", error.what()));
    }
  };
  return worker_.run(kj::mv(job)).then([figures] { return std::move(*figures); });
}

kj::Promise<std::string> Monitor::metrics() {
  return gather(/*counts_contexts=*/false).then([this](const DaemonStatus& figures) {
    return expose(figures);
  });
}

// docs/operating.md lists these.
std::string Monitor::expose(const DaemonStatus& figures) const {
  Exposition page;
  page.gauge("ctxvc_build_info", "The daemon's version.")
      .sample(1, "version=\"" CTXVC_VERSION "\"");
  page.gauge("ctxvc_ready", "1 if the daemon takes writes.").sample(figures.ready ? 1 : 0);
  page.gauge("ctxvc_problems", "How many problems `ctxvc status` lists.")
      .sample(figures.problems.size());

  page.counter("ctxvc_calls_total", "Calls answered.");
  for (const auto& [name, operation] : operations_) {
    for (const auto& [outcome, count] : operation.outcomes) {
      page.sample(count, fmt::format(R"(operation="{}",outcome="{}")", name, outcome));
    }
  }
  page.histogram("ctxvc_call_duration_seconds",
                 "From a call's start to its answer, sync included.");
  for (const auto& [name, operation] : operations_) {
    page.sample(operation.times, fmt::format(R"(operation="{}")", name));
  }
  page.histogram("ctxvc_sync_duration_seconds", "Syncs that answers waited for.")
      .sample(dispatcher_.sync_times());
  page.gauge("ctxvc_calls_on_workers", "Calls that run on or wait for a worker.")
      .sample(dispatcher_.calls_on_workers());
  page.gauge("ctxvc_connections", "Open connections.").sample(figures.connections);
  page.counter("ctxvc_connections_refused_total", "Connections turned away.")
      .sample(connections_.refused);

  page.gauge("ctxvc_cache_bytes", "Contexts, names and search indexes in memory.")
      .sample(figures.store.cache.bytes);
  page.gauge("ctxvc_cache_max_bytes", "The bound on those.").sample(figures.cache_bytes_max);
  page.gauge("ctxvc_memory_budget_bytes", "What large calls hold outside the cache.")
      .sample(database_.memory_budget().used_bytes());
  page.gauge("ctxvc_memory_budget_max_bytes", "The bound on that.")
      .sample(database_.memory_budget().bytes_max());
  page.counter("ctxvc_cache_hits_total", "Uses of a context that was in memory.")
      .sample(figures.store.cache.hits);
  page.counter("ctxvc_cache_misses_total", "Uses of a context that had to be read.")
      .sample(figures.store.cache.misses);

  page.gauge("ctxvc_scheduler_lag_seconds", "How long the oldest due work has waited.")
      .sample(seconds(figures.store.backlog.lag));
  page.gauge("ctxvc_erasures_overdue", "Erasures still on the disk a minute after their time.")
      .sample(figures.store.backlog.erasures_overdue);
  page.gauge("ctxvc_purges_pending", "Drops and erasures whose bytes have yet to leave the files.")
      .sample(figures.store.backlog.purges);
  page.gauge("ctxvc_clock_jump_seconds", "How far the system's clock is ahead of the daemon's.")
      .sample(seconds(clock_.doubted_jump()));

  for (const AddMetrics add_metrics : sources_) add_metrics(database_, page);

  page.gauge("ctxvc_disk_bytes", "The store's files.").sample(figures.store.disk_bytes);
  page.gauge("process_resident_memory_bytes", "Resident memory.").sample(figures.memory_bytes);
  page.gauge("process_start_time_seconds", "When the daemon started, in Unix time.")
      .sample(seconds(figures.started_at.time_since_epoch()));
  return page.take();
}

}  // namespace ctxvc
