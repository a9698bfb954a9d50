#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/crypto.h"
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

// Proof of what a context had stored when it was read: see `Context::require_kept`.
struct RewriteGuard {
  ContextId context;
  std::optional<std::string> row;
};

// One context in memory, as a `View` or a `Transaction` gives it. Not thread-safe.
//
// Changes take effect in this object at once, and reach the store as one batch when its transaction
// is saved. An object with unsaved changes is ahead of the store, and is thrown away, not reused.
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
  CommitLog commits() const { return {rows_, id_}; }
  // Both throw kDamaged if `serial` is not a commit's.
  CommitPtr commit(Serial serial) const;
  VersionPtr version(Serial serial);

  // Expired ones too, until the scheduler removes them. In a view, those that are read only now may
  // point at commits after `last_serial`.
  const Refs& refs() const { return refs_.all(); }
  const RefTable& ref_table() const { return refs_; }
  // Null if there is none, or if it has expired by `now`.
  const Ref* find_ref(std::string_view name, Time now) const;
  // Throws kNotFound where `find_ref` is null, and kInvalid for a tag.
  const Ref& branch(std::string_view name, Time now) const;
  // The branches that have not expired by `now`, the oldest head first.
  std::vector<Ref> branches(Time now) const;

  // Throws kDamaged if there is none.
  Erasure erasure(Serial serial) const;
  // Oldest first.
  std::vector<Erasure> erasures() const;

  // Changes, for a transaction. A commit is made with a `Draft`.
  Random& random() const { return random_; }
  Serial take_serial();
  void put_ref(Ref ref);
  void erase_ref(const Ref& ref);
  void set_lease(const Lease& lease);
  void renew_lease(Time now) { set_lease({lease().ttl, now}); }
  void mark_inherited();
  // Has the scheduler visit, or the policy's jobs look at `main`, no later than `time`.
  void wake_by(Time time);
  void run_jobs_by(Time time);
  void put_off_jobs_until(Time time);
  // Lets the save go through on a full disk. It is for changes that lead to free space.
  void use_disk_reserve();
  bool has_unsaved_changes() const { return unsaved_; }

  // `gc`, trims and retention spare only what other contexts had pinned by the time that they
  // began. So a write that pins a parent's commit takes the parent's guard as it reads it, and is
  // saved only if none of those has begun on the parent since.
  const RewriteGuard& rewrite_guard() const { return rewrite_guard_; }
  void require_kept(const RewriteGuard& parent, const Commit* pinned = nullptr);

  // The rest is for the repository's own code. Elsewhere its types are incomplete.

  // Whether reads must check the context's version, as they must without its lock. On a shared
  // store they always do.
  enum class Access : uint8_t { kLocked, kUnlocked };
  // Null if the store has no such context.
  static std::unique_ptr<Context> load(storage::Store& store, Random& random, const ContextId& id,
                                       Access access);
  // A new one, with no commit yet.
  Context(storage::Store& store, Random& random, const ContextId& id, Header header,
          Access access = Access::kLocked);

  // On a shared store, takes in what other daemons have written. Returns false if they did more
  // than add to it; this object must then be thrown away.
  bool catch_up();
  // Whether no other daemon has written to it for a while, so that it is probably up to date.
  bool is_left_alone() const;
  // False once a read has met another daemon's drop, trim, gc or erasure.
  bool is_intact() const;

  // For the context's own rows.
  storage::Reader& rows() const { return rows_; }
  // For rows of the store-wide tables.
  storage::Store& store() const { return store_; }
  const Header& header() const { return *header_; }
  const std::optional<std::string>& stored_header() const { return stored_header_; }
  Header& edit_header();
  storage::Batch& batch();
  // Has the next save count as a rewrite, whatever it holds.
  void announce_rewrite();
  // Makes reads agree with the stored erasures that the header lists as hidden.
  void load_pending_erasures();
  // Throws `ConcurrentChange` if one of the batch's conditions fails.
  void save();

  size_t memory_bytes() const;
  // Lets go of all but what the next turn on `main` needs.
  void shrink();

 private:
  // Moves on to a later header, unless the context has done more than grow.
  bool adopt(std::string header_row, RefTable refs);

  storage::Store& store_;
  std::unique_ptr<VersionCheckedReader> checked_;  // Null if nothing can change under a read.
  storage::Reader& rows_;                          // That, or else the store.
  Random& random_;
  ContextId id_;
  std::unique_ptr<Header> header_;
  RefTable refs_;
  Values values_;
  VersionCache versions_;
  std::unique_ptr<storage::Batch> batch_;
  bool unsaved_ = false;
  bool announces_rewrite_ = false;
  std::optional<std::string> stored_header_;
  RewriteGuard rewrite_guard_;
  Time stored_due_ = kNever;
  uint64_t quiet_checks_ = 0;
};

}  // namespace ctxvc
