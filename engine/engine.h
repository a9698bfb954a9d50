#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "engine/catalog/context_cache.h"
#include "engine/catalog/names.h"
#include "engine/catalog/policy_cache.h"
#include "engine/catalog/request_log.h"
#include "engine/catalog/tokens.h"
#include "engine/search/index_cache.h"
#include "engine/tokens/tokenizer.h"

namespace ctxvc {

class Engine;
class Tallies;

// Sole use of one name, and of its context if there is one. While one is held, take another
// only with `try_lock`.
class Handle {
 public:
  explicit operator bool() const { return lock_.context() != nullptr; }
  Context& operator*() const { return *lock_.context(); }
  Context* operator->() const { return lock_.context().get(); }
  // The time at which the lock was taken. One operation uses one time.
  Time now() const { return now_; }

  // Throws kNotFound if there is no context.
  void require() const;
  // Starts one, which exists from the first `save`.
  void create();
  // The same for a copy of one that began in another store.
  void create(const ContextId& id);
  // Writes the context's changes. Without this, they are abandoned.
  void save();
  // Erases every row. Their bytes stay in the store's files until `purge_pending`.
  void drop();

 private:
  friend Engine;
  Handle(Engine& engine, ContextCache::Lock lock);

  Engine& engine_;
  ContextCache::Lock lock_;
  Time now_;
  uint64_t saved_epoch_ = 0;
};

// What every operation works on; the operations themselves are in engine/operations/.
// Thread-safe. Writes are visible when an operation returns, and durable after `store().sync()`,
// which whoever answers a caller must wait for.
class Engine {
 public:
  struct Options {
    size_t cache_bytes = size_t{192} << 20;  // Indexes for search may take half.
    // Told the name of each context that changes, on the thread that changed it.
    std::function<void(std::string_view)> on_change;
    // Not read until tokens are first counted.
    std::string vocabulary_path;
  };

  // The first three must outlive the engine.
  Engine(storage::Store& store, const Clock& clock, Random& random, Options options);
  ~Engine();

  // Waits for the name's lock. A context whose time has run out is dropped first.
  Handle lock(std::string_view name);
  // Empty if the lock isn't had within `wait`.
  std::optional<Handle> try_lock(std::string_view name, Duration wait);
  // Like `lock`, but throws kNotFound if there is no such context.
  Handle open(std::string_view name);
  // Empty if it has been dropped.
  std::optional<Handle> open(const ContextId& id);

  // A private copy for a long read, which takes no lock and no room in the cache. Null if the
  // context has been dropped.
  std::unique_ptr<Context> load_copy(const ContextId& id) const {
    return Context::load(store_, random_, id);
  }

  // Whether a turn on this branch can start without waiting for a lock or a long replay.
  bool is_at_hand(std::string_view name, std::string_view branch, std::string_view since);

  storage::Store& store() const { return store_; }
  const Clock& clock() const { return clock_; }
  Names& names() { return names_; }
  const RequestLog& requests() const { return requests_; }
  Tokens tokens() const { return {store_, random_}; }
  Tallies& tallies() { return *tallies_; }
  PolicyCache& policies() { return policies_; }
  const tokens::Tokenizer& tokenizer() const { return tokenizer_; }
  search::IndexCache& indexes() { return indexes_; }
  size_t cache_bytes() { return cache_.memory_bytes() + indexes_.memory_bytes(); }
  // How often a lock found its context in memory, and how often it had to read it.
  uint64_t cache_hits() const { return cache_hits_; }
  uint64_t cache_misses() const { return cache_misses_; }
  Random& random() const { return random_; }
  // Held while files are rewritten, so that those who wait are served by one pass.
  std::mutex& purge_mutex() { return purge_mutex_; }
  std::mutex& gc_mutex() { return gc_mutex_; }

 private:
  friend Handle;

  storage::Store& store_;
  const Clock& clock_;
  Random& random_;
  Options options_;
  tokens::Tokenizer tokenizer_;
  Salt salt_;
  Names names_;
  RequestLog requests_;
  PolicyCache policies_;
  search::IndexCache indexes_;
  ContextCache cache_;
  std::unique_ptr<Tallies> tallies_;
  std::atomic<uint64_t> cache_hits_ = 0;
  std::atomic<uint64_t> cache_misses_ = 0;
  std::mutex purge_mutex_;
  std::mutex gc_mutex_;
};

}  // namespace ctxvc
