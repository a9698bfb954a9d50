#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/crypto.h"
#include "engine/repository/history/attachment_index.h"
#include "engine/repository/history/commit_log.h"
#include "engine/repository/history/ref_table.h"
#include "engine/repository/history/values.h"
#include "engine/repository/history/version_cache.h"
#include "engine/repository/objects/save_version.h"
#include "storage/fwd.h"

namespace ctxvc {

struct Header;
struct JournalEntry;
class VersionCheckedReader;

// A context's rewrite count at the time it was read. The count is in the header, and also in a row
// of its own, so that a compare-and-swap on it isn't failed by other saves. See
// `Context::require_kept`.
struct RewriteCount {
  ContextId context;
  std::optional<std::string> row;
};

// One context in memory, obtained from a `View` or a `Transaction`. Not thread-safe.
//
// Changes take effect in this object at once, and are written to the store as one batch when its
// transaction is saved. An object that is left with unsaved changes no longer matches the store, so
// it is discarded rather than reused.
class Context {
 public:
  using Refs = RefTable::ByName;

  ~Context();

  const ContextId& id() const { return id_; }
  const std::string& name() const;
  const Lease& lease() const;
  Serial last_serial() const;
  const SaveVersion& save_version() const;
  uint64_t epoch() const { return save_version().epoch; }
  // Whether the epoch has risen since `serial` was written.
  bool epoch_rose_after(Serial serial) const;
  // Whether another context has ever linked to this one.
  bool is_inherited() const;
  bool is_new() const { return !stored_header_; }

  Values& values() { return values_; }
  VersionCache& versions() { return versions_; }
  AttachmentIndex& attachment_index() { return attachment_index_; }
  CommitLog commits() const { return {rows_, id_}; }
  // Null if `serial` is not a commit's, as after a trim.
  CommitPtr find_commit(Serial serial) const;
  // Both throw kDamaged if `serial` is not a commit's.
  CommitPtr commit(Serial serial) const;
  VersionPtr version(Serial serial);

  // All refs, including expired ones that the scheduler has yet to remove. Refs are loaded lazily,
  // so in a view they may point at commits after `last_serial`.
  const Refs& refs() const { return refs_.all(); }
  const RefTable& ref_table() const { return refs_; }
  // Null if there is none, or if it has expired by `now`.
  const Ref* find_ref(std::string_view name, Time now) const;
  // Throws kNotFound if `find_ref` would return null, and kInvalid if the ref is a tag.
  const Ref& branch(std::string_view name, Time now) const;
  // The branches that have not expired by `now`, sorted by head, oldest first.
  std::vector<Ref> branches(Time now) const;

  // For a view that many calls may open at once: makes `version` throw kUnavailable if the memory
  // budget has no room for a large state. Other views are counted, but never refused, so that a job
  // such as an erasure doesn't stop halfway.
  void refuse_large_replays() { refuses_large_replays_ = true; }

  // Throws kDamaged if there is none.
  Erasure erasure(Serial serial) const;
  // Oldest first.
  std::vector<Erasure> erasures() const;

  // The methods from here on change the context, and need a transaction. To commit, use a `Draft`.
  Random& random() const { return random_; }
  Serial take_serial();
  void put_ref(Ref ref);
  void erase_ref(const Ref& ref);
  void set_lease(const Lease& lease);
  void renew_lease(Time now) { set_lease({lease().ttl, now}); }
  void mark_inherited();
  // `wake_by` makes the scheduler visit the context no later than `time`, and `run_jobs_by` does
  // the same for the policy's jobs on `main`. `put_off_jobs_until` sets the jobs' time outright.
  void wake_by(Time time);
  void run_jobs_by(Time time);
  void put_off_jobs_until(Time time);
  // Lets the next save use the store's disk reserve, so that it succeeds on a full disk. Use it for
  // changes that lead to free space.
  void use_disk_reserve();
  bool has_unsaved_changes() const { return unsaved_; }

  // `gc`, trims and retention keep only the commits that children had pinned when they began, so a
  // write that pins a parent's commit could race with them. The writer therefore takes the parent's
  // `rewrite_count` when it reads the parent, and passes it to the child's `require_kept`. The
  // child's save then fails if any of them has since begun on the parent, or if `pinned` is gone.
  const RewriteCount& rewrite_count() const { return rewrite_count_; }
  void require_kept(const RewriteCount& parent, const Commit* pinned = nullptr);

  // The rest is for the repository's own code. Outside it, the types involved are incomplete.

  // Whether the caller holds the context's lock. Without the lock, and always on a shared store,
  // each read checks the context's version.
  enum class Access : uint8_t { kLocked, kUnlocked };
  // Null if the store has no such context.
  static std::unique_ptr<Context> load(storage::Store& store, Random& random, const ContextId& id,
                                       Access access);
  // Makes a new context, with no commit yet.
  Context(storage::Store& store, Random& random, const ContextId& id, Header header,
          Access access = Access::kLocked);

  // On a shared store, loads what other daemons have written. Returns false if they have rewritten
  // or dropped the context, in which case this object must be discarded.
  bool catch_up();
  // Whether several checks in a row have found no write by another daemon, so that this object is
  // probably up to date.
  bool is_left_alone() const;
  // False once a read has lost a race with another daemon's drop, trim, gc or erasure.
  bool is_intact() const;

  // Reads the context's own rows, with the version check if one is needed.
  storage::Reader& rows() const { return rows_; }
  // For rows of the store-wide tables.
  storage::Store& store() const { return store_; }
  const Header& header() const { return *header_; }
  const std::optional<std::string>& stored_header() const { return stored_header_; }
  Header& edit_header();
  storage::Batch& batch();
  // Makes the next save count as a rewrite, whatever its batch holds.
  void announce_rewrite();
  // Loads the pending erasures that the header lists, so that reads hide what they cover.
  void load_pending_erasures();
  // Throws `ConcurrentChange` if one of the batch's conditions fails.
  void save();

  // Makes the states and values that are read from now on count against the budget.
  void charge_to(MemoryBudget& budget);
  size_t memory_bytes() const;
  // Frees cached memory, except for what the next turn on `main` needs.
  void shrink();

 private:
  // Switches to a later header and its refs. Returns false if the context was rewritten in between.
  bool adopt(std::string header_row, RefTable refs);

  storage::Store& store_;
  std::unique_ptr<VersionCheckedReader> checked_;  // Null if nothing can change under a read.
  storage::Reader& rows_;  // `*checked_` if there is one, or else the store.
  Random& random_;
  ContextId id_;
  std::unique_ptr<Header> header_;
  RefTable refs_;
  Values values_;
  VersionCache versions_;
  MemoryCharge versions_charge_;
  AttachmentIndex attachment_index_;
  std::unique_ptr<storage::Batch> batch_;
  bool refuses_large_replays_ = false;
  bool unsaved_ = false;
  bool announces_rewrite_ = false;
  std::optional<std::string> stored_header_;
  RewriteCount rewrite_count_;
  Time stored_due_ = kNever;
  uint64_t quiet_checks_ = 0;
};

}  // namespace ctxvc
