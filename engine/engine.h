#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string_view>

#include "base/mutex.h"
#include "engine/catalog/access_tokens.h"
#include "engine/catalog/context_cache.h"
#include "engine/catalog/names.h"
#include "engine/catalog/policy_cache.h"
#include "engine/catalog/request_log.h"
#include "engine/history/overtaken.h"
#include "engine/search/index_cache.h"
#include "engine/tokens/tokenizer.h"

namespace ctxvc {

class Engine;
class Peers;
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
  // The same for a change that does no harm if the call then fails, or starts again.
  void save_in_passing();
  // Erases every row. Their bytes stay in the store's files until `purge_pending`.
  void drop();

  // False if the context is from `lock_to_write`, and no `save` has yet shown that it is current.
  bool is_confirmed() const { return is_confirmed_; }
  bool has_saved() const { return has_saved_; }

 private:
  friend Engine;
  Handle(Engine& engine, ContextCache::Lock lock, bool may_presume = false);
  void check_cached(bool may_presume);
  void load();
  void remove_rows(bool tells_backups);

  Engine& engine_;
  ContextCache::Lock lock_;
  Time now_;
  uint64_t saved_epoch_ = 0;
  bool is_confirmed_ = true;
  bool has_saved_ = false;
};

// What every operation works on; the operations themselves are in engine/operations/.
// Thread-safe. Writes are visible when an operation returns, and durable after `store().sync()`,
// which whoever answers a caller must wait for.
class Engine {
 public:
  struct Options {
    size_t cache_bytes = size_t{192} << 20;  // Indexes for search may take half.
    // Told the name of each context that changes, on its thread; or none, if it may be any heir.
    std::function<void(std::string_view)> on_change;
    // Not read until tokens are first counted.
    std::string vocabulary_path;
  };

  // The first three must outlive the engine.
  Engine(storage::Store& store, const Clock& clock, Random& random, Options options);
  ~Engine();

  // Waits for the name's lock. A context whose time has run out is dropped first.
  Handle lock(std::string_view name);
  // The same, but on a shared store it may leave it to `save` to find that the context is stale.
  // Nothing may be answered from a handle that isn't confirmed. Only for work in `retrying`.
  Handle lock_to_write(std::string_view name);
  // Empty if the lock isn't had within `wait`.
  std::optional<Handle> try_lock(std::string_view name, Duration wait);
  // Like `lock`, but throws kNotFound if there is no such context.
  Handle open(std::string_view name);
  // Empty if it has been dropped.
  std::optional<Handle> open(const ContextId& id);

  // Runs `work`, and again if another write overtakes it. If another daemon does so after it has
  // saved something, it throws kOutcomeUnknown. It gives up with kUnavailable, and never throws
  // `Overtaken`. Within the outermost of these, each context's header is checked once.
  template <typename Work>
  void retrying(Work&& work) {
    repeat(std::ref(work), false);
  }
  // The same for work that goes on from what it has saved, and so can always be run again.
  template <typename Work>
  void resuming(Work&& work) {
    repeat(std::ref(work), true);
  }
  bool is_shared() const { return is_shared_; }
  // Has `on_change` told of other daemons' writes to this context too, as far as hints arrive.
  void follow(const Context& context);

  // A private copy for a long read, which takes no lock and no room in the cache. Null if the
  // context has been dropped.
  std::unique_ptr<Context> load_copy(const ContextId& id) const {
    return Context::load(store_, random_, id);
  }

  // Whether a turn on this branch can start without waiting for a lock, a long replay or a network.
  bool is_at_hand(std::string_view name, std::string_view branch, std::string_view since);

  storage::Store& store() const { return store_; }
  const Clock& clock() const { return clock_; }
  Names& names() { return names_; }
  const RequestLog& requests() const { return requests_; }
  AccessTokens access_tokens() const { return {store_, random_}; }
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
  Mutex& purge_mutex() { return purge_mutex_; }
  Mutex& gc_mutex() { return gc_mutex_; }
  // Held while a folder of backups is written to.
  Mutex& backup_mutex() { return backup_mutex_; }

 private:
  friend Handle;

  void repeat(const std::function<void()>& work, bool resumes);

  storage::Store& store_;
  const bool is_shared_;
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
  Mutex purge_mutex_;
  Mutex gc_mutex_;
  Mutex backup_mutex_;
  std::unique_ptr<Peers> peers_;  // Null unless the store is shared.
};

}  // namespace ctxvc
