#include "rpc/daemon/network.h"

#include <kj/compat/tls.h>
#include <sys/socket.h>
#include <unistd.h>

#include <list>
#include <optional>

#include "rpc/daemon/listener.h"
#include "rpc/daemon/rpc_connection.h"
#include "rpc/daemon/tcp.h"
#include "rpc/http/mcp_transport.h"
#include "rpc/http/proxied.h"
#include "rpc/http/server.h"
#include "rpc/proxy/proxy.h"
#include "rpc/proxy/replay.h"
#include "rpc/service/handlers/handlers.h"
#include "rpc/service/service_module.h"
#include "rpc/wire/socket.h"
#include "rpc/wire/stream.h"

namespace ctxvc {
namespace {

constexpr auto kHandshakeWaitMax = 10 * kj::SECONDS;
// The limits of the listener that `ui` opens, which uses spare descriptors. A browser makes six
// connections.
constexpr Descriptors kPageBounds = {0, 18, 2};

// Tells HTTP from RPC by the first byte. For RPC that is zero: the first message's segment count
// minus one.
kj::Promise<bool> speaks_http(kj::UnixEventPort& events, int socket) {
  char first = 0;
  if (::recv(socket, &first, 1, MSG_PEEK | MSG_DONTWAIT) >= 0 || errno != EAGAIN) return first != 0;
  auto observer = kj::heap<kj::UnixEventPort::FdObserver>(
      events, socket, kj::UnixEventPort::FdObserver::OBSERVE_READ);
  auto readable = observer->whenBecomesReadable();
  return readable.attach(kj::mv(observer)).then([&events, socket] {
    return speaks_http(events, socket);
  });
}

}  // namespace

class Network::Listeners {
 public:
  Listeners(kj::AsyncIoContext& io, const Config& config, const Descriptors& bounds,
            const ServiceParts& parts, const Logger& logger)
      : io_(io),
        config_(config),
        bounds_(bounds),
        logger_(logger),
        parts_(parts),
        tickets_(parts.timer),
        upstream_(io.unixEventPort, parts.timer),
        handlers_(all_handlers()),
        service_(make_service(parts_, handlers_)),
        gateway_(service_, parts.database.memory_budget(),
                 [this](const CallerId& caller, const TraceId& trace) {
                   return make_service(parts_, handlers_, {trace, caller});
                 }),
        proxy_{config.providers, gateway_, parts.database.memory_budget(), upstream_,
               proxy::FailedCalls(parts.timer)},
        http_({parts.database, gateway_, parts.timer, parts.monitor, tickets_, parts.dispatcher,
               [this](http::Exchange& exchange) { return proxy::serve(proxy_, exchange); }},
              config.http_timeout.count() * kj::MICROSECONDS),
        rpc_{parts.timer, config.http_timeout.count() * kj::MICROSECONDS,
             parts.database.memory_budget()} {
    // Check the whole configuration before opening any listener.
    const auto http = config.http.empty() ? std::nullopt : std::optional(check_http());
    const auto rpc = config.rpc.empty() ? std::nullopt : std::optional(check_rpc());
    if (http) open_http(*http, bounds_);
    if (rpc) open_rpc(*rpc);
    listen(
        wire::listen_at(config.socket), bounds_, [this](kj::AutoCloseFd socket, bool is_surplus) {
          auto protocol = speaks_http(io_.unixEventPort, socket);
          return protocol.then([this, is_surplus, socket = kj::mv(socket)](
                                   bool is_http) mutable -> kj::Promise<void> {
            if (is_http)
              return serve_http(stream_of(kj::mv(socket)), local_rules_, local_shares_, is_surplus);
            return serve_rpc(rpc_, stream_of(kj::mv(socket)), store_for(is_surplus));
          });
        });
  }

  ~Listeners() noexcept { ::unlink(config_.socket.c_str()); }

 private:
  Handlers all_handlers() {
    Handlers all = handlers::core_handlers();
    for (const ServiceModule& each : service_modules()) each.add_handlers(all);
    handlers::add_ui(all, [this](std::string token) { return link_to_page(std::move(token)); });
    handlers::add_open_proxy(all, [this](std::string_view name, wire::ProxyAccess::Builder out) {
      const auto& [chosen, provider] = proxy::find_provider(config_.providers, name);
      provider.require_key();
      out.setBaseUrl(fmt::format("{}{}{}", origin(), http::kProxyPath, chosen));
      out.setProviderUrl(provider.url);
    });
    proxy::add_replay(all, config_.providers, upstream_);
    // MCP's tools call back into the service.
    all.add_async("mcp", [this](Call call) {
      return mcp::serve_relayed(service_, parts_.database.memory_budget(),
                                call.request<wire::McpRequest>(),
                                call.answer<wire::McpResponse>().initOk());
    });
    return all;
  }

  // Each listener has its own connection limit, so that strangers on TCP can't lock the operator
  // out.
  void listen(kj::AutoCloseFd socket, const Descriptors& bounds, Listener::Serve serve) {
    listeners_.emplace_back(io_, kj::mv(socket), kj::mv(serve), bounds,
                            parts_.monitor.connections(), logger_);
  }

  kj::Own<kj::AsyncIoStream> stream_of(kj::AutoCloseFd socket) {
    return wire::open_stream(io_.unixEventPort, kj::mv(socket), wire::End::kServer);
  }

  kj::Promise<kj::Own<kj::AsyncIoStream>> secured(kj::TlsContext* tls, kj::AutoCloseFd socket) {
    if (tls == nullptr) return stream_of(kj::mv(socket));
    return io_.provider->getTimer().timeoutAfter(kHandshakeWaitMax,
                                                 tls->wrapServer(stream_of(kj::mv(socket))));
  }

  kj::Promise<void> serve_http(kj::Own<kj::AsyncIoStream> stream, const http::ListenerRules& rules,
                               http::ConnectionShares& shares, bool is_surplus) {
    return is_surplus ? http_.turn_away(kj::mv(stream))
                      : http_.serve(kj::mv(stream), rules, shares);
  }

  MakeService store_for(bool is_surplus) {
    return [this, is_surplus](std::shared_ptr<MemoryCharge> unsent_answers) {
      if (is_surplus) return make_overloaded_service();
      return make_service(parts_, handlers_, {.unsent_answers = std::move(unsent_answers)});
    };
  }

  TcpAddress check_http() {
    TcpAddress address(config_.http);
    const bool has_tls = !config_.tls.certificate.empty();
    if (!address.is_loopback() && !has_tls) {
      refuse(
          "HTTP on {} would send tokens and contexts in the clear; listen on 127.0.0.1, or give "
          "`tls` a certificate and a key in the configuration",
          config_.http);
    }
    if (has_tls) http_tls_ = make_tls(config_.tls, ClientCheck::kNone);
    return address;
  }

  // Opens a listener on loopback, unless HTTP is served already.
  const std::string& origin() {
    if (origin_.empty())
      open_http(TcpAddress("127.0.0.1:0"), config_.providers.empty() ? kPageBounds : bounds_);
    return origin_;
  }

  std::string link_to_page(std::string token) {
    return fmt::format("{}/#ticket={}", origin(), tickets_.issue(std::move(token)));
  }

  // The host for a link. A browser can't visit a wildcard address, and with TLS the host must match
  // the certificate.
  std::string host_to_visit(const TcpAddress& address) const {
    if (http_tls_.get() != nullptr && !config_.hosts.empty()) return config_.hosts.front();
    return address.host() == "0.0.0.0" || address.host() == "[::]" ? "localhost" : address.host();
  }

  void open_http(const TcpAddress& address, const Descriptors& bounds) {
    const bool has_tls = http_tls_.get() != nullptr;
    tcp_rules_ = {.needs_token = true, .hosts = config_.hosts};
    tcp_shares_.emplace(bounds.connections_max);
    // With TLS, the certificate already ties the daemon to its names.
    if (!has_tls || !config_.hosts.empty()) {
      tcp_rules_.hosts.insert(tcp_rules_.hosts.end(),
                              {"localhost", "127.0.0.1", "[::1]", address.host()});
    }
    kj::AutoCloseFd socket = address.listen();
    const std::string_view scheme = has_tls ? "https" : "http";
    logger_.info(fmt::format("HTTP at {}://{}:{}", scheme, address.host(), port_of(socket)));
    origin_ = fmt::format("{}://{}:{}", scheme, host_to_visit(address), port_of(socket));
    listen(kj::mv(socket), bounds, [this](kj::AutoCloseFd connection, bool is_surplus) {
      return secured(http_tls_.get(), kj::mv(connection))
          .then([this, is_surplus](kj::Own<kj::AsyncIoStream> stream) {
            return serve_http(kj::mv(stream), tcp_rules_, *tcp_shares_, is_surplus);
          });
    });
  }

  // No byte reaches the RPC parser before the peer has shown a certificate that we trust.
  TcpAddress check_rpc() {
    if (config_.tls.certificate.empty() || config_.tls.client_ca.empty()) {
      refuse("RPC on TCP needs mutual TLS; give `tls` a certificate, a key and a client_ca");
    }
    rpc_tls_ = make_tls(config_.tls, ClientCheck::kCertificate);
    return TcpAddress(config_.rpc);
  }

  void open_rpc(const TcpAddress& address) {
    kj::AutoCloseFd socket = address.listen();
    logger_.info(fmt::format("RPC with mutual TLS at {}:{}", address.host(), port_of(socket)));
    listen(kj::mv(socket), bounds_, [this](kj::AutoCloseFd connection, bool is_surplus) {
      return secured(rpc_tls_.get(), kj::mv(connection))
          .then([this, is_surplus](kj::Own<kj::AsyncIoStream> stream) {
            return serve_rpc(rpc_, kj::mv(stream), store_for(is_surplus));
          });
    });
  }

  kj::AsyncIoContext& io_;
  const Config& config_;
  const Descriptors bounds_;
  const Logger& logger_;
  ServiceParts parts_;
  http::Tickets tickets_;
  proxy::Upstream upstream_;
  const Handlers handlers_;
  capnp::Capability::Client service_;
  gateway::Gateway gateway_;
  proxy::Proxy proxy_;
  http::Server http_;
  RpcCommons rpc_;
  http::ListenerRules local_rules_;
  http::ListenerRules tcp_rules_;
  http::ConnectionShares local_shares_{bounds_.connections_max};
  std::optional<http::ConnectionShares> tcp_shares_;
  std::string origin_;  // Empty until HTTP is served on TCP.
  kj::Own<kj::TlsContext> http_tls_;
  kj::Own<kj::TlsContext> rpc_tls_;
  std::list<Listener> listeners_;
};

Network::Network(kj::AsyncIoContext& io, const Config& config, const Descriptors& bounds,
                 const ServiceParts& parts, const Logger& logger)
    : listeners_(std::make_unique<Listeners>(io, config, bounds, parts, logger)) {}

Network::~Network() = default;

}  // namespace ctxvc
