#pragma once

#include <kj/async-io.h>
#include <kj/async-unix.h>
#include <kj/function.h>

#include "rpc/daemon/descriptors.h"
#include "rpc/service/logger.h"
#include "rpc/service/monitor.h"

namespace ctxvc {

// Accepts connections until it is destroyed. An error in one connection doesn't stop it.
class Listener final : private kj::TaskSet::ErrorHandler {
 public:
  // Serves one connection, and resolves when it ends. If `is_surplus`, the connection is over the
  // limit, and has only a short time in which to be told so.
  using Serve = kj::Function<kj::Promise<void>(kj::AutoCloseFd, bool is_surplus)>;

  // `socket` must already be listening.
  Listener(kj::AsyncIoContext& io, kj::AutoCloseFd socket, Serve serve, const Descriptors& bounds,
           Monitor::Connections& totals, const Logger& logger);

 private:
  kj::Promise<void> accept_forever();
  void take(kj::AutoCloseFd connection);
  void warn_once(std::string_view line);
  void taskFailed(kj::Exception&& exception) override;

  kj::AsyncIoContext& io_;
  kj::AutoCloseFd socket_;
  kj::UnixEventPort::FdObserver observer_;
  Serve serve_;
  const Descriptors bounds_;
  Monitor::Connections& totals_;
  const Logger& logger_;
  size_t connections_ = 0;
  size_t surplus_ = 0;
  bool refusing_ = false;  // So that a flood logs one line.
  kj::TaskSet tasks_;
};

}  // namespace ctxvc
