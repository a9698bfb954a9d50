#include "engine/modules/health/activity.h"

#include <algorithm>

#include "base/json_view.h"
#include "engine/prompt/render/prompt.h"
#include "engine/repository/catalog/names.h"
#include "engine/text/entities/finder.h"

namespace ctxvc::health {
namespace {

constexpr size_t kSamplesMax = 8;
constexpr size_t kSampleBytesMax = size_t{64} << 10;
constexpr Duration kSampleEvery = std::chrono::seconds(10);

// The step of the series for `now`, which is added if needed. If the clock has gone back, it is the
// newest step.
Means& step_in(std::vector<Point>& series, Time now) {
  const Time start = std::chrono::floor<Activity::Interval>(now);
  if (series.empty() || series.back().time < start) {
    std::erase_if(series, [&](const Point& it) { return it.time + Activity::kKept <= start; });
    series.push_back({start});
  }
  return series.back().means;
}

// Appends the words of a message, without its structural members.
void add_words(json::View value, std::string& words) {
  constexpr auto kFraming = std::to_array<std::string_view>(
      {"role", "type", "id", "tool_call_id", "tool_use_id", "image_url", "source"});
  if (value.is_string()) words.append(value.text()).push_back('\n');
  for (const json::View element : value.elements()) add_words(element, words);
  for (const json::Member& member : value.members()) {
    if (std::ranges::count(kFraming, member.key) == 0) add_words(member.value, words);
  }
}

}  // namespace

bool Activity::is_watched(std::string_view prefix) {
  const MutexLock lock(mutex_);
  return watched_.contains(prefix);
}

void Activity::configure(Settings settings) {
  settings_ = std::move(settings);
  const MutexLock lock(mutex_);
  for (const std::string& prefix : settings_.prefixes) watched_.try_emplace(prefix);
}

void Activity::untrack(std::list<Tracked>::iterator tracked) {
  points_ -= tracked->series.size();
  by_name_.erase(tracked->context.name);
  contexts_.erase(tracked);
}

Activity::Tracked& Activity::track(const ContextId& id, std::string_view name) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    contexts_.splice(contexts_.begin(), contexts_, found->second);
  } else {
    contexts_.push_front({{id, std::string(name)}});
    by_name_.emplace(contexts_.front().context.name, contexts_.begin());
  }
  while (contexts_.size() > kContextsMax || points_ > kPointsMax) {
    if (const Series& lost = contexts_.back().series; !lost.empty())
      lost_until_ = std::max<Time>(lost_until_, lost.back().time + Interval(1));
    untrack(std::prev(contexts_.end()));
  }
  return contexts_.front();
}

Means& Activity::step_of(Tracked& tracked, Time now) {
  points_ -= tracked.series.size();
  Means& means = step_in(tracked.series, now);
  points_ += tracked.series.size();
  return means;
}

void Activity::add(Tracked* tracked, std::string_view name, Figure figure, double value, Time now) {
  for (auto& [prefix, series] : watched_) {
    if (covers(prefix, name)) step_in(series, now).at(figure).add(value);
  }
  if (tracked == nullptr) return;
  step_of(*tracked, now).at(figure).add(value);
  if (tracked->waits_as == 0) tracked->waits_as = ++waits_;
}

void Activity::count(const ContextId& id, std::string_view name, Figure figure, double value,
                     Time now) {
  const MutexLock lock(mutex_);
  add(&track(id, name), name, figure, value, now);
}

void Activity::sample_prompt(const ContextId& id, std::string_view name,
                             const render::Prompt& prompt,
                             const std::function<entities::Lexicon()>& lexicon, Time now) {
  MutexLock lock(mutex_);
  if (samples_.size() >= kSamplesMax) return;
  Tracked& tracked = track(id, name);
  if (abs(now - tracked.sampled_at) < kSampleEvery) return;
  tracked.sampled_at = now;
  lock.unlock();

  std::vector texts = {prompt.text.substr(0, kSampleBytesMax)};
  size_t room = kSampleBytesMax - texts.front().size();
  const auto take = [&](const std::string& json) {
    if (json.empty() || json.size() > room) return;
    room -= json.size();
    texts.push_back(json);
  };
  take(prompt.system);
  std::ranges::for_each(prompt.messages, take);
  Sample sample{{id, std::string(name)}, std::move(texts), lexicon().patterns, now};
  lock.lock();
  samples_.push_back(std::move(sample));
}

void Activity::measure_prompts() {
  // Held throughout, so that on return every earlier sample is counted, even one that another
  // thread had taken.
  const MutexLock weighing(weighing_mutex_);
  std::vector<Sample> samples;
  {
    const MutexLock lock(mutex_);
    samples.swap(samples_);
  }
  for (Sample& sample : samples) {
    std::string words = std::move(sample.texts.front());
    for (size_t i = 1; i < sample.texts.size(); ++i) add_words(json::View(sample.texts[i]), words);
    if (words.empty()) continue;
    const double density = entities::entity_density(words, {sample.patterns});
    const MutexLock lock(mutex_);
    const auto found = by_name_.find(sample.context.name);
    const bool is_there = found != by_name_.end() && found->second->context.id == sample.context.id;
    add(is_there ? &*found->second : nullptr, sample.context.name, kDensity, density, sample.time);
  }
}

void Activity::note_state(Scope scope, const Means& means, Time now) {
  const MutexLock lock(mutex_);
  Means* step = nullptr;
  if (scope.context.empty()) {
    const auto found = watched_.find(scope.prefix);
    if (found != watched_.end()) step = &step_in(found->second, now);
  } else if (const auto found = by_name_.find(scope.context); found != by_name_.end()) {
    step = &step_of(*found->second, now);
  }
  for (const Figure figure : kFigures) {
    if (step != nullptr && !is_rate(figure)) step->at(figure) = means.at(figure);
  }
}

Activity::History Activity::history(Scope scope, Time since) {
  std::map<Time, Means> steps;
  const auto add_series = [&](const Series& series, bool with_state) {
    for (const auto& [time, means] : series) {
      if (time + Interval(1) <= since) continue;
      Means& sum = steps[time];
      for (const Figure figure : kFigures) {
        if (with_state || is_rate(figure)) sum.at(figure) += means.at(figure);
      }
    }
  };
  History history;
  if (!scope.context.empty()) {
    const MutexLock lock(mutex_);
    const auto found = by_name_.find(scope.context);
    if (found != by_name_.end()) add_series(found->second->series, true);
  } else if (is_watched(scope.prefix)) {
    const MutexLock lock(mutex_);
    const auto found = watched_.find(scope.prefix);
    add_series(found->second, true);
  } else {
    // Take the mutex once for each context, so that no turn waits for the whole scan.
    for (std::string from(scope.prefix);;) {
      const MutexLock lock(mutex_);
      history.lost_until = lost_until_;
      const auto each = by_name_.lower_bound(from);
      if (each == by_name_.end() || !each->first.starts_with(scope.prefix)) break;
      // Add only rates. Figures of state exist just for the contexts that happened to be measured,
      // which don't represent the prefix.
      if (covers(scope.prefix, each->first)) add_series(each->second->series, false);
      from.assign(each->first).push_back('\0');
    }
  }
  for (const auto& [time, means] : steps) history.points.push_back({time, means});
  return history;
}

std::vector<Activity::NamedContext> Activity::take_active(size_t count_max) {
  const MutexLock lock(mutex_);
  std::vector<Tracked*> waiting;
  for (Tracked& tracked : contexts_) {
    if (tracked.waits_as != 0) waiting.push_back(&tracked);
  }
  std::vector<Tracked*> first(std::min(count_max, waiting.size()));
  std::ranges::partial_sort_copy(waiting, first, {}, &Tracked::waits_as, &Tracked::waits_as);
  std::vector<NamedContext> taken;
  for (Tracked* tracked : first) {
    tracked->waits_as = 0;
    taken.push_back(tracked->context);
  }
  return taken;
}

void Activity::publish(const std::string& prefix, const Means& means) {
  const MutexLock lock(mutex_);
  published_[prefix] = means;
}

std::map<std::string, Means> Activity::published() {
  const MutexLock lock(mutex_);
  return published_;
}

void Activity::drop(std::string_view name) {
  const MutexLock lock(mutex_);
  if (const auto found = by_name_.find(name); found != by_name_.end()) untrack(found->second);
}

}  // namespace ctxvc::health
