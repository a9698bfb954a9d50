#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace ctxvc {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time kNever = Time::max();
inline constexpr Duration kDurationMax = std::chrono::hours(24 * 365 * 1000);

// The source of time. It is injected, so that tests can advance it instead of sleeping.
// Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Time now() const override;
};

// Reads RFC 3339. A time without an offset is ambiguous, and is refused (kInvalid).
Time parse_time(std::string_view text);
// RFC 3339 in UTC, with as many fractional digits as are needed.
std::string format_time(Time time);

// Reads "500ms", "90s", "5m", "24h", "7d", "2w", "1.5h", "1h30m" and "0". Otherwise kInvalid.
Duration parse_duration(std::string_view text);
// Uses the largest unit that divides the duration exactly. `parse_duration` reads the result back.
std::string format_duration(Duration duration);

}  // namespace ctxvc
