#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

// Calls to the HTTP services that an operator has configured.
namespace ctxvc::http_client {

struct Request {
  std::string url;  // http or https. Redirects are not followed.
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<std::string> json;  // The body of a POST. Without one, it is a GET.
  Duration timeout = std::chrono::seconds(10);
  size_t reply_bytes_max = size_t{1} << 20;
};

struct Reply {
  // Why no complete response arrived, or empty. It quotes nothing that was sent or received.
  std::string failure;
  int status = 0;
  std::string body;
  Duration retry_after{};
  bool is_late = false;  // The failure is that the time ran out.

  bool succeeded() const { return failure.empty() && status >= 200 && status < 300; }
  // Describes a request that did not succeed, for a log.
  std::string problem() const {
    return failure.empty() ? "it answered with status " + std::to_string(status) : failure;
  }
};

// Thread-safe.
class Client {
 public:
  // Receives one reply for each request, in the order of the requests. It may run on any thread,
  // even before `send` returns, and must neither block nor throw.
  using Done = std::function<void(std::vector<Reply>)>;

  // Fails the requests that are under way, and returns once their `Done` has run.
  virtual ~Client() = default;

  // Starts all the requests concurrently, and returns without waiting.
  virtual void send(std::vector<Request> requests, Done done) = 0;
};

}  // namespace ctxvc::http_client
