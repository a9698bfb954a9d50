#pragma once

#include <kj/io.h>
#include <kj/memory.h>
#include <sys/socket.h>

#include <string>

#include "rpc/daemon/config.h"

namespace kj {
class TlsContext;
}

namespace ctxvc {

class TcpAddress {
 public:
  // `HOST:PORT` or `[IPV6]:PORT`, where port 0 picks a free one. Throws kInvalid.
  explicit TcpAddress(const std::string& text);

  const std::string& host() const { return host_; }
  bool is_loopback() const;
  // Throws kUnavailable.
  kj::AutoCloseFd listen() const;

 private:
  std::string text_;
  std::string host_;
  sockaddr_storage address_{};
  socklen_t size_ = 0;
};

unsigned port_of(int socket);

enum class ClientCheck { kNone, kCertificate };

// Throws kInvalid if a file can't be read or used.
kj::Own<kj::TlsContext> make_tls(const TlsFiles& files, ClientCheck check);

}  // namespace ctxvc
