#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/repository/objects/state.h"
#include "storage/fwd.h"

namespace ctxvc {

using CommitPtr = std::shared_ptr<const Commit>;

// Reads one context's stored commits. Commits are immutable, so this needs no lock against writers.
// Use one object for one walk, on one thread. It reads ahead when it is asked for neighbouring
// commits from the newest to the oldest.
class CommitLog {
 public:
  CommitLog(storage::Reader& store, const ContextId& context) : store_(store), context_(context) {}

  // Null if no commit has this serial.
  CommitPtr find(Serial serial);
  // Like `find`, but throws kDamaged if no commit has this serial.
  CommitPtr get(Serial serial);

  // Up to two commits whose ids start with these lower-case hexadecimal digits.
  std::vector<CommitPtr> with_id_prefix(std::string_view digits);

  // The newest commit on the line of first parents from `start` for which `reached` holds, or null.
  // The search skips commits, so once `reached` holds for one, it must hold for all older ones.
  CommitPtr search_back(CommitPtr start, const std::function<bool(const Commit&)>& reached);
  // `start`, or the nearest first parent that is not housekeeping.
  CommitPtr skip_housekeeping(CommitPtr start);

  // Visits every commit up to `last`, oldest first.
  void for_each(Serial last, const std::function<void(const Commit&)>& visit) {
    for_each(Serial{1}, last, visit);
  }
  void for_each(Serial start, Serial last, const std::function<void(const Commit&)>& visit);

  // Rebuilds the commit's state by replaying changes from the nearest checkpoint, or from a nearer
  // ancestor for which `known` returns a state. Never reads the commit's own checkpoint. `passing`
  // is called with the states that lie 4, 16, 64 and so on commits before the result, if the replay
  // goes through them.
  State rebuild(CommitPtr commit, const std::function<const State*(Serial)>& known,
                const std::function<void(const CommitPtr&, const State&)>& passing = {});

  static std::string index_key(const ContextId& context, const Commit& commit);

 private:
  // A row is decoded only when it is asked for, since a commit that was read ahead may be large and
  // belong to another branch.
  struct Slot {
    std::optional<std::string> row;
    CommitPtr commit;
  };

  CommitPtr from_window(Serial serial);

  storage::Reader& store_;
  ContextId context_;
  Serial window_first_{};
  std::vector<Slot> window_;  // By serial, from `window_first_`.
  size_t window_hits_ = 0;
};

}  // namespace ctxvc
