#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/history/crypto.h"
#include "engine/history/header.h"
#include "engine/history/ref_table.h"
#include "engine/history/values.h"
#include "engine/history/version_cache.h"

namespace ctxvc {

class Fence;

// One context in memory. Not thread-safe: a `Handle` holds its lock.
//
// Changes take effect in this object at once, and reach the store as one batch at `save`. An
// object with unsaved changes is ahead of the store, and must be thrown away, not reused.
class Context {
 public:
  using Refs = RefTable::ByName;

  // Null if the store has no such context.
  static std::unique_ptr<Context> load(storage::Store& store, Random& random, const ContextId& id);
  // A new one, with no commit yet.
  Context(storage::Store& store, Random& random, const ContextId& id, Header header);
  ~Context();

  // On a shared store, takes in what other daemons have written. Returns false if they did more
  // than add to it; this object must then be thrown away.
  bool catch_up();
  // Whether no other daemon has written to it for a while, so that it is probably up to date.
  bool is_left_alone() const;
  // False once a read has met another daemon's drop, trim, gc or erasure.
  bool is_intact() const;

  const ContextId& id() const { return id_; }
  const Header& header() const { return header_; }
  const std::string& name() const { return header_.name; }
  bool is_new() const { return !stored_header_; }
  const std::optional<std::string>& stored_header() const { return stored_header_; }
  // The row that counts the saves that altered or removed rows. It is no newer than the refs.
  const std::optional<std::string>& rewrite_count() const { return rewrite_count_; }
  storage::Store& store() const { return store_; }
  Random& random() const { return random_; }
  Values& values() { return values_; }
  VersionCache& versions() { return versions_; }
  CommitLog commits() const { return {store_, id_}; }

  // Expired ones too, until the scheduler removes them. In a private copy, those that are read
  // only now may be newer than the header.
  const Refs& refs() const { return refs_.all(); }
  const RefTable& ref_table() const { return refs_; }
  // Null if there is none, or if it has expired by `now`.
  const Ref* find_ref(std::string_view name, Time now) const;
  // Throws kNotFound where `find_ref` is null, and kInvalid for a tag.
  const Ref& branch(std::string_view name, Time now) const;

  // Both throw kDamaged if `serial` is not a commit's.
  CommitPtr commit(Serial serial) const;
  VersionPtr version(Serial serial);

  // Throws kDamaged if there is none.
  Erasure erasure(Serial serial) const;
  // Makes reads agree with the stored erasures that the header lists as hidden.
  void draw_veils();

  Header& edit_header();
  Serial take_serial() { return edit_header().last_serial = next(header_.last_serial); }
  void put_ref(Ref ref);
  void erase_ref(const Ref& ref);
  // Has the scheduler visit no later than `time`.
  void wake_by(Time time);
  // Has the next save count as a rewrite, whatever it holds.
  void announce_rewrite();
  // For rows that this class doesn't cache.
  storage::Batch& batch();

  bool has_unsaved_changes() const { return unsaved_; }
  // Throws `Overtaken` if the stored header is not the one that this object knows.
  void save();

  size_t memory_bytes() const;
  // Lets go of all but what the next turn on `main` needs.
  void shrink();

 private:
  void adopt(std::string header_row, RefTable refs);

  std::unique_ptr<Fence> fence_;  // On a shared store, `store_` is this.
  storage::Store& store_;
  Random& random_;
  ContextId id_;
  Header header_;
  RefTable refs_;
  Values values_;
  VersionCache versions_;

  bool unsaved_ = false;
  storage::Batch batch_;
  std::optional<std::string> stored_header_;
  std::optional<std::string> rewrite_count_;
  bool announces_rewrite_ = false;
  Time stored_due_ = kNever;
  uint64_t quiet_checks_ = 0;
};

}  // namespace ctxvc
