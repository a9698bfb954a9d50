#pragma once

#include "base/mutex.h"
#include "engine/context/policy/parse/parse.h"
#include "engine/repository/objects/ids.h"

namespace ctxvc {

using PolicyPtr = std::shared_ptr<const policy::Policy>;

// Parsed policies by their text, since thousands of contexts tend to have the same one.
// Thread-safe.
class PolicyCache {
 public:
  // Call it before any other method.
  void add_section(policy::Section section) { sections_.push_back(section); }

  // Empty text is the policy with no rules. Throws kInvalid, and `name` names the text there.
  PolicyPtr parse(std::string_view text, std::string_view name) const;
  // The same through the cache, for a text that the context `holder` stores.
  PolicyPtr get(std::string_view text, std::string_view name, const ContextId& holder);
  // Lets go of the texts that were read from this context, which may no longer store them. A
  // policy is a user's text too, and must not outlive its erasure in memory.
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
  std::vector<Entry> entries_ GUARDED_BY(mutex_);  // The last used first.
};

}  // namespace ctxvc
