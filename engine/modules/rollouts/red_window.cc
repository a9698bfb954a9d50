#include "engine/modules/rollouts/red_window.h"

#include <algorithm>
#include <vector>

namespace ctxvc::rollouts {
namespace {

constexpr int kSlices = 10;

Time start_of_last_fifth(const policy::Breaker& rules, Time now) { return now - rules.span / 5; }

bool is_too_many(const policy::Breaker& rules, uint64_t red, uint64_t green) {
  return 100.0 * static_cast<double>(red) > rules.red_percent * static_cast<double>(red + green);
}

}  // namespace

void RedWindow::Slice::add(const Slice& other) {
  green += other.green;
  red += other.red;
  for (const auto& [reader, count] : other.red_by_reader) red_by_reader[reader] += count;
}

uint64_t RedWindow::Slice::red_without_outliers(const policy::Breaker& rules) const {
  if (red_by_reader.size() < rules.min_contexts) return 0;
  std::vector<uint64_t> counts;
  counts.reserve(red_by_reader.size());
  for (const auto& [reader, count] : red_by_reader) counts.push_back(count);
  std::ranges::sort(counts, std::greater());
  uint64_t telling = red;
  for (size_t i = 0; i < rules.min_contexts; ++i)
    telling -= counts[i] - counts[rules.min_contexts - 1];
  return telling;
}

void RedWindow::drop_old(const policy::Breaker& rules, Time now) {
  while (!slices_.empty() && (slices_.size() > kSlices + 1 ||
                              slices_.front().start + rules.span / kSlices <= now - rules.span)) {
    slices_.pop_front();
  }
  if (slices_.empty()) over_since_.reset();
}

void RedWindow::add(const policy::Breaker& rules, const ContextId& reader, bool is_red, Time now) {
  drop_old(rules, now);
  if (slices_.empty() || slices_.back().start + rules.span / kSlices <= now)
    slices_.push_back({now});
  Slice& slice = slices_.back();
  ++(is_red ? slice.red : slice.green);
  if (!is_red) return;
  if (slice.red_by_reader.size() < policy::Breaker::kContextsMax ||
      slice.red_by_reader.contains(reader)) {
    ++slice.red_by_reader[reader];
  }
  last_red_ = now;
  if (!over_since_) over_since_ = now;
}

bool RedWindow::is_over(const policy::Breaker& rules, Time now) {
  drop_old(rules, now);
  if (!over_since_) return false;
  Slice recent;
  for (auto slice = slices_.rbegin(); slice != slices_.rend(); ++slice) {
    recent.add(*slice);
    if (slice->start <= start_of_last_fifth(rules, now) &&
        recent.green + recent.red >= rules.min_samples) {
      break;
    }
  }
  if (is_too_many(rules, recent.red_without_outliers(rules), recent.green)) return true;
  over_since_.reset();
  return false;
}

bool RedWindow::is_due(const policy::Breaker& rules, Time now) {
  if (!is_over(rules, now) || now - *over_since_ < rules.span ||
      last_red_ < start_of_last_fifth(rules, now)) {
    return false;
  }
  Slice all;
  for (const Slice& slice : slices_) all.add(slice);
  const uint64_t red = all.red_without_outliers(rules);
  return all.green + red >= rules.min_samples && is_too_many(rules, red, all.green);
}

std::set<ContextId> RedWindow::red_readers() const {
  std::set<ContextId> readers;
  for (const Slice& slice : slices_) {
    for (const auto& [reader, count] : slice.red_by_reader) readers.insert(reader);
  }
  return readers;
}

}  // namespace ctxvc::rollouts
