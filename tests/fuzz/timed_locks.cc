// Linked into the TSan build. Clang 14's TSan doesn't see the call behind a timed mutex's
// `try_lock_for`, and would report each unlock that follows it. This one is made of calls it sees.

#include <pthread.h>
#include <sched.h>

#include <cerrno>
#include <ctime>
#include <tuple>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                       const timespec* deadline) noexcept {
  while (pthread_mutex_trylock(mutex) != 0) {
    timespec now{};
    clock_gettime(clock, &now);
    if (std::tie(now.tv_sec, now.tv_nsec) >= std::tie(deadline->tv_sec, deadline->tv_nsec)) {
      return ETIMEDOUT;
    }
    sched_yield();
  }
  return 0;
}
