#include "rpc/daemon/tcp.h"

#include <kj/compat/tls.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>

#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "rpc/service/settings_file.h"

namespace ctxvc {
namespace {

// KJ accepts a key that doesn't match the certificate, and then fails every handshake.
bool key_matches(const TlsFiles& files) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> trial(SSL_CTX_new(TLS_method()),
                                                                SSL_CTX_free);
  return SSL_CTX_use_certificate_chain_file(trial.get(), files.certificate.c_str()) == 1 &&
         SSL_CTX_use_PrivateKey_file(trial.get(), files.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
         SSL_CTX_check_private_key(trial.get()) == 1;
}

}  // namespace

TcpAddress::TcpAddress(const std::string& text) : text_(text) {
  const size_t colon = text.rfind(':');
  host_ = ascii_lower(text.substr(0, colon));
  const std::string port = colon == std::string::npos ? "" : text.substr(colon + 1);
  if (host_.empty() || port.empty() || port.size() > 5 ||
      port.find_first_not_of("0123456789") != std::string::npos || std::stoi(port) > UINT16_MAX) {
    refuse("{} is not an address to listen at; write it like 127.0.0.1:7450", in_quotes(text));
  }
  const std::string name = host_.starts_with('[') ? host_.substr(1, host_.size() - 2) : host_;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(name.c_str(), port.c_str(), &hints, &found); error != 0) {
    refuse("can't find the address {}: {}", in_quotes(text), ::gai_strerror(error));
  }
  size_ = found->ai_addrlen;
  std::memcpy(&address_, found->ai_addr, size_);
  ::freeaddrinfo(found);
}

bool TcpAddress::is_loopback() const {
  if (address_.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address_).sin6_addr);
  }
  return ntohl(reinterpret_cast<const sockaddr_in&>(address_).sin_addr.s_addr) >> 24 ==
         IN_LOOPBACKNET;
}

kj::AutoCloseFd TcpAddress::listen() const {
  kj::AutoCloseFd socket(::socket(address_.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Accepted connections inherit these options. TCP_USER_TIMEOUT closes one whose peer reads
  // nothing for a minute.
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
  if (::bind(socket, reinterpret_cast<const sockaddr*>(&address_), size_) != 0 ||
      ::listen(socket, SOMAXCONN) != 0) {
    const char* reason = std::strerror(errno);
    fail(ErrorCode::kUnavailable, "can't listen at {}: {}; choose another port", text_, reason);
  }
  return socket;
}

unsigned port_of(int socket) {
  // The port is at the same place in both families' addresses.
  sockaddr_in6 address{};
  socklen_t size = sizeof(address);
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

kj::Own<kj::TlsContext> make_tls(const TlsFiles& files, ClientCheck check) {
  try {
    const kj::TlsKeypair keypair{kj::TlsPrivateKey(read_small_file(files.key).c_str()),
                                 kj::TlsCertificate(read_small_file(files.certificate).c_str())};
    if (!key_matches(files)) {
      refuse("the key {} is not the certificate's; give the one that {} was made with",
             in_quotes(files.key), in_quotes(files.certificate));
    }
    kj::TlsContext::Options options;
    options.useSystemTrustStore = false;
    options.defaultKeypair = keypair;
    std::optional<kj::TlsCertificate> authority;
    if (check == ClientCheck::kCertificate) {
      options.verifyClients = true;
      options.trustedCertificates = {&authority.emplace(read_small_file(files.client_ca).c_str()),
                                     1};
    }
    return kj::heap<kj::TlsContext>(kj::mv(options));
  } catch (const kj::Exception& error) {
    refuse("can't use the `tls` files: {}; each must be PEM, and the key must have no password",
           error.getDescription().cStr());
  }
}

}  // namespace ctxvc
