#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/repository/transfer/bundle/parse.h"

// Works out what a bundle would add to one context, and how its refs would move. Planning only
// reads.
namespace ctxvc::bundle {

// Finds which of a bundle's values a context already has. That is slow, so it is done on a view
// first, and only brought up to date under the lock.
class Holdings {
 public:
  explicit Holdings(const Bundle& bundle);

  // Reads the values that were written since the last call.
  void catch_up(const Context& context);
  // Maps the bundle's value ids to the context's. `gc` may have removed some of those since.
  const std::map<ValueId, ValueId>& values() const { return values_; }

 private:
  std::map<Digest, ValueId> wanted_;
  std::map<ValueId, ValueId> values_;
  Serial read_{};
};

enum class Verdict : uint8_t { kCreated, kMoved, kUnchanged, kAhead, kDiverged, kWithheld };

// Serials and value ids are the bundle's, unless they are called local.
struct Plan {
  struct Move {
    const Ref* ref;
    Verdict verdict;
    // Whether the ref moves straight from its local head to new commits, so that watchers can
    // follow it.
    bool is_seamless = false;

    bool takes_head() const {
      return verdict == Verdict::kCreated || verdict == Verdict::kMoved ||
             verdict == Verdict::kDiverged;
    }
  };

  std::map<Serial, Serial> local_commits;
  std::map<ValueId, ValueId> local_values;
  std::vector<Move> moves;

  // What is to be added.
  std::set<Serial> commits;
  std::set<Serial> notes;
  std::set<Serial> journal;
};

// Throws kInvalid if the bundle is of another context, builds on a commit that is not here, or is
// inconsistent with what is here. A new commit from `unseen_up_to` or earlier may hold text that a
// `forget` could not search, so the refs that need such a commit are withheld.
Plan make_plan(const Bundle& bundle, Transaction& transaction, const Holdings& holdings,
               const Inventory& inventory, std::optional<Time> unseen_up_to);

}  // namespace ctxvc::bundle
