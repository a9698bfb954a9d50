// Shifts the wall clock by the seconds that the symbolic link $CLOCK_SHIFT names. A link is read
// with no descriptor and no allocation, so this is safe inside the allocator.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto status = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  const char* link = clock == CLOCK_REALTIME ? std::getenv("CLOCK_SHIFT") : nullptr;
  std::array<char, 32> seconds{};
  if (link != nullptr && ::readlink(link, seconds.data(), seconds.size() - 1) > 0) {
    time->tv_sec += std::strtoll(seconds.data(), nullptr, 10);
  }
  return status;
}
