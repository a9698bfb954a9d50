#include "rpc/daemon/listener.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <utility>

namespace ctxvc {
namespace {

constexpr auto kSurplusWaitMax = 2 * kj::SECONDS;

}  // namespace

Listener::Listener(kj::AsyncIoContext& io, kj::AutoCloseFd socket, Serve serve,
                   const Descriptors& bounds, Monitor::Connections& totals, const Logger& logger)
    : io_(io),
      socket_(kj::mv(socket)),
      observer_(io.unixEventPort, socket_, kj::UnixEventPort::FdObserver::OBSERVE_READ),
      serve_(kj::mv(serve)),
      bounds_(bounds),
      totals_(totals),
      logger_(logger),
      tasks_(*this) {
  ::fcntl(socket_, F_SETFL, O_NONBLOCK);
  tasks_.add(accept_forever());
}

// KJ's own accept loop ends at the first error, such as running out of descriptors.
kj::Promise<void> Listener::accept_forever() {
  while (true) {
    const int connection = ::accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
    if (connection >= 0) {
      take(kj::AutoCloseFd(connection));
    } else if (errno == EAGAIN) {
      return observer_.whenBecomesReadable().then([this] { return accept_forever(); });
    } else if (errno != EINTR && errno != ECONNABORTED) {
      warn_once("can't accept a connection; the limit on open files may be too low");
      return io_.provider->getTimer().afterDelay(50 * kj::MILLISECONDS).then([this] {
        return accept_forever();
      });
    }
  }
}

void Listener::take(kj::AutoCloseFd connection) {
  const bool is_surplus = connections_ >= bounds_.connections_max;
  if (is_surplus) {
    warn_once("turning away connections past max_connections");
    ++totals_.refused;
  }
  if (is_surplus && surplus_ >= bounds_.surplus_max) return;
  refusing_ = is_surplus;
  size_t& count = is_surplus ? surplus_ : connections_;
  ++count;
  ++totals_.open;
  auto over = kj::evalNow([&] { return serve_(kj::mv(connection), is_surplus); });
  if (is_surplus) over = over.exclusiveJoin(io_.provider->getTimer().afterDelay(kSurplusWaitMax));
  tasks_.add(over.attach(kj::defer([this, &count] {
    --count;
    --totals_.open;
  })));
}

void Listener::warn_once(std::string_view line) {
  if (!std::exchange(refusing_, true)) logger_.warn(line);
}

// The exception may quote what the peer sent, so it stays out of the log.
void Listener::taskFailed(kj::Exception&&) {
  logger_.write(Logger::Level::kDebug, "a connection ended with an error");
}

}  // namespace ctxvc
