#pragma once

#include <kj/async-unix.h>
#include <kj/timer.h>

#include <memory>
#include <optional>
#include <string>

#include "base/memory_budget.h"
#include "rpc/proxy/provider.h"

// HTTP calls to providers, whose answers are read as they come. libcurl runs on the event loop
// here, so a token reaches the caller without a hand-off between threads, and a thousand idle
// streams cost no time. Use all of it only on the loop's thread.
namespace ctxvc::proxy {

struct UpstreamRequest {
  std::string url;
  Headers headers;
  std::optional<std::string_view> body;  // Of a POST. It must outlive the transfer.
  Duration timeout;                      // The longest wait for any one piece of the answer.
};

// One request and its answer. Destroying it hangs up, unless the answer is complete. No promise
// rejects, and only one may be pending.
class Transfer {
 public:
  struct Failure {
    std::string why;  // It quotes nothing that was sent or received.
    bool is_late = false;
  };

  virtual ~Transfer() = default;

  // Resolves once the status and the headers have come, or the transfer has failed.
  virtual kj::Promise<void> head() = 0;
  // Zero until then.
  virtual int status() const = 0;
  virtual const Headers& headers() const = 0;
  // The next bytes of the body, or none at its end or after a failure. While they are not read,
  // the provider is made to wait.
  virtual kj::Promise<std::string> read() = 0;
  virtual const std::optional<Failure>& failure() const = 0;
};

// Reads the rest of the body into `body`, which counts against `charge`. Returns why it is not
// whole, if it is not.
kj::Promise<std::optional<Transfer::Failure>> read_whole(Transfer& transfer, std::string& body,
                                                         MemoryCharge& charge);
// Counts so many bytes of an answer against `charge`. Returns why they can't be held, if they
// can't.
std::optional<Transfer::Failure> hold_answer(size_t bytes, MemoryCharge& charge);

// It keeps connections open for later transfers, and must outlive them.
class Upstream {
 public:
  Upstream(kj::UnixEventPort& events, kj::Timer& timer);
  ~Upstream();

  // Throws kUnavailable if there is no file descriptor to spare. Once it has succeeded, `start`
  // never throws.
  void start_up();
  std::unique_ptr<Transfer> start(const UpstreamRequest& request);

 private:
  class Driver;
  class CurlTransfer;

  kj::UnixEventPort& events_;
  kj::Timer& timer_;
  std::unique_ptr<Driver> driver_;  // Null until the first transfer.
};

}  // namespace ctxvc::proxy
