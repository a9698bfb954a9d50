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

// Reads one context's stored commits. Commits never change, so this needs no lock beside
// writers. One object serves one walk on one thread: it reads ahead when asked for neighbours,
// newest first.
class CommitLog {
 public:
  CommitLog(storage::Reader& store, const ContextId& context) : store_(store), context_(context) {}

  // Null if the serial is not a commit's.
  CommitPtr find(Serial serial);
  // Throws kDamaged if it is not.
  CommitPtr get(Serial serial);

  // The commits whose ids start with these hexadecimal digits, in lower case; two at most.
  std::vector<CommitPtr> with_id_prefix(std::string_view digits);

  // The newest commit on the line of first parents from `start` for which `reached` holds, or
  // null. Takes shortcuts, so `reached` must then hold for all older ones too.
  CommitPtr search_back(CommitPtr start, const std::function<bool(const Commit&)>& reached);
  // `start`, or the nearest first parent that is not housekeeping.
  CommitPtr skip_housekeeping(CommitPtr start);

  // Visits every commit up to `last`, oldest first.
  void for_each(Serial last, const std::function<void(const Commit&)>& visit) {
    for_each(Serial{1}, last, visit);
  }
  void for_each(Serial start, Serial last, const std::function<void(const Commit&)>& visit);

  // Replays changes from the nearest checkpoint, or nearer ancestor for which `known` returns a
  // state. Never reads the commit's own checkpoint. `passing` is shown the states that lie 4, 16,
  // 64 and so on commits before the result, as far as the replay has them.
  State rebuild(CommitPtr commit, const std::function<const State*(Serial)>& known,
                const std::function<void(const CommitPtr&, const State&)>& passing = {});

  static std::string index_key(const ContextId& context, const Commit& commit);

 private:
  // A row is decoded only if it is asked for, since a neighbour may be another branch's, and large.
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
