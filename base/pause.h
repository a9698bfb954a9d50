#pragma once

#include <condition_variable>
#include <stop_token>

#include "base/time.h"

namespace ctxvc {

// Sleeps for `pause`, or until a stop is requested. Returns false if a stop was requested.
inline bool pause_unless_stopped(const std::stop_token& stop, Duration pause) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  return !std::condition_variable_any().wait_for(lock, stop, pause,
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace ctxvc
