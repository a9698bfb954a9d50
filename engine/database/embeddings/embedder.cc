#include "engine/database/embeddings/embedder.h"

#include <absl/cleanup/cleanup.h>

namespace ctxvc::embeddings {
namespace {

constexpr size_t kRoundTexts = 128;
constexpr size_t kRoundContextsMax = 1024;
// The next pass over the store finds a context that had no room here.
constexpr size_t kQueuedMax = 200'000;
constexpr Duration kTimeBetweenPasses = std::chrono::hours(1);

}  // namespace

void Embedder::notice(const ChangeNotice& change) {
  if (change.kind == ChangeNotice::Kind::kGrew || change.kind == ChangeNotice::Kind::kRewritten)
    queue(change.context);
}

void Embedder::queue(const ContextId& id) {
  const MutexLock lock(mutex_);
  if (queue_.size() < kQueuedMax && queued_.insert(id).second) queue_.push_back(id);
}

std::optional<ContextId> Embedder::take_next() {
  const MutexLock lock(mutex_);
  std::optional<ContextId> id;
  if (!queue_.empty()) {
    queued_.erase(id.emplace(queue_.front()));
    queue_.pop_front();
  } else if (!unchecked_.empty()) {
    id = unchecked_.back();
    unchecked_.pop_back();
  }
  in_hand_ += id ? 1 : 0;
  return id;
}

size_t Embedder::backlog() const {
  {
    const MutexLock lock(mutex_);
    if (listed_at_) return queue_.size() + unchecked_.size() + in_hand_;
  }
  return engine_.repository.names().count();
}

void Embedder::list_all_if_due() {
  const Time now = engine_.repository.clock().now();
  {
    const MutexLock lock(mutex_);
    if (listed_at_ && (!unchecked_.empty() || abs(now - *listed_at_) < kTimeBetweenPasses)) return;
  }
  const Names::List all = engine_.repository.names().in_stored_order("");
  const MutexLock lock(mutex_);
  for (const Names::Entry& each : all) unchecked_.push_back(each.id);
  listed_at_ = now;
}

void Embedder::step(const std::stop_token& stop) {
  list_all_if_due();
  while (!stop.stop_requested()) {
    const search::ModelId model = endpoint_.probe(stop);
    if (model == search::ModelId::kNone || engine_.repository.write_obstacle()) return;
    if (!work_one_round(model, stop)) return;
  }
}

bool Embedder::work_one_round(search::ModelId model, const std::stop_token& stop) {
  std::vector<ContextId> unfinished;
  const absl::Cleanup put_back = [&] {
    for (const ContextId& id : unfinished) queue(id);
    const MutexLock lock(mutex_);
    in_hand_ = 0;
  };
  std::set<std::string> texts;
  size_t taken = 0;
  for (; texts.size() < kRoundTexts && taken < kRoundContextsMax; ++taken) {
    const std::optional<ContextId> id = take_next();
    if (!id) break;
    unfinished.push_back(*id);
    Wanted wanted = step_in(*id, {.model = model, .texts_max = kRoundTexts - texts.size()}, {});
    if (wanted.is_done) unfinished.pop_back();
    texts.merge(wanted.texts);
  }
  if (unfinished.empty()) return taken == kRoundContextsMax;
  const Known known = endpoint_.embed_passages(texts, stop);
  for (size_t i = unfinished.size(); i-- > 0 && !known.empty();) {
    if (step_in(unfinished[i], {.model = model}, known).is_done)
      unfinished.erase(unfinished.begin() + static_cast<ptrdiff_t>(i));
  }
  engine_.repository.sync();
  return texts.size() >= kRoundTexts || texts.empty() || taken == kRoundContextsMax;
}

Wanted Embedder::step_in(const ContextId& id, const Step& step, const Known& known) {
  Wanted wanted{.is_done = true};
  try {
    engine_.repository.resuming([&] {
      // A view leaves the cache of contexts as it is.
      if (const View view = engine_.repository.view(id); !view || is_done(*view, step)) return;
      if (std::optional<Transaction> transaction = engine_.repository.open(id))
        wanted = take_step(engine_, *transaction, step, known);
    });
  } catch (const Error& error) {
    // Damage, or a policy that can't be read, must not hold up the other contexts.
    if (error.code() != ErrorCode::kDamaged && error.code() != ErrorCode::kInvalid) throw;
  }
  return wanted;
}

}  // namespace ctxvc::embeddings
