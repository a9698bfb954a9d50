#include "engine/modules/rollouts/scope_shares.h"

#include <algorithm>

#include "engine/repository/catalog/names.h"

namespace ctxvc::rollouts {
namespace {

constexpr size_t kSharesMax = 256;

// A prefix means the same with a slash at its end.
size_t hash_of_prefix(std::string_view prefix) {
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  return std::hash<std::string_view>()(prefix);
}

}  // namespace

void ScopeShares::add(std::string_view reader, bool is_red) {
  if (!is_red && total_.red == 0) return;

  const auto count = [&](Share& share) {
    ++share.all;
    share.red += is_red ? 1 : 0;
  };
  count(total_);
  for (size_t end = 0; end != std::string_view::npos;) {
    end = reader.find('/', end + 1);
    const size_t hash = std::hash<std::string_view>()(reader.substr(0, end));
    if (by_prefix_.contains(hash) || (is_red && by_prefix_.size() < kSharesMax))
      count(by_prefix_[hash]);
  }
}

void ScopeShares::clear() {
  total_ = {};
  by_prefix_.clear();
}

bool ScopeShares::is_the_doing_of_one(std::span<const std::string> scopes, double red_percent,
                                      const std::optional<std::string>& audience) const {
  return std::ranges::any_of(scopes, [&](const std::string& scope) {
    const auto found = by_prefix_.find(hash_of_prefix(scope));
    if (found == by_prefix_.end()) return false;
    const Share outside{total_.all - found->second.all, total_.red - found->second.red};
    if (outside.all > 0)
      return static_cast<double>(outside.red) * 100 <=
             red_percent * static_cast<double>(outside.all);
    return audience && !covers(scope, *audience);
  });
}

}  // namespace ctxvc::rollouts
