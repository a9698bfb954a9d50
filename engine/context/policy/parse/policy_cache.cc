#include "engine/context/policy/parse/policy_cache.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "engine/context/policy/policy.h"
#include "engine/text/redaction/redactor.h"

namespace ctxvc {
namespace {

constexpr size_t kPoliciesMax = 64;

// Replaces the marker of forgotten text, since YAML would read `[forgotten]` as a list.
std::string with_plain_markers(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()}, {{kForgotten.data(), "_forgotten_"}});
}

}  // namespace

PolicyPtr PolicyCache::parse(std::string_view text, std::string_view name) const {
  if (text.empty()) return no_rules_;
  return std::make_shared<const policy::Policy>(
      policy::parse(with_plain_markers(text), std::string(name), sections_));
}

PolicyPtr PolicyCache::get(std::string_view text, std::string_view name, const ContextId& holder) {
  if (text.empty()) return no_rules_;
  MutexLock lock(mutex_);
  const auto found = std::ranges::find(entries_, text, &Entry::text);
  if (found != entries_.end()) {
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().policy;
  }
  lock.unlock();
  PolicyPtr parsed = parse(text, name);
  lock.lock();
  if (entries_.size() == kPoliciesMax) entries_.pop_back();
  entries_.insert(entries_.begin(), {std::string(text), holder, parsed});
  return parsed;
}

void PolicyCache::release(const ContextId& holder) {
  const MutexLock lock(mutex_);
  std::erase_if(entries_, [&](const Entry& it) { return it.holder == holder; });
}

}  // namespace ctxvc
