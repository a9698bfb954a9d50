#pragma once

#include <mutex>

// Clang's thread-safety analysis. `./dev lint` fails if code reads a member without the mutex that
// guards it, or calls a function without the mutex that it requires.
#ifdef __clang__
#define CTXVC_THREAD_ANNOTATION(x) __attribute__((x))
#else
#define CTXVC_THREAD_ANNOTATION(x)
#endif

#define GUARDED_BY(mutex) CTXVC_THREAD_ANNOTATION(guarded_by(mutex))
#define REQUIRES(...) CTXVC_THREAD_ANNOTATION(requires_capability(__VA_ARGS__))
#define ACQUIRED_BEFORE(...) CTXVC_THREAD_ANNOTATION(acquired_before(__VA_ARGS__))
#define NO_THREAD_SAFETY_ANALYSIS CTXVC_THREAD_ANNOTATION(no_thread_safety_analysis)

namespace ctxvc {

class CTXVC_THREAD_ANNOTATION(capability("mutex")) Mutex : public std::mutex {};

// Holds a mutex for its scope. A condition variable can wait with it.
class CTXVC_THREAD_ANNOTATION(scoped_lockable) MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) CTXVC_THREAD_ANNOTATION(acquire_capability(mutex))
      : unique_lock(mutex) {}
  ~MutexLock() CTXVC_THREAD_ANNOTATION(release_capability()) {}

  void lock() CTXVC_THREAD_ANNOTATION(acquire_capability()) { unique_lock::lock(); }
  void unlock() CTXVC_THREAD_ANNOTATION(release_capability()) { unique_lock::unlock(); }
};

}  // namespace ctxvc
