#include <CLI/CLI.hpp>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "bench/scenarios.h"

namespace ctxvc::bench {
namespace {

bool selects(std::string_view word, const Scenario& scenario) {
  return word == scenario.name || word == scenario.name.substr(0, scenario.name.find('/'));
}

std::vector<Scenario> choose(const std::vector<std::string>& words) {
  if (words.empty()) return {kScenarios.begin(), kScenarios.end()};
  std::vector<Scenario> chosen;
  for (const std::string& word : words) {
    const size_t before = chosen.size();
    std::vector<std::string_view> names;
    for (const Scenario& scenario : kScenarios) {
      names.push_back(scenario.name);
      if (selects(word, scenario)) chosen.push_back(scenario);
    }
    if (chosen.size() == before) {
      refuse("there is no scenario {}; {}", in_quotes(word), suggest(word, names));
    }
  }
  return chosen;
}

std::string scenario_help() {
  std::string help = "Scenarios (the part before a slash names a group):\n";
  for (const Scenario& scenario : kScenarios) {
    help += fmt::format("  {:<21}{}\n", scenario.name, scenario.summary);
  }
  return help;
}

bool scratch_is_in_memory() {
  struct statfs disk {};
  return ::statfs(std::filesystem::temp_directory_path().c_str(), &disk) == 0 &&
         disk.f_type == TMPFS_MAGIC;
}

// Runs this program again with slower syncs, which the servers that it starts inherit.
void slow_down_syncs(double milliseconds, char** argv) {
  if (std::getenv("CTXVC_SYNC_DELAY") != nullptr) return;
  ::setenv("CTXVC_SYNC_DELAY", fmt::format("{:.0f}", 1000 * milliseconds).c_str(), 1);
  ::setenv("LD_PRELOAD", CTXVC_SLOW_SYNC, 1);
  check_call(::execv("/proc/self/exe", argv) == 0, "execv");
}

int run(int argc, char** argv) {
  std::vector<std::string> words;
  std::string data;
  std::string programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  bool as_json = false;
  bool quick = false;
  size_t minutes = 1;
  double sync_delay = 0;

  CLI::App app("Measures ctxvc beside its peers, in a scratch folder under $TMPDIR.");
  app.add_option("scenario", words, "What to measure. By default, everything");
  app.add_option("--data", data, "Transcripts to use instead of generated conversations");
  app.add_option("--programs", programs, "The folder of the ctxvcd and ctxvc to measure");
  app.add_option("--minutes", minutes, "How long the soak runs. By default, 1")
      ->check(CLI::Range(1, 10'000));
  app.add_option("--sync-delay", sync_delay,
                 "Milliseconds to add to each sync, as on a cloud volume")
      ->check(CLI::Range(0.0, 100.0));
  app.add_flag("--json", as_json, "Print one flat JSON object instead of a table");
  app.add_flag("--quick", quick, "Shrink the work, to check only that the scenarios run");
  app.footer(scenario_help());
  CLI11_PARSE(app, argc, argv);

  const std::vector<Scenario> chosen = choose(words);
  if (sync_delay > 0) slow_down_syncs(sync_delay, argv);
  const Corpus corpus = data.empty() ? Corpus::generate() : Corpus::load(data);
  auto io = kj::setupAsyncIo();
  Report report;
  if (data.empty()) report.note("The conversations are generated; --data FILE uses real ones.");
  if (quick) report.note("--quick: sizes are smaller than the rows say, so verdicts don't count.");
  if (sync_delay > 0) {
    report.note(
        fmt::format("The syncs of ctxvcd, Redis and the floor take {} ms more.", sync_delay));
  }
  if (scratch_is_in_memory()) report.note("The scratch folder is on tmpfs, where syncs are free.");

  int status = 0;
  for (const Scenario& scenario : chosen) {
    fmt::print(stderr, "{}: {}\n", scenario.name, scenario.summary);
    try {
      Bench bench{io, corpus, report, programs, quick, minutes};
      scenario.run(bench);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{} failed: {}\n", scenario.name, error.what());
      report.note(fmt::format("{} failed.", scenario.name));
      status = 1;
    }
  }
  fmt::print("{}", as_json ? report.json() : report.table());
  return status;
}

}  // namespace
}  // namespace ctxvc::bench

int main(int argc, char** argv) {
  try {
    return ctxvc::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ctxvc_bench: %s\n", error.what());
    return 2;
  }
}
