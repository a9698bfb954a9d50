#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"

namespace ctxvc {

namespace policy {
struct Policy;
}
using PolicyPtr = std::shared_ptr<const policy::Policy>;

// Parsed policies by their text, since thousands of contexts tend to have the same one.
// Thread-safe.
class PolicyCache {
 public:
  PolicyCache();

  // Empty text is the policy with no rules. Throws kInvalid, and `name` names the text there.
  PolicyPtr get(std::string_view text, std::string_view name);
  // A policy is a user's text too, and must not outlive its erasure here.
  void clear();

 private:
  const PolicyPtr no_rules_;
  Mutex mutex_;
  std::vector<std::pair<std::string, PolicyPtr>> parsed_
      GUARDED_BY(mutex_);  // The last used first.
};

}  // namespace ctxvc
