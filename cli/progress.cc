#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "cli/system.h"

namespace ctxvc::cli {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

Progress::Progress(uint64_t total, Describe describe)
    : total_(total),
      describe_(std::move(describe)),
      next_drawing_(::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"
                        ? steady_clock::now() + 300ms
                        : steady_clock::time_point::max()) {}

void Progress::update(uint64_t done) {
  constexpr uint64_t kWidth = 30;
  const auto now = steady_clock::now();
  if (now < next_drawing_) return;
  next_drawing_ = now + 100ms;
  std::string bar;
  if (total_ > 0) {
    const uint64_t percent = std::min<uint64_t>(100 * done / total_, 100);
    bar = fmt::format("[{:<{}}] {:3}% ", std::string(percent * kWidth / 100, '#'), kWidth, percent);
  }
  write_all(STDERR_FILENO,
            "\r" + bar +
                (describe_ ? describe_(done)
                           : fmt::format("{:.1f} MiB", static_cast<double>(done) / limits::kMiB)));
  drawn_ = true;
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace ctxvc::cli
