#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace rocksdb {
class Env;
}

namespace ctxvc::testing {

// A disk under one store's folder, which keeps track of what a power cut would leave. It never
// really syncs. Thread-safe.
//
// Its faults: it fills up, with a last write that goes in part; a step fails; and after a failed
// sync that file's bytes never become durable, though later syncs report success.
class FaultyDisk {
 public:
  enum class Step { kWrite, kSync, kChangeFolder };
  // Asked before each step, on the thread that takes it. True makes it fail.
  using Fails = std::function<bool(Step)>;

  // What the folder holds now counts as durable.
  explicit FaultyDisk(const std::string& folder);
  ~FaultyDisk();

  rocksdb::Env* env() const { return env_.get(); }

  void fail_when(Fails fails);
  void ignore_log_syncs();
  void set_capacity(uint64_t bytes);
  // As another program would.
  void fill_up();
  uint64_t times_measured() const;

  // Leaves in the folder what was synced and, as `seed` decides, the start of what was not: of
  // each file's bytes, and of the changes to the folder. Every later step fails.
  void cut_power(uint64_t seed);

 private:
  class Files;
  std::shared_ptr<Files> files_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace ctxvc::testing
