#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "engine/modules/health/figures.h"
#include "engine/repository/objects/ids.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::render {
struct Prompt;
}

namespace ctxvc::health {

// The last day's figures in steps of five minutes, kept in memory: for the store, for each watched
// prefix, and for as many recently used contexts as the limits below allow. Thread-safe.
class Activity {
 public:
  using Interval = std::chrono::duration<int64_t, std::ratio<300>>;
  static constexpr Duration kKept = std::chrono::days(1);
  static constexpr size_t kContextsMax = 8192;
  static constexpr size_t kPointsMax = 65536;  // In all contexts' series together.

  struct NamedContext {
    ContextId id;
    std::string name;
  };
  struct History {
    std::vector<Point> points;  // Oldest first.
    Time lost_until;            // Some counts from before then may be missing.
  };

  // Call this before any other method.
  void configure(Settings settings);
  const Settings& settings() const { return settings_; }

  // Adds one observation to a figure that is a rate.
  void count(const ContextId& id, std::string_view name, Figure figure, double value, Time now);
  // Samples a prompt. `measure_prompts` later measures the samples' entity density, which is too
  // slow to do during a render.
  void sample_prompt(const ContextId& id, std::string_view name, const render::Prompt& prompt,
                     const std::function<entities::Lexicon()>& lexicon, Time now);
  void measure_prompts();
  // Records the figures that are read from state (see `is_rate`) in the trend. Does nothing for a
  // context whose rates are not being tracked.
  void note_state(Scope scope, const Means& means, Time now);

  History history(Scope scope, Time since);
  // Returns contexts that have had activity since this last returned them, longest waiting first.
  std::vector<NamedContext> take_active(size_t count_max);

  // Stores the latest figures of a watched prefix for `published`. The prefix "" is the whole
  // store.
  void publish(const std::string& prefix, const Means& means);
  std::map<std::string, Means> published();

  void drop(std::string_view name);

 private:
  using Series = std::vector<Point>;
  struct Tracked {
    NamedContext context;
    Series series;
    Time sampled_at;
    uint64_t waits_as = 0;  // Its place in the order of `take_active`, or zero.
  };
  struct Sample {
    NamedContext context;
    std::vector<std::string> texts;  // Plain text, and then messages as JSON.
    std::shared_ptr<const entities::Patterns> patterns;
    Time time;
  };

  bool is_watched(std::string_view prefix);
  Tracked& track(const ContextId& id, std::string_view name) REQUIRES(mutex_);
  void untrack(std::list<Tracked>::iterator tracked) REQUIRES(mutex_);
  void add(Tracked* tracked, std::string_view name, Figure figure, double value, Time now)
      REQUIRES(mutex_);
  Means& step_of(Tracked& tracked, Time now) REQUIRES(mutex_);

  Settings settings_;
  Mutex weighing_mutex_ ACQUIRED_BEFORE(mutex_);
  Mutex mutex_;
  std::map<std::string, Series, std::less<>> watched_ GUARDED_BY(mutex_) = {{"", {}}};
  std::map<std::string, Means> published_ GUARDED_BY(mutex_);
  std::list<Tracked> contexts_ GUARDED_BY(mutex_);  // Most recently used first.
  std::map<std::string_view, std::list<Tracked>::iterator> by_name_ GUARDED_BY(mutex_);
  size_t points_ GUARDED_BY(mutex_) = 0;
  uint64_t waits_ GUARDED_BY(mutex_) = 0;
  Time lost_until_ GUARDED_BY(mutex_);
  std::vector<Sample> samples_ GUARDED_BY(mutex_);
};

}  // namespace ctxvc::health
