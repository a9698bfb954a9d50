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
  std::string context;  // Empty if the alert is about `prefix`.
  std::string prefix;
  std::string certificate;       // The id of a case that is overdue.
  std::optional<Breach> breach;  // Set if a figure has passed its threshold.
};

// The alerts raised since the daemon started, in memory. Thread-safe.
class Alerts {
 public:
  // An alert that recurs within this time of its last occurrence is treated as ongoing, not new.
  static constexpr Duration kQuiet = std::chrono::minutes(15);
  static constexpr size_t kUntoldMax = 1024;

  struct Totals {
    std::map<Notice::Kind, uint64_t> begun;
    uint64_t undelivered = 0;
  };

  // Raises the alerts that a save wrote, except those that `ThresholdMonitor` raises itself.
  void notice(const ChangeNotice& change, Time now);

  // Gives the alert an id and records it, unless it repeats an ongoing one.
  void raise(Alert alert);
  // Returns the alerts raised since the last call.
  std::vector<Alert> take_untold();
  // The latest under a prefix, newest first.
  std::vector<Alert> latest(std::string_view prefix, Time since, size_t count_max);
  // The alerts about the prefix as a whole that began after a time, oldest first.
  std::vector<Alert> about_prefix(std::string_view prefix, Time after);

  void count_undelivered(uint64_t count);
  Totals totals();

 private:
  void drop(std::string_view context);
  // Clears the keys in the context's alerts about facts that replies relied on. After an erasure,
  // those keys may hold forgotten text.
  void forget_keys(std::string_view context);

  Mutex mutex_;
  std::map<size_t, Time> last_seen_
      GUARDED_BY(mutex_);  // Keyed by a hash of the fields that make two alerts the same.
  std::deque<Alert> latest_ GUARDED_BY(mutex_);
  std::vector<Alert> untold_ GUARDED_BY(mutex_);
  uint64_t ids_ GUARDED_BY(mutex_) = 0;
  Totals totals_ GUARDED_BY(mutex_);
};

// Explains the alert in one sentence, which holds no user's text.
std::string explanation_of(const Alert& alert);

}  // namespace ctxvc::health
