#pragma once

#include <string>
#include <vector>

#include "base/fair_share.h"
#include "engine/repository/history/conflict.h"
#include "engine/repository/repository.h"

namespace ctxvc::bundle {

struct UnbundleRequest {
  std::string_view bytes;
  std::string_view context;  // By default, the name in the bundle.
  // A prefix that must cover the context, and every context that it inherits from.
  std::string_view within;
  // If a ref has diverged, take the bundle's, and keep the local one under another name. Also
  // create a context even if the bundle lacks an erasure that this store once made in it.
  bool force = false;
  bool with_doubtful = false;  // Take commits that a `forget` here could not search.
  CallerId caller;             // Whose share of the transfers it takes.
  // Called with the text of each policy. It should throw kInvalid if the policy doesn't parse.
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
  // The receipts of erasures whose text can't be recovered from either copy, so that the other
  // copy's commits could not be searched and may still hold it.
  std::vector<Serial> unmatched;
};

// Adds a bundle to a context, or creates the context from it. Throws kInvalid or kDenied before it
// changes anything. If it returns a conflict, it has applied the bundle's erasures and nothing
// else.
Outcome<Unbundled> unbundle(Repository& repository, const UnbundleRequest& request);

}  // namespace ctxvc::bundle
