#include "tests/faults/rounds.h"

#include <algorithm>
#include <filesystem>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/paths.h"
#include "tests/e2e/process.h"
#include "tests/e2e/store_files.h"
#include "tests/faults/agent.h"

namespace ctxvc::testing {
namespace {

constexpr int kAgents = 3;
constexpr int kCrashes = 2;
constexpr uint64_t kAgentStepsMax = 50;
constexpr uint64_t kDiskStepsMax = 350;

class Round {
 public:
  Round(Crash crash, uint64_t seed) : crash_(crash), dice_(seed) {
    world_.address = "unix:" + socket_in(data_);
  }

  std::string run(Counts& counts) {
    std::vector<std::jthread> agents;
    agents.reserve(kAgents);
    for (int i = 0; i < kAgents; ++i) agents.emplace_back(run_agent, std::ref(world_), i, dice_());
    for (int i = 0; i < kCrashes && !world_.has_failed; ++i) {
      crash_ == Crash::kKill ? live_until_killed() : live_until_cut();
      ++counts.crashes;
      search_files();
    }
    {
      const Process daemon = start(0);
      run_until(daemon, [&, before = world_.steps.load()] { return world_.steps > before; });
      world_.faults_are_over = true;
      agents.clear();
    }
    search_files();
    counts += world_.counts;
    return world_.failure;
  }

 private:
  Process start(uint64_t disk_steps) {
    Words words = {CTXVC_PROGRAMS "/ctxvcd", "--data", data_};
    if (crash_ != Crash::kKill) {
      words = {CTXVC_PROGRAMS "/ctxvcd_on_faulty_disk", data_, std::to_string(dice_()),
               std::to_string(disk_steps)};
    }
    if (crash_ == Crash::kPowerCutWithoutSyncs) words.emplace_back("ignore-syncs");
    return {words, {{"HOME", folder_.path()}}, folder_.path()};
  }

  void run_until(const Process& daemon, const std::function<bool()>& is_done) {
    const bool ended = eventually([&] {
      if (const std::string said = daemon.err(); said.starts_with("ctxvcd: ")) world_.report(said);
      return world_.has_failed || is_done();
    });
    if (!ended) world_.report("the daemon is stuck; it said: " + daemon.err());
  }

  // With no steps to wait for, the kill comes while the store is being opened.
  void live_until_killed() {
    const uint64_t steps = dice_() % 8 == 0 ? 0 : 1 + dice_() % kAgentStepsMax;
    const std::chrono::microseconds delay(dice_() % (steps == 0 ? 30'000 : 2000));
    const Process daemon = start(0);
    run_until(daemon, [&, last = world_.steps + steps] { return world_.steps >= last; });
    std::this_thread::sleep_for(delay);
  }

  void live_until_cut() {
    const Process daemon = start(1 + dice_() % kDiskStepsMax);
    run_until(daemon, [&] { return daemon.err().find("the power is cut") != std::string::npos; });
  }

  void search_files() {
    std::string all;
    std::error_code missing;
    for (const auto& file : std::filesystem::directory_iterator(data_ + "/store", missing)) {
      const std::string bytes = read_file(file.path());
      try {
        all += decoded(file.path().filename().string(), bytes);
      } catch (const std::exception&) {
        all += bytes;  // The crash cut it short.
      }
    }
    std::unique_lock lock(world_.mutex);
    const bool found = std::ranges::any_of(
        world_.erased, [&](const auto& text) { return all.find(text) != std::string::npos; });
    lock.unlock();
    if (found) world_.report("a file holds what was acknowledged as erased");
  }

  const Crash crash_;
  std::mt19937_64 dice_;
  ScratchFolder folder_;
  const std::string data_ = folder_ / "data";
  World world_;
};

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  for (const auto member :
       {&Counts::crashes, &Counts::commits, &Counts::merges, &Counts::erasures, &Counts::drops,
        &Counts::collections, &Counts::reads, &Counts::lost_expects, &Counts::calls_left_open,
        &Counts::retries_found_done}) {
    this->*member += other.*member;
  }
  return *this;
}

std::string run_round(Crash crash, uint64_t seed, Counts& counts) {
  return Round(crash, seed).run(counts);
}

}  // namespace ctxvc::testing
