// Preloaded by `--sync-delay`, to make a fast disk sync like a cloud volume. Each sync first sleeps
// for the microseconds in $CTXVC_SYNC_DELAY.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

namespace {

int after_delay(long call, int file) {
  const char* delay = std::getenv("CTXVC_SYNC_DELAY");
  if (delay != nullptr) ::usleep(std::strtoul(delay, nullptr, 10));
  return static_cast<int>(::syscall(call, file));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int file) { return after_delay(SYS_fsync, file); }
extern "C" int fdatasync(int file) { return after_delay(SYS_fdatasync, file); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
