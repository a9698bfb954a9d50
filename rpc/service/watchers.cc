#include "rpc/service/watchers.h"

namespace ctxvc {

kj::Promise<void> Watchers::next_change(std::string_view context) {
  auto [changed, fulfiller] = kj::newPromiseAndCrossThreadFulfiller<void>();
  const MutexLock lock(mutex_);
  const auto entry = waiting_.emplace(context, kj::mv(fulfiller));
  return changed.attach(kj::defer([this, entry] {
    const MutexLock lock(mutex_);
    waiting_.erase(entry);
  }));
}

void Watchers::notify(std::string_view context) {
  const MutexLock lock(mutex_);
  const auto range =
      context.empty() ? std::pair(waiting_.begin(), waiting_.end()) : waiting_.equal_range(context);
  for (auto [each, end] = range; each != end; ++each) {
    each->second->fulfill();  // Does nothing the second time.
  }
}

}  // namespace ctxvc
