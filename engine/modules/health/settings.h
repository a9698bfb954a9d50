#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace ctxvc::health {

// The figures of health, which docs/health.md defines.
enum Figure : uint8_t { kRequired, kAge, kRed, kVerified, kConflicts, kSettled, kDensity };
inline constexpr std::array kFigures = {kRequired,  kAge,     kRed,    kVerified,
                                        kConflicts, kSettled, kDensity};

template <typename T>
using ByFigure = std::array<T, kFigures.size()>;

inline constexpr ByFigure<std::string_view> kFigureNames = {
    "required_share", "knowledge_age_seconds", "red_share",     "verified_share",
    "conflict_share", "settled_share",         "entity_density"};

constexpr bool is_higher_better(Figure figure) {
  return figure != kAge && figure != kRed && figure != kConflicts;
}

// A figure that equals `aim` or `alert` has not passed it.
struct Threshold {
  double aim = 0;
  std::optional<double> alert;
};

// schemas/config.example.yaml describes each setting.
struct Settings {
  ByFigure<Threshold> thresholds = {
      {{0.9995, 0.9995}, {1800}, {0.001, 0.001}, {0.85, 0.80}, {0.05, 0.05}, {1}, {0.15}}};
  uint64_t count_min = 20;
  Duration window = std::chrono::hours(1);
  Duration every = std::chrono::minutes(1);
  std::vector<std::string> prefixes;
};

struct WebhookSettings {
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  Duration timeout = std::chrono::seconds(10);
};

}  // namespace ctxvc::health
