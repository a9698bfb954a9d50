#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace ctxvc::cli {

// A bar on standard error, if that is a terminal and the job has turned out to be long.
class Progress {
 public:
  using Describe = std::function<std::string(uint64_t done)>;

  // `total` is zero if it is unknown. Without `describe`, it counts bytes.
  explicit Progress(uint64_t total, Describe describe = {});
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(uint64_t done);
  // Frees the line for other text.
  void clear();

 private:
  uint64_t total_;
  Describe describe_;
  std::chrono::steady_clock::time_point next_drawing_;
  bool drawn_ = false;
};

}  // namespace ctxvc::cli
