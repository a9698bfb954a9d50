#pragma once

#include <condition_variable>
#include <random>

#include "base/mutex.h"
#include "storage/memory/memory_store.h"
#include "tests/support/forwarding_store.h"

namespace ctxvc::testing {

// Runs several actors, each on a thread of its own, but only one at a time. The seed decides who
// goes on after each `yield`, so it fixes the whole interleaving.
class Interleaver {
 public:
  explicit Interleaver(uint64_t seed) : dice_(seed) {}

  // Returns once all have ended.
  void run(const std::vector<std::function<void()>>& actors);
  // Does nothing outside `run`.
  void yield();

 private:
  void choose_next() REQUIRES(mutex_);

  Mutex mutex_;
  std::condition_variable chosen_;
  std::mt19937_64 dice_ GUARDED_BY(mutex_);
  std::vector<size_t> unfinished_ GUARDED_BY(mutex_);
  size_t running_ GUARDED_BY(mutex_) = 0;
};

// A database with a standby, as the daemons that share it see it. Used by one actor at a time.
struct Cluster {
  explicit Cluster(uint64_t seed) : interleaver(seed), dice(seed + 1) {}

  storage::MemoryStore rows;  // What is synced there has reached the standby.
  Interleaver interleaver;
  std::mt19937_64 dice;
  bool has_faults = false;
  uint32_t server_run = 1;
  size_t failovers = 0;
  size_t writes_undone = 0;
  size_t calls = 0;
};

// One daemon's way to the cluster. Another actor may run before each call and between the stretches
// of a scan. A call may fail, and a write may end in doubt and then be undone by a failover.
class ClusterConnection final : public ForwardingStore {
 public:
  explicit ClusterConnection(Cluster& cluster) : ForwardingStore(cluster.rows), cluster_(cluster) {}

  std::optional<std::string> get(std::string_view key) override;
  void get_many(std::span<const std::string> keys, const Visitor& visit) override;
  void scan(const storage::Range& range, const Visitor& visit) override;
  bool write(const storage::Batch& batch) override;
  void sync() override;
  bool is_synced() override { return !is_in_doubt_; }
  bool is_shared() const override { return true; }
  uint32_t server_run_id() const override { return server_run_; }

 private:
  bool happens(int once_in) { return cluster_.has_faults && cluster_.dice() % once_in == 0; }
  void reach_server();

  Cluster& cluster_;
  uint32_t server_run_ = 1;  // As of its last call.
  bool is_in_doubt_ = false;
};

}  // namespace ctxvc::testing
