#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "engine/repository/history/commit_log.h"

namespace ctxvc {

// A commit with its state. Immutable.
struct Version {
  CommitPtr commit;
  State state;
  std::vector<CommitId> parents;
  // Versions that were derived from one another have the same number, and share most of their
  // memory.
  Serial family;
  uint64_t drift = 0;  // About how many entries its branch doesn't share with that family.
};

using VersionPtr = std::shared_ptr<const Version>;

// Entries of a state: facts and claims by their key, messages, and documents.
using EntryNames = std::set<std::variant<std::string, MessageId, Document>>;

// What several merge bases come to when they are merged into one.
struct MergedBases {
  std::vector<Serial> bases;
  uint64_t epoch = 0;  // A merge compares values, so it holds until something is forgotten.
  EntryNames names;
  State state;  // Has only those entries.
};

// The few versions of one context that are worth keeping. Not thread-safe.
class VersionCache {
 public:
  // Both return null if it is not here.
  VersionPtr find(Serial serial) const;
  VersionPtr find(const CommitId& id) const;

  // For a commit that was just made on the branch with this serial. The one before it stays for a
  // while, because `since` reads will soon start from it.
  void keep_head(Serial branch, VersionPtr version);
  void release_head(Serial branch);
  // For one that a run of new commits must not push out, such as where a branch began.
  void keep_landmark(VersionPtr version);

  // The latest, which the next crosswise merge builds on.
  const std::vector<MergedBases>& merged_bases() const { return merged_bases_; }
  void keep_merged(MergedBases merged);

  size_t memory_bytes() const;
  void keep_only(Serial serial);

 private:
  struct Head {
    Serial branch;
    VersionPtr version;
  };

  template <typename Match>
  VersionPtr find_if(Match match) const;

  std::vector<Head> heads_;  // Oldest first, as are the others.
  std::vector<VersionPtr> recent_;
  std::vector<VersionPtr> landmarks_;
  std::vector<MergedBases> merged_bases_;
  mutable std::optional<size_t> memory_bytes_;  // Every call asks, and a read changes nothing.
};

}  // namespace ctxvc
