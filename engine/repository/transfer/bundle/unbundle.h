#pragma once

#include <string>
#include <vector>

#include "engine/repository/history/conflict.h"
#include "engine/repository/repository.h"

namespace ctxvc::bundle {

struct UnbundleRequest {
  std::string_view bytes;
  std::string_view context;  // By default, the name in the bundle.
  std::string_view within;   // A prefix that must cover it, and all that it reads from.
  // Keep what has diverged under another name, and take the bundle's. Create a context even if the
  // bundle lacks an erasure that this store has made in it.
  bool force = false;
  bool with_doubtful = false;  // Take commits that a `forget` here could not look at.
  // Throws kInvalid at the text of a policy that doesn't parse.
  std::function<void(std::string_view)> check_policy = [](std::string_view) {};
};

struct Unbundled {
  struct Moved {
    std::string name;
    CommitId commit;
    std::string_view outcome;
    std::string kept_as;
  };

  std::string context;
  uint64_t commits = 0;
  uint64_t notes = 0;
  uint64_t erasures = 0;
  std::vector<Moved> refs;
  std::set<std::string> inherits;
  // Receipts of erasures whose text neither copy shows, and that the other's commits may hold.
  std::vector<Serial> unmatched;
};

// Throws kInvalid or kDenied before it changes anything. With a conflict, the bundle's erasures
// have been applied, and nothing else.
Outcome<Unbundled> unbundle(Repository& repository, const UnbundleRequest& request);

}  // namespace ctxvc::bundle
