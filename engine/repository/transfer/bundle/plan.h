#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/repository/transfer/bundle/parse.h"

// Works out what a bundle means for one context. Nothing here changes anything.
namespace ctxvc::bundle {

// What a context has that a bundle may repeat. Reading it takes long, so it is done on a private
// copy first, and only brought up to date under the lock.
class Holdings {
 public:
  explicit Holdings(const Bundle& bundle);

  // Reads the values that were written since the last call.
  void catch_up(const Context& context);
  // The context's values, by the bundle's ids. `gc` may have removed some since.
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
    // It goes from its local head to new commits, so those who watch it can follow.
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

// Throws kInvalid if the bundle is another context's, builds on a commit that is not here, or
// doesn't fit what is. A commit from up to `unseen_up_to` that is not here may hold what a `forget`
// was meant for, so the refs that need one are withheld.
Plan make_plan(const Bundle& bundle, Transaction& transaction, const Holdings& holdings,
               const Inventory& inventory, std::optional<Time> unseen_up_to);

}  // namespace ctxvc::bundle
