#include "engine/repository/catalog/peers.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "engine/repository/format/keys.h"
#include "engine/repository/objects/concurrent_change.h"
#include "storage/store.h"

namespace ctxvc {
namespace {

using namespace std::chrono_literals;

constexpr int kAttemptsMax = 32;
constexpr size_t kCheckedMax = 256;
constexpr size_t kFollowedMax = 16'384;
// A reservation that lasts for this many polls is taken over, since its daemon may have died.
constexpr int kReservationPollsMax = 1000;
constexpr auto kReservationPollEvery = 1ms;

// The outermost `repeat` that is running on this thread. It is null between calls.
thread_local Peers::Call* current_call = nullptr;

}  // namespace

Peers::Peers(storage::Store& store, Random& random, OnChange on_change)
    : store_(store), random_(random), on_change_(std::move(on_change)) {
  if (on_change_) store_.listen([this](std::string_view owner) { hear(owner); });
}

Peers::~Peers() {
  if (on_change_) store_.listen(nullptr);
}

Peers::Call* Peers::call() {
  return current_call != nullptr && current_call->owner == this ? current_call : nullptr;
}

void Peers::mark_checked(const std::string& name) {
  Call* current = store_.is_shared() ? call() : nullptr;
  if (current == nullptr) return;
  if (current->checked.size() >= kCheckedMax) current->checked.clear();
  current->checked.insert(name);
}

void Peers::repeat(const std::function<void()>& work, bool resumes) {
  Call outermost{.owner = this};
  Call& current = call() != nullptr ? *call() : outermost;
  Call* const outer = std::exchange(current_call, &current);
  const bool kept_reservation = std::exchange(current.keeps_reservation, resumes);
  const std::optional<ContextId> outer_reservation = current.reserved;
  const absl::Cleanup leave = [&] {
    if (current.reserved != outer_reservation) release(current);
    current.keeps_reservation = kept_reservation;
    current_call = outer;
  };
  try_often(current, work, resumes);
}

void Peers::try_often(Call& call, const std::function<void()>& work, bool resumes) {
  const uint64_t saves_before = call.saves;
  for (int attempt = 1;; ++attempt) {
    std::optional<ContextId> contested;
    try {
      return work();
    } catch (const ConcurrentChange& lost_race) {
      contested = lost_race.context;
    } catch (const Error& error) {
      // kUnavailable would tell the caller that nothing has changed, which is wrong after a save.
      if (error.code() != ErrorCode::kUnavailable || resumes || !store_.is_shared() ||
          call.saves == saves_before)
        throw;
      fail(ErrorCode::kOutcomeUnknown, "some or all of this was done, but then: {}", error.what());
    }
    call.checked.clear();
    call.has_lost = true;
    if (call.saves != saves_before && (!resumes || attempt == kAttemptsMax)) {
      fail(ErrorCode::kOutcomeUnknown,
           "another write changed the context when only a part of this was done; repeat it");
    }
    if (attempt == kAttemptsMax) {
      fail(ErrorCode::kUnavailable, "other writes keep changing the context; try again");
    }
    if (contested && attempt > 1 && store_.is_shared()) reserve(call, *contested);
  }
}

// Reserves the next write to the context. The loser of a race must read again before it writes, so
// a daemon that writes without pause would always win. The reservation is only for fairness:
// correctness comes from the compare-and-swap on the header.
void Peers::reserve(Call& call, const ContextId& context) {
  release(call);
  const std::string key = keys::reservation(context);
  std::optional<std::string> holder = store_.get(key);
  for (int poll = 0, held_since = 0; poll < 2 * kReservationPollsMax; ++poll) {
    if (!holder || poll >= held_since + kReservationPollsMax) {
      storage::Batch batch{.owner = std::string(context.view()), .makes_room = true};
      batch.require(key, holder);
      batch.put(key, std::string(random_.draw<Salt>().view()));
      try {
        if (store_.write(batch)) return void(call.reserved = context);
      } catch (const Error& error) {
        // Even if the reservation's outcome is unknown, the caller's write has not happened.
        throw Error(ErrorCode::kUnavailable, error.what());
      }
    }
    std::this_thread::sleep_for(kReservationPollEvery);
    if (auto next = store_.get(key); next != holder) {
      holder = std::move(next);
      held_since = poll;
    }
  }
}

void Peers::release(Call& call) {
  const std::optional<ContextId> context = std::exchange(call.reserved, std::nullopt);
  if (!context) return;
  storage::Batch batch{.owner = std::string(context->view()), .makes_room = true};
  batch.erase(keys::reservation(*context));
  try {
    std::ignore = store_.write(batch);
  } catch (const Error&) {
    // The next writer takes over the abandoned reservation.
  }
}

void Peers::respect_reservation(storage::Batch& batch, const ContextId& context) {
  const Call* current = call();
  // A write outside `repeat` can't be retried, so it ignores reservations.
  if (current == nullptr || !store_.is_shared()) return;
  if (current->reserved != context) {
    batch.require(keys::reservation(context), std::nullopt);
  } else if (!current->keeps_reservation) {
    batch.erase(keys::reservation(context));
  }
}

void Peers::wrote(const ContextId& context) {
  Call* current = call();
  if (current == nullptr) return;
  ++current->saves;
  if (current->reserved == context && !current->keeps_reservation) current->reserved.reset();
}

void Peers::follow(const ContextId& context, const std::string& name) {
  const MutexLock lock(mutex_);
  // Clearing the map is safe, because callers who still watch call `follow` again at their next
  // poll.
  if (followed_.size() >= kFollowedMax) followed_.clear();
  followed_.insert_or_assign(std::string(context.view()), name);
}

void Peers::hear(std::string_view owner) {
  std::vector<std::string> names;
  {
    const MutexLock lock(mutex_);
    if (owner.empty()) {
      for (const auto& [id, name] : followed_) names.push_back(name);
    } else if (const auto found = followed_.find(owner); found != followed_.end()) {
      names.push_back(found->second);
    }
  }
  for (const std::string& name : names) on_change_(name);
}

}  // namespace ctxvc
