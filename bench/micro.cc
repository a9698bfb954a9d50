// Functions that run on every message, timed in process by Google Benchmark. They have no peer
// and no target; they show where a turn's processor time goes.

#include <benchmark/benchmark.h>

#include "base/json.h"
#include "base/json_view.h"
#include "base/paths.h"
#include "bench/scenarios.h"
#include "engine/text/tokenizer/tokenizer.h"

namespace ctxvc::bench {
namespace {

class Recorder final : public benchmark::BenchmarkReporter {
 public:
  explicit Recorder(Report& report) : report_(report) {}

  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const std::string& name = run.run_name.function_name;
      report_.record({name + "_ns", name + ", mean per message", run.GetAdjustedCPUTime()});
    }
  }

 private:
  Report& report_;
};

// `work` takes a message, and returns whether its answer was right.
template <typename Work>
void add(const Bench& bench, const char* name, Work work) {
  const auto turns = turns_of(bench.corpus.conversations());
  for (const Turn& turn : turns) check(work(turn.message()), fmt::format("{} works", name));
  benchmark::RegisterBenchmark(name, [turns, work](benchmark::State& state) {
    while (state.KeepRunningBatch(turns.size())) {
      for (const Turn& turn : turns) benchmark::DoNotOptimize(work(turn.message()));
    }
  })->MinTime(bench.quick ? 0.01 : 0.3);
}

}  // namespace

void micro_benchmarks(Bench& bench) {
  benchmark::ClearRegisteredBenchmarks();
  add(bench, "json_check", [](const std::string& message) { return !json::check(message); });
  add(bench, "json_minify",
      [](const std::string& message) { return json::minify(message) == message; });
  const tokenizer::Tokenizer tokenizer(default_vocabulary_path());
  add(bench, "token_count",
      [&](const std::string& message) { return tokenizer.count(message) > 0; });
  Recorder recorder(bench.report);
  benchmark::RunSpecifiedBenchmarks(&recorder, ".");
}

}  // namespace ctxvc::bench
