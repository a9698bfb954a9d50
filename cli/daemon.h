#pragma once

#include <chrono>
#include <optional>
#include <string>

// Starting the daemon of the user's default store, and waiting for one that restarts.
namespace ctxvc::cli {

// Returns once a daemon listens at `socket_in(data_folder)`, having started one if need be. Safe
// to race with other processes. Throws kUnavailable, with the daemon's own words, if none starts.
void start_daemon(const std::string& data_folder);

// Paces the attempts to reach a daemon that has gone.
class RestartWait {
 public:
  explicit RestartWait(std::chrono::seconds limit) : limit_(limit) {}

  // Pauses before the next try. False, at once, when `limit` has passed since the first call.
  bool pause();

 private:
  std::chrono::seconds limit_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
};

}  // namespace ctxvc::cli
