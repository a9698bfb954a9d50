#pragma once

#include <deque>
#include <map>

#include "base/mutex.h"
#include "engine/modules/health/figures.h"
#include "engine/repository/history/journal.h"
#include "engine/repository/repository.h"

namespace ctxvc::health {

struct Alert {
  struct Breach {
    double value;
    double threshold;
    uint64_t count;
  };

  std::string id;
  Time time;
  Notice notice;
  std::string context;  // If empty, it is about `prefix`.
  std::string prefix;
  std::optional<Breach> breach;  // For a figure.
};

// The alerts that have begun since the start, in memory. Thread-safe.
class Alerts {
 public:
  // The same alert within this time of its last occurrence is one that goes on.
  static constexpr Duration kQuiet = std::chrono::minutes(15);
  static constexpr size_t kUntoldMax = 1024;

  struct Totals {
    std::map<Notice::Kind, uint64_t> begun;
    uint64_t undelivered = 0;
  };

  // Raises the alerts that a save wrote, but those that `ThresholdMonitor` raises itself.
  void notice(const ChangeNotice& change, Time now);

  // Gives it an id and lists it, unless it only goes on.
  void raise(Alert alert);
  // Those that have begun since the last call.
  std::vector<Alert> take_untold();
  // The latest under a prefix, newest first.
  std::vector<Alert> latest(std::string_view prefix, Time since, size_t count_max);
  // Those about the prefix itself that began after a time, oldest first.
  std::vector<Alert> about_prefix(std::string_view prefix, Time after);

  void count_undelivered(uint64_t count);
  Totals totals();

 private:
  void drop(std::string_view context);
  // After an erasure there, the keys that its replies relied on may hold what was forgotten.
  void forget_keys(std::string_view context);

  Mutex mutex_;
  std::map<size_t, Time> last_seen_
      GUARDED_BY(mutex_);  // By a hash of what makes two alerts the same.
  std::deque<Alert> latest_ GUARDED_BY(mutex_);
  std::vector<Alert> untold_ GUARDED_BY(mutex_);
  uint64_t ids_ GUARDED_BY(mutex_) = 0;
  Totals totals_ GUARDED_BY(mutex_);
};

// One sentence, with nothing of a user's in it.
std::string explanation_of(const Alert& alert);

}  // namespace ctxvc::health
