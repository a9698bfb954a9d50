// Debian's KJ is not instrumented, and builds its lock on a bare futex. So TSan can't see what
// orders a worker's writes before the event loop's reads. The linker sends KJ's calls through here,
// which tells TSan of the lock and so hides no race.

#include <kj/mutex.h>

using kj::_::Mutex;
using Timeout = kj::Maybe<kj::Duration>;
using Place = kj::LockSourceLocationArg;

void tsan_acquire(void* address) asm("__tsan_acquire");
void tsan_release(void* address) asm("__tsan_release");

bool real_lock(Mutex*, Mutex::Exclusivity, Timeout, Place) asm("__real_" CTXVC_KJ_LOCK);
bool seen_lock(Mutex*, Mutex::Exclusivity, Timeout, Place) asm("__wrap_" CTXVC_KJ_LOCK);
void real_unlock(Mutex*, Mutex::Exclusivity, void*) asm("__real_" CTXVC_KJ_UNLOCK);
void seen_unlock(Mutex*, Mutex::Exclusivity, void*) asm("__wrap_" CTXVC_KJ_UNLOCK);

bool seen_lock(Mutex* mutex, Mutex::Exclusivity mode, Timeout timeout, Place place) {
  const bool is_held = real_lock(mutex, mode, kj::mv(timeout), place);
  if (is_held) tsan_acquire(mutex);
  return is_held;
}

void seen_unlock(Mutex* mutex, Mutex::Exclusivity mode, void* waiter_to_skip) {
  tsan_release(mutex);
  real_unlock(mutex, mode, waiter_to_skip);
}
