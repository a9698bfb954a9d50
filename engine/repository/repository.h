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
#include "engine/repository/catalog/read_set.h"
#include "engine/repository/catalog/request_log.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/objects/concurrent_change.h"
#include "engine/repository/objects/label.h"

namespace ctxvc {

struct JobLocks;
class Peers;
class Repository;

// A consistent read of one context, which takes no lock, bypasses the cache and never waits for a
// writer. If a drop, a trim or an erasure removes or alters the context's rows, the view's next
// read throws `ConcurrentChange`. What it reads counts against the memory budget. Null if there is
// no such context.
using View = std::unique_ptr<Context>;

// Holds the exclusive lock on one name, and gives access to the cached context of that name, if
// there is one. `save` writes the changes to the context as one atomic batch. Changes that are not
// saved are discarded. To avoid deadlock, a thread that holds a transaction may take another only
// with `Repository::try_lock`.
class Transaction {
 public:
  explicit operator bool() const { return lock_.context() != nullptr; }
  Context& operator*() const { return *lock_.context(); }
  Context* operator->() const { return lock_.context().get(); }

  // The time at which the lock was taken. An operation uses this one time throughout.
  Time now() const { return now_; }
  Repository& repository() const { return repository_; }

  // Throws kNotFound if there is no context.
  void require() const;
  // Creates an empty context, which exists in the store from the first `save`.
  void create();
  // Like `create()`, for a copy of a context from another store, which keeps its id.
  void create(const ContextId& id);
  void save();
  // Like `save`, for a change that is harmless if the call then fails or is retried. It doesn't
  // stop `Repository::retrying` from running the work again.
  void save_in_passing();
  // Like `save_in_passing`, for derived rows alone. It wakes nobody.
  void save_derived();
  // Like `save`, and gives the context a name that is free. The transaction then holds that name's
  // lock.
  void save_as(const std::string& name);
  // Erases all the context's rows. Their bytes stay in the store's files until `purge_pending`.
  void drop();

  // Whether the context is known to be up to date. False if `lock_to_write` skipped the check,
  // until a `save` succeeds.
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

// Describes a change to a context, for listeners that cache something they read from it.
struct ChangeNotice {
  enum class Kind : uint8_t {
    kGrew,       // Commits, notes or refs were added or moved. Earlier reads are still valid.
    kRewritten,  // Commits were collected or trimmed, or values were hidden, restored or erased.
    kDropped,
    kDerived,  // Only derived rows were written.
  };

  Kind kind;
  ContextId context;
  std::string_view name;
  bool has_new_epoch = false;  // Whether text may have been forgotten. Also true after a drop.
  // The alerts that the save wrote to the journal, with their keys filled in.
  std::span<const Notice> alerts;

  bool outdates_reads() const { return kind == Kind::kRewritten || kind == Kind::kDropped; }
};

// The contexts of one store. The repository is the only part of the engine that knows keys, rows
// and batches. Thread-safe. A save is visible at once, and durable after the next `sync`.
class Repository {
 public:
  struct Options {
    size_t cache_bytes = size_t{192} << 20;
    size_t memory_budget_bytes = MemoryBudget::kDefaultBytes;
    // Returns how much of `cache_bytes` is in use for something else, such as search indexes.
    std::function<size_t()> bytes_lent = [] { return size_t{0}; };
    // Called with the name of each context that may have changed, here or through another daemon,
    // or with an empty name if any context may have. It is for waking callers who wait for a
    // change, and may be called on any thread.
    std::function<void(std::string_view)> wake;
  };

  // The store, clock and random source must outlive the repository. A store of an earlier format
  // must be upgraded before any other use, which `open_repository` in transfer/upgrade/ does.
  Repository(storage::Store& store, const Clock& clock, Random& random, Options options);
  ~Repository();

  // The version of the stored format that this release writes.
  static uint32_t format_version();

  View view(const ContextId& id, Hidden hidden = Hidden::kSkip) const;
  // `summary_of` and `summaries_of` read only headers, and return nothing for a dropped context.
  struct Summary {
    ContextId id;
    std::string name;
    Lease lease;
    SaveVersion version;
    bool is_inherited = false;
    bool is_graph_thread = false;
    bool is_subgraph = false;
    std::vector<Label> labels;
  };
  std::optional<Summary> summary_of(const ContextId& id, Hidden hidden = Hidden::kSkip) const;
  std::vector<Summary> summaries_of(const std::vector<ContextId>& ids,
                                    Hidden hidden = Hidden::kSkip) const;
  // When a `forget` last searched the context. This is known even after the context is dropped.
  std::optional<Time> last_forget(const ContextId& id) const;

  // Waits for the name's lock. If the context's lease has expired, or the grace period of an
  // erasure that drops it is over, the context is dropped first.
  Transaction lock(std::string_view name);
  // Like `lock`, but on a shared store it may skip checking that the cached context is up to date,
  // and leave that to the compare-and-swap in `save`. Nothing that was read may be returned to a
  // client until the transaction `is_confirmed`. Call it only inside `retrying`.
  Transaction lock_to_write(std::string_view name);
  // Like `lock`, but returns nothing if the lock can't be taken within `wait`.
  std::optional<Transaction> try_lock(std::string_view name, Duration wait);
  // Like `lock`, but throws kNotFound if there is no such context.
  Transaction open(std::string_view name);
  // Locks the context with this id. Returns nothing if it has been dropped.
  std::optional<Transaction> open(const ContextId& id, Hidden hidden = Hidden::kSkip);

  // Optimistic retry: runs `work`, and runs it again whenever it loses a race. If it loses one
  // after it has saved something, this throws kOutcomeUnknown instead. After too many attempts it
  // throws kUnavailable. It never throws `ConcurrentChange`. Calls may be nested, and each attempt
  // of the outermost one compares a context's header with the stored one only once.
  void retrying(const std::function<void()>& work);
  // Like `retrying`, for work that resumes from what it has saved, and so can always be run again.
  void resuming(const std::function<void()>& work);

  // Registers `listener` to be called after each change. It runs on the thread that made or noticed
  // the change, with the context's lock held. Subscribe before the repository is used from several
  // threads.
  void subscribe(std::function<void(const ChangeNotice&)> listener);
  // Calls `Options::wake`, for an event that changes no context.
  void wake(std::string_view name) const;
  // Asks for `Options::wake` to be called when other daemons write to this context too. That relies
  // on the store's hints, which can be lost.
  void follow(const Context& context);

  // Returns once every save so far is durable. Throws kOutcomeUnknown if it can't tell.
  void sync();
  bool is_synced() const;
  // Whether the saves that a call can have seen are durable.
  bool is_synced(const ReadSet& seen) const;
  // Whether other daemons write to the store too. Any call may then wait for a network.
  bool is_shared() const { return is_shared_; }
  // Why writes are refused at the moment, if they are.
  std::optional<std::string> write_obstacle() const;
  // Reads one row. Throws kUnavailable if the store doesn't answer.
  void ping() const;
  uint64_t disk_bytes() const;
  // Rises with each restore of the store, so that cursors from before the restore are not trusted.
  uint64_t restore_generation() const;

  const Clock& clock() const { return clock_; }
  Random& random() const { return random_; }
  MemoryBudget& memory_budget() const { return memory_budget_; }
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

  // For the repository's own code. Outside it, these types are incomplete.
  storage::Store& store() const { return store_; }
  // A secret of the store, which its backups and copies share.
  const Salt& salt() const { return salt_; }
  JobLocks& job_locks() const { return *job_locks_; }

 private:
  friend Transaction;
  void announce(const ChangeNotice& notice, bool concerns_children);
  size_t bytes_lent() const;

  storage::Store& store_;
  const bool is_shared_;
  const Clock& clock_;
  Random& random_;
  const Options options_;
  const Salt salt_;
  mutable MemoryBudget memory_budget_;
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
