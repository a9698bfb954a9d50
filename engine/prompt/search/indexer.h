#pragma once

#include <map>
#include <stop_token>

#include "base/mutex.h"
#include "engine/repository/repository.h"
#include "engine/text/words/analyser.h"

namespace ctxvc::search {

// Stores the segments of contexts that have changed, so that their indexes load quickly. A turn
// only notes its context here. Nothing is lost if the work is never done, since a query makes what
// is missing from the commits. Thread-safe.
class Indexer {
 public:
  // The repository must outlive it.
  explicit Indexer(Repository& repository) : repository_(repository) {}

  // It should be told of every change.
  void notice(const ChangeNotice& change);
  // Has the context stored at the next `step`, rather than once it has gone quiet.
  void hasten(const ContextId& id);

  // Does the work that is due. While writes are frequent, it leaves them the processor for a while.
  static constexpr Duration kPause = std::chrono::milliseconds(200);
  void step(const std::stop_token& stop);
  // Does all the work that has been noted, or as much as `time_max` allows.
  void finish(Duration time_max);
  // Stores what any context of the store lacks, unless writes are refused, as on a full disk.
  void store_all();

 private:
  struct Backlog {
    Time since;
    Time last_write;
    uint64_t writes = 0;
  };

  void note(const ContextId& id, uint64_t writes);
  void work(const std::function<bool(const Backlog&)>& is_due,
            const std::function<bool()>& must_stop);
  void store(const ContextId& id, Analyser& analyser, const std::function<bool()>& must_stop);

  Repository& repository_;
  Mutex mutex_;
  std::map<ContextId, Backlog> backlog_ GUARDED_BY(mutex_);
  std::atomic<uint64_t> recent_writes_ = 0;
};

}  // namespace ctxvc::search
