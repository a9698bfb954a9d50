#include "engine/prompt/search/indexer.h"

#include "engine/prompt/search/segmenter.h"

namespace ctxvc::search {
namespace {

using namespace std::chrono_literals;

// A context is due after this many writes, or once it has had none for this long.
constexpr uint64_t kWritesMax = 1024;
constexpr Duration kQuietTime = 5min;
// With more writes than this in one pause, only work that has waited for `kPatience` is done.
constexpr uint64_t kBusyWrites = 100;
constexpr Duration kPatience = 1min;
constexpr size_t kBacklogMax = 200'000;

}  // namespace

void Indexer::notice(const ChangeNotice& change) {
  if (change.kind == ChangeNotice::Kind::kDerived) return;
  ++recent_writes_;
  note(change.context, change.kind == ChangeNotice::Kind::kGrew ? 1 : kWritesMax);
}

void Indexer::hasten(const ContextId& id) { note(id, kWritesMax); }

void Indexer::note(const ContextId& id, uint64_t writes) {
  const Time now = repository_.clock().now();
  const MutexLock guard(mutex_);
  if (backlog_.size() >= kBacklogMax) return;
  Backlog& backlog = backlog_.try_emplace(id, Backlog{now}).first->second;
  backlog.last_write = now;
  backlog.writes += writes;
}

void Indexer::step(const std::stop_token& stop) {
  const Time now = repository_.clock().now();
  const bool is_busy = recent_writes_.exchange(0) > kBusyWrites;
  const auto is_due = [&](const Backlog& it) {
    return now - it.last_write >= kQuietTime ||
           (it.writes >= kWritesMax && (!is_busy || now - it.since >= kPatience));
  };
  work(is_due, [&] { return stop.stop_requested() || (!is_busy && recent_writes_ > kBusyWrites); });
}

void Indexer::finish(Duration time_max) {
  const auto deadline = std::chrono::steady_clock::now() + time_max;
  work([](const Backlog&) { return true; },
       [&] { return std::chrono::steady_clock::now() > deadline; });
}

void Indexer::store_all() {
  Analyser analyser;
  try {
    for (const Names::Entry& each : repository_.names().in_stored_order(""))
      store(each.id, analyser, [] { return false; });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable) throw;
  }
}

void Indexer::work(const std::function<bool(const Backlog&)>& is_due,
                   const std::function<bool()>& must_stop) {
  std::vector<std::pair<ContextId, uint64_t>> due;
  {
    const MutexLock guard(mutex_);
    for (const auto& [id, backlog] : backlog_) {
      if (is_due(backlog)) due.emplace_back(id, backlog.writes);
    }
  }
  if (due.empty() || repository_.write_obstacle()) return;
  Analyser analyser;
  for (const auto& [id, writes] : due) {
    store(id, analyser, must_stop);
    if (must_stop()) break;
    const MutexLock guard(mutex_);
    const auto found = backlog_.find(id);
    if (found == backlog_.end()) continue;
    found->second.since = found->second.last_write;
    if ((found->second.writes -= std::min(writes, found->second.writes)) == 0)
      backlog_.erase(found);
  }
  repository_.sync();
}

// Each segment is made from a view, and the lock is taken only to save it.
void Indexer::store(const ContextId& id, Analyser& analyser,
                    const std::function<bool()>& must_stop) {
  const auto save = [&](const Context& read, const Segment& segment,
                        const std::vector<derived::SegmentSpan>& needless) {
    std::optional<Transaction> transaction = repository_.open(id);
    if (!transaction || !(*transaction)->save_version().only_grew_since(read.save_version()))
      return false;
    for (const derived::SegmentSpan& span : needless) derived::erase_segment(**transaction, span);
    if (!segment.is_stored) derived::put_segment(**transaction, segment.span, segment.encode());
    transaction->save_derived();
    return true;
  };
  try {
    const View context = repository_.view(id);
    // A context that is arriving in a transfer has no branch until its last part.
    if (!context || context->find_ref(kMainBranch, Time()) == nullptr) return;
    Segmenter segmenter(*context, analyser);
    segmenter.merge_small_ones();
    for (bool goes_on = true; goes_on && !must_stop();) {
      const std::optional<Segment> segment = segmenter.next();
      if (!segment) return;
      const std::vector<derived::SegmentSpan> needless = segmenter.take_needless();
      if (segment->is_stored && needless.empty()) continue;
      repository_.resuming([&] { goes_on = save(*context, *segment, needless); });
    }
  } catch (const ConcurrentChange&) {
    // The rewrite that came between has been noted, by this daemon or another.
  } catch (const Error& error) {
    // Damage in one context must not keep the others from being indexed. `verify` reports it.
    if (error.code() != ErrorCode::kDamaged) throw;
  }
}

}  // namespace ctxvc::search
