#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <random>

#include "engine/database/database.h"
#include "engine/repository/erasure/purge.h"
#include "engine/repository/format/header.h"
#include "engine/repository/format/keys.h"
#include "storage/store.h"
#include "tests/support/files.h"

namespace ctxvc::testing {

using Strings = std::vector<std::string>;
using Rows = std::map<std::string, std::string>;

// Starts at 2027-01-15T08:00:00Z, and moves only when told, in either direction.
class ManualClock final : public Clock {
 public:
  Time now() const override { return now_; }
  void advance(Duration by) { now_ = now() + by; }

 private:
  std::atomic<Time> now_ = Time(std::chrono::seconds(1'800'000'000));
};

class SeededRandom final : public Random {
 public:
  explicit SeededRandom(uint64_t seed) : generator_(seed) {}
  void fill(std::span<char> out) override;

 private:
  std::mutex mutex_;
  std::mt19937_64 generator_;
};

// An engine on RocksDB in a scratch folder. No scheduler runs: a test calls `sweep_all`.
// The helpers use the context `kContext` unless they are given another, and throw on a conflict.
class EngineTest : public ::testing::Test {
 protected:
  static constexpr std::string_view kContext = "chat";

  EngineTest() { restart(); }

  Database& database() { return *database_; }
  Engine& engine() { return database_->engine(); }
  Repository& repository() { return engine().repository; }
  storage::Store& store() { return *store_; }
  // Closes the engine and the store, and opens them again.
  void restart(Database::Options options = {});
  void sweep_all();

  Outcome<Committed> try_commit(CommitRequest request);
  Committed write(CommitRequest request);
  // Appends a user's message, which starts a turn.
  Committed say(std::string_view text, const WriteOptions& options = {});
  Committed set(FactInput fact, const WriteOptions& options = {});
  Outcome<Committed> try_merge(std::string_view rev, std::string_view into = "",
                               Strategy strategy = Strategy::kStop);
  void branch(std::string_view name, std::string_view rev = "", Duration ttl = {});
  void tag(std::string_view name, std::string_view rev = "");
  void delete_branch(std::string_view name);

  Snapshot read(std::string_view rev = "", std::string_view context = kContext);
  // Each message's "content".
  Strings contents(std::string_view rev = "", std::string_view context = kContext);
  // The live facts' values, by key.
  Rows facts(std::string_view rev = "", std::string_view context = kContext);
  // All pages.
  std::vector<CommitInfo> history(std::string_view rev = "");
  Strings context_names(std::string_view prefix = "");
  // What `verify` finds in the whole store.
  Strings damage();

  // The stored rows whose keys start with `prefix`.
  Rows rows(const std::string& prefix = "");
  void put_row(const std::string& key, const std::string& value);
  bool any_row_holds(std::string_view text);

  ManualClock clock_;

 private:
  ScratchFolder folder_;
  SeededRandom random_{1};
  std::unique_ptr<storage::Store> store_;
  std::unique_ptr<Database> database_;
};

std::string user_message(std::string_view text);
// Throws, with the conflict's message, if there was one.
Committed committed(Outcome<Committed> outcome);

}  // namespace ctxvc::testing
