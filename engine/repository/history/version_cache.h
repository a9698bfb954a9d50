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
  // Versions that were derived from one another have the same family, and share most of their
  // memory. The cache counts that memory once for each family.
  Serial family;
  uint64_t drift = 0;  // Roughly how many entries the branch no longer shares with its family.
};

using VersionPtr = std::shared_ptr<const Version>;

// Entries of a state: facts and claims by their key, messages, and documents.
using EntryNames = std::set<std::variant<std::string, MessageId, Document>>;

// The result of merging several merge bases into one.
struct MergedBases {
  std::vector<Serial> bases;
  uint64_t epoch = 0;  // A merge compares values, so the result is valid only within this epoch.
  EntryNames names;
  State state;  // Has only the entries in `names`.
};

// A cache of the few versions of one context that are likely to be read again. Not thread-safe.
class VersionCache {
 public:
  // Both return null if the version is not cached.
  VersionPtr find(Serial serial) const;
  VersionPtr find(const CommitId& id) const;
  bool empty() const { return heads_.empty() && recent_.empty() && landmarks_.empty(); }

  // Caches a commit that was just made on the branch with this serial. The branch's previous head
  // stays cached for a while, because reads with `since` will soon start from it.
  void keep_head(Serial branch, VersionPtr version);
  void release_head(Serial branch);
  // Caches a version that a run of new commits must not evict, such as the start of a branch.
  void keep_landmark(VersionPtr version);

  // The latest results of merging bases, which the next crosswise merge builds on.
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

  std::vector<Head> heads_;  // Each of these lists has its oldest entry first.
  std::vector<VersionPtr> recent_;
  std::vector<VersionPtr> landmarks_;
  std::vector<MergedBases> merged_bases_;
  // Cached, because every call on the context asks for it, and most reads don't change it.
  mutable std::optional<size_t> memory_bytes_;
};

}  // namespace ctxvc
