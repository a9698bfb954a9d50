#pragma once

#include "base/mutex.h"
#include "engine/context/policy/parse/parse.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

using PolicyPtr = std::shared_ptr<const policy::Policy>;

// An LRU cache of parsed policies, keyed by their text, since thousands of contexts tend to have
// the same one. Thread-safe.
class PolicyCache {
 public:
  // Registers a module's section. Call it before any other method.
  void add_section(policy::Section section) { sections_.push_back(section); }

  // Parses without the cache. Empty text is the policy with no rules. Throws kInvalid, and `name`
  // is what the error calls the text.
  PolicyPtr parse(std::string_view text, std::string_view name) const;
  // Like `parse`, but cached. `holder` is the context that stores the text.
  PolicyPtr get(std::string_view text, std::string_view name, const ContextId& holder);
  // Evicts the policies that were read from this context, which may no longer store them. A policy
  // is a user's text too, and must not stay in memory after it is erased.
  void release(const ContextId& holder);

 private:
  struct Entry {
    std::string text;
    ContextId holder;
    PolicyPtr policy;
  };

  const PolicyPtr no_rules_ = std::make_shared<const policy::Policy>();
  std::vector<policy::Section> sections_;
  Mutex mutex_;
  std::vector<Entry> entries_ GUARDED_BY(mutex_);  // Most recently used first.
};

}  // namespace ctxvc
