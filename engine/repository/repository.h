#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "engine/repository/catalog/access_tokens.h"
#include "engine/repository/catalog/child_index.h"
#include "engine/repository/catalog/context_cache.h"
#include "engine/repository/catalog/counters.h"
#include "engine/repository/catalog/names.h"
#include "engine/repository/catalog/request_log.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/objects/concurrent_change.h"

namespace ctxvc {

struct JobLocks;
class Peers;
class Repository;

// A consistent read of one context that takes no lock and no room in the cache. It never waits for
// a writer. If a drop, a trim or an erasure takes rows from under it, its next read throws
// `ConcurrentChange`. Null if there is no such context.
using View = std::unique_ptr<Context>;

// Sole use of one name, and of its context if there is one, through the cache. What is changed in
// the context is written as one batch by `save`, or else abandoned. While one is held, take another
// only with `try_lock`.
class Transaction {
 public:
  explicit operator bool() const { return lock_.context() != nullptr; }
  Context& operator*() const { return *lock_.context(); }
  Context* operator->() const { return lock_.context().get(); }

  // The time at which the lock was taken. One operation uses one time.
  Time now() const { return now_; }

  // Throws kNotFound if there is no context.
  void require() const;
  // Starts a context, which exists from the first `save`.
  void create();
  // The same for a copy of a context that began in another store.
  void create(const ContextId& id);
  void save();
  // The same for a change that does no harm if the call then fails, or starts again.
  void save_in_passing();
  // Erases every row. Their bytes stay in the store's files until `purge_pending`.
  void drop();

  // False if the context is from `lock_to_write`, and no `save` has yet shown that it is current.
  bool is_confirmed() const { return is_confirmed_; }
  bool has_saved() const { return has_saved_; }

 private:
  friend Repository;
  Transaction(Repository& repository, ContextCache::Lock lock, bool may_presume = false);
  void check_cached(bool may_presume);
  void load();
  void remove_rows(bool tells_backups);

  Repository& repository_;
  ContextCache::Lock lock_;
  Time now_;
  SaveVersion saved_;
  bool is_confirmed_ = true;
  bool has_saved_ = false;
};

// What has happened to a context, for those who keep something that they read from it.
struct ChangeNotice {
  enum class Kind : uint8_t {
    kGrew,       // Commits, notes or refs were added or moved. All that was read still holds.
    kRewritten,  // Commits were collected or trimmed, or values were hidden, restored or erased.
    kDropped,
  };

  Kind kind;
  ContextId context;
  std::string_view name;
  bool has_new_epoch = false;  // Text may have been forgotten. It is so after a drop too.
  // The alerts that the save wrote, with their keys.
  std::span<const Notice> alerts;
};

// The contexts of one store. The repository is the only part of the engine that knows keys, rows
// and batches. Thread-safe. A save is visible at once, and durable after the next `sync`.
class Repository {
 public:
  struct Options {
    size_t cache_bytes = size_t{192} << 20;
    // How much of that is in use for something else, such as indexes.
    std::function<size_t()> bytes_lent = [] { return size_t{0}; };
    // Told the name of each context that may have changed, here or through another daemon, or no
    // name if that may be any. It is for waking those who wait, and is called on any thread.
    std::function<void(std::string_view)> wake;
  };

  // The store, clock and random source must outlive the repository. A store of an earlier format
  // must be upgraded before any other use, which `open_repository` in transfer/upgrade/ does.
  Repository(storage::Store& store, const Clock& clock, Random& random, Options options);
  ~Repository();

  // Of the rows that this release writes.
  static uint32_t format_version();

  View view(const ContextId& id) const;
  // These read only a context's header. They are empty if it has been dropped.
  struct Summary {
    std::string name;
    Lease lease;
    SaveVersion version;
    bool is_inherited = false;
  };
  std::optional<Summary> summary_of(const ContextId& id) const;
  std::vector<Summary> summaries_of(std::vector<ContextId> ids) const;
  // When a `forget` last looked through the context, which may have been dropped since.
  std::optional<Time> last_forget(const ContextId& id) const;

  // Waits for the name's lock. A context whose time has run out is dropped first.
  Transaction lock(std::string_view name);
  // The same, but on a shared store it may leave it to `save` to find that the context is stale.
  // Nothing may be answered from a transaction that isn't confirmed. Only for work in `retrying`.
  Transaction lock_to_write(std::string_view name);
  // Empty if the lock isn't had within `wait`.
  std::optional<Transaction> try_lock(std::string_view name, Duration wait);
  // Like `lock`, but throws kNotFound if there is no such context.
  Transaction open(std::string_view name);
  // Empty if it has been dropped.
  std::optional<Transaction> open(const ContextId& id);

  // Optimistic retry: runs `work`, and again if it loses a race. If it loses one after it has saved
  // something, this throws kOutcomeUnknown. It gives up with kUnavailable, and never throws
  // `ConcurrentChange`. Within the outermost of these, each context's header is checked once.
  void retrying(const std::function<void()>& work);
  // The same for work that goes on from what it has saved, and so can always be run again.
  void resuming(const std::function<void()>& work);

  // `listener` is called after each change, on the thread that made or found it, which holds the
  // context's lock. Subscribe before the repository is used from several threads.
  void subscribe(std::function<void(const ChangeNotice&)> listener);
  // Calls `Options::wake`, for news that changes no context.
  void wake(std::string_view name) const;
  // Has `wake` told of other daemons' writes to this context too, as far as hints arrive.
  void follow(const Context& context);

  // Returns once every save so far is durable. Throws kOutcomeUnknown if it can't tell.
  void sync();
  bool is_synced() const;
  // Whether other daemons write to the store too. Any call may then wait for a network.
  bool is_shared() const { return is_shared_; }
  // Why writes are refused at the moment, if they are.
  std::optional<std::string> write_obstacle() const;
  // Reads one row. Throws kUnavailable if the store doesn't answer.
  void ping() const;
  uint64_t disk_bytes() const;
  // Rises with each restore of the store, so that no cursor from the lost time is trusted.
  uint64_t restore_generation() const;

  // Whether a turn on this branch can start without waiting for a lock, a long replay or a network.
  bool is_at_hand(std::string_view name, std::string_view branch, std::string_view since);

  const Clock& clock() const { return clock_; }
  Random& random() const { return random_; }
  Names& names() { return names_; }
  ChildIndex children() const { return {store_, names_}; }
  const RequestLog& requests() const { return requests_; }
  AccessTokens access_tokens() const { return {store_, random_}; }
  Counters counters() const { return Counters(store_); }

  struct CacheUse {
    size_t bytes;
    uint64_t hits;    // Locks that found their context in memory.
    uint64_t misses;  // Locks that had to read it.
  };
  CacheUse cache_use();

  // For the repository's own code. Elsewhere these types are incomplete.
  storage::Store& store() const { return store_; }
  JobLocks& job_locks() const { return *job_locks_; }

 private:
  friend Transaction;
  void announce(const ChangeNotice& notice, bool concerns_children);

  storage::Store& store_;
  const bool is_shared_;
  const Clock& clock_;
  Random& random_;
  const Options options_;
  const Salt salt_;
  Names names_;
  RequestLog requests_;
  ContextCache cache_;
  std::atomic<uint64_t> cache_hits_ = 0;
  std::atomic<uint64_t> cache_misses_ = 0;
  std::vector<std::function<void(const ChangeNotice&)>> listeners_;
  std::unique_ptr<JobLocks> job_locks_;
  std::unique_ptr<Peers> peers_;
};

}  // namespace ctxvc
