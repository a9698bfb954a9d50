#include "rpc/client/connection.h"

#include <capnp/rpc-twoparty.h>
#include <poll.h>

#include "rpc/wire/socket.h"
#include "rpc/wire/stream.h"

namespace ctxvc {
namespace {

capnp::ReaderOptions reply_limits() {
  capnp::ReaderOptions options;
  // The limit counts every read of a field, and the daemon bounds its pages itself.
  options.traversalLimitInWords = uint64_t{1} << 40;
  return options;
}

wire::Store::Client bootstrap(capnp::RpcSystem<capnp::rpc::twoparty::VatId>& rpc) {
  capnp::MallocMessageBuilder message(4);
  auto server = message.initRoot<capnp::rpc::twoparty::VatId>();
  server.setSide(capnp::rpc::twoparty::Side::SERVER);
  return rpc.bootstrap(server).castAs<wire::Store>();
}

}  // namespace

struct Connection::Session {
  Session(kj::UnixEventPort& events, kj::AutoCloseFd socket)
      : descriptor(socket.get()),
        stream(wire::open_stream(events, kj::mv(socket), wire::End::kClient)),
        network(*stream, capnp::rpc::twoparty::Side::CLIENT, reply_limits()),
        rpc(capnp::makeRpcClient(network)),
        store(bootstrap(rpc)) {}
  ~Session() noexcept {}  // NOLINT(modernize-use-equals-default): KJ's members may throw.

  bool hung_up() const {
    pollfd socket{.fd = descriptor, .events = POLLRDHUP};
    return ::poll(&socket, 1, 0) > 0;
  }

  int descriptor;
  kj::Own<kj::AsyncIoStream> stream;
  capnp::TwoPartyVatNetwork network;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
  wire::Store::Client store;
};

Connection::Connection(kj::AsyncIoContext& io, std::string path)
    : io_(io), path_(std::move(path)) {}

Connection::~Connection() = default;

wire::Store::Client& Connection::store() {
  // Detect a restart before sending. Afterwards, it would be unknown whether the request arrived.
  if (session_ && session_->hung_up()) session_.reset();
  if (!session_) session_ = std::make_unique<Session>(io_.unixEventPort, wire::connect_to(path_));
  return session_->store;
}

}  // namespace ctxvc
