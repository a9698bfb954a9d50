#include "engine/catalog/policy_cache.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "engine/policy/policy.h"
#include "engine/privacy/redactor.h"

namespace ctxvc {
namespace {

constexpr size_t kPoliciesMax = 64;

// Where text was forgotten, YAML would read the usual marker as a list.
std::string with_plain_markers(std::string_view text) {
  return absl::StrReplaceAll({text.data(), text.size()},
                             {{privacy::kForgotten.data(), "_forgotten_"}});
}

}  // namespace

PolicyCache::PolicyCache() : no_rules_(std::make_shared<const policy::Policy>()) {}

PolicyPtr PolicyCache::get(std::string_view text, std::string_view name) {
  if (text.empty()) return no_rules_;
  MutexLock lock(mutex_);
  const auto found = std::ranges::find_if(parsed_, [&](auto& each) { return each.first == text; });
  if (found != parsed_.end()) {
    std::rotate(parsed_.begin(), found, found + 1);
    return parsed_.front().second;
  }
  lock.unlock();
  auto parsed = std::make_shared<const policy::Policy>(
      policy::parse(with_plain_markers(text), std::string(name)));
  lock.lock();
  if (parsed_.size() == kPoliciesMax) parsed_.pop_back();
  parsed_.emplace(parsed_.begin(), text, parsed);
  return parsed;
}

void PolicyCache::clear() {
  const MutexLock lock(mutex_);
  parsed_.clear();
}

}  // namespace ctxvc
