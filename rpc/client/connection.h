#pragma once

#include <kj/async-io.h>

#include <memory>
#include <string>

#include "schemas/ctxvc.capnp.h"

namespace ctxvc {

// A connection to one daemon, which reconnects as needed. `io` must outlive it.
class Connection {
 public:
  Connection(kj::AsyncIoContext& io, std::string path);
  ~Connection();

  std::string address() const { return "unix:" + path_; }
  // Connects if it hasn't, or if the daemon has gone since. Throws kUnavailable if it can't.
  wire::Store::Client& store();

 private:
  struct Session;

  kj::AsyncIoContext& io_;
  std::string path_;
  std::unique_ptr<Session> session_;
};

}  // namespace ctxvc
