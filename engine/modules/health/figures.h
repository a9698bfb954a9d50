#pragma once

#include "engine/modules/health/settings.h"

namespace ctxvc::health {

// Every figure is a mean, kept as a sum and a count, so that contexts' figures add up to a
// prefix's.
struct Mean {
  double sum = 0;
  uint64_t count = 0;

  void add(double value) { *this += {value, 1}; }
  void add_if(bool holds) { add(holds ? 1 : 0); }
  void operator+=(const Mean& other) {
    sum += other.sum;
    count += other.count;
  }
  std::optional<double> value() const {
    return count == 0 ? std::nullopt : std::optional(sum / static_cast<double>(count));
  }
};

using Means = ByFigure<Mean>;

// A rate counts what callers did. The other figures, the "figures of state", are read from
// contexts' states.
constexpr bool is_rate(Figure figure) {
  return figure == kRed || figure == kConflicts || figure == kDensity;
}

inline void add_to(Means& total, const Means& more) {
  for (const Figure figure : kFigures) total.at(figure) += more.at(figure);
}

enum class Verdict : uint8_t { kUnknown, kGood, kOffAim, kAlert };

inline Verdict judge(Figure figure, const Means& means, const Settings& settings) {
  const std::optional<double> value = means.at(figure).value();
  if (!value) return Verdict::kUnknown;
  const auto is_past = [&](double bound) {
    return is_higher_better(figure) ? *value < bound : *value > bound;
  };
  const auto& [aim, alert] = settings.thresholds.at(figure);
  if (alert && is_past(*alert) && means.at(figure).count >= settings.count_min)
    return Verdict::kAlert;
  return is_past(aim) ? Verdict::kOffAim : Verdict::kGood;
}

// One context if `context` is set. Otherwise all those under `prefix`, which may be empty.
struct Scope {
  std::string_view context;
  std::string_view prefix;
};

struct Point {
  Time time;  // The start of its step.
  Means means;
};

}  // namespace ctxvc::health
