#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace ctxvc {

// A histogram of durations, with fixed buckets. Not thread-safe.
class Histogram {
 public:
  static constexpr std::array kBoundsSeconds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005,
                                                0.01,   0.025,   0.05,   0.1,   0.25,   0.5,
                                                1.0,    2.5,     10.0,   60.0};

  void observe(std::chrono::duration<double> time);

 private:
  friend class Exposition;

  std::array<uint64_t, kBoundsSeconds.size() + 1> counts_{};
  double sum_seconds_ = 0;
};

// A page in Prometheus's text format, 0.0.4. Start a family, and then give its samples:
//
//   page.gauge("ctxvc_pets", "Pets at home.").sample(2, R"(kind="cat")").sample(1,
//   R"(kind="dog")");
//
// Nothing is escaped: names, help and labels are the program's own words, never a caller's.
class Exposition {
 public:
  static constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

  Exposition& counter(std::string_view name, std::string_view help);
  Exposition& gauge(std::string_view name, std::string_view help);
  Exposition& histogram(std::string_view name, std::string_view help);

  Exposition& sample(double value, std::string_view labels = {});
  Exposition& sample(const Histogram& times, std::string_view labels = {});

  std::string take() { return std::move(text_); }

 private:
  Exposition& start(std::string_view type, std::string_view name, std::string_view help);
  void line(std::string_view suffix, std::string_view labels, double value);

  std::string family_;
  std::string text_;
};

}  // namespace ctxvc
