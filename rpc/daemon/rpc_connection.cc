#include "rpc/daemon/rpc_connection.h"

#include <capnp/rpc-twoparty.h>
#include <capnp/rpc.capnp.h>
#include <capnp/schema.h>
#include <capnp/serialize-async.h>
#include <capnp/serialize.h>

#include <algorithm>
#include <vector>

#include "base/limits.h"
#include "schemas/ctxvc.capnp.h"

namespace ctxvc {
namespace {

constexpr size_t kCallsMax = 32;
constexpr size_t kWatchesMax = 100;
constexpr size_t kPipelinedCallsMax = 64;
const uint16_t kWatchMethod =
    capnp::Schema::from<wire::Store>().getMethodByName("watch").getOrdinal();
// A smaller answer is sent without a time-out, unless others are queued behind it.
constexpr size_t kUntimedBytesMax = 64 * 1024;

using Segments = kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>>;

// Applies back-pressure: stops reading calls while too many answers have yet to be sent.
//
// Cap'n Proto's flow limit counts only requests, and a few bytes can ask for megabytes. Here a call
// counts from when it is read until its answer is written. Each connection may always have one
// call, and further ones come from a shared quota, so a stuck connection starves no other. Watches
// mostly wait, and are counted separately.
class PacedStream final : public capnp::MessageStream {
 public:
  PacedStream(RpcCommons& commons, kj::AsyncIoStream& stream) : commons_(commons), inner_(stream) {}
  ~PacedStream() noexcept { commons_.pipelined_calls -= pipelined(); }

  kj::Promise<kj::Maybe<capnp::MessageReaderAndFds>> tryReadMessage(
      kj::ArrayPtr<kj::AutoCloseFd> fds, capnp::ReaderOptions options,
      kj::ArrayPtr<capnp::word> scratch) override {
    if (!has_room()) {
      auto [answered, fulfiller] = kj::newPromiseAndFulfiller<void>();
      on_answer_ = kj::mv(fulfiller);
      return answered.then([=, this] { return tryReadMessage(fds, options, scratch); });
    }
    return inner_.tryReadMessage(fds, options, scratch)
        .then([this](kj::Maybe<capnp::MessageReaderAndFds> read) {
          KJ_IF_MAYBE (message, read) count(message->reader->getRoot<capnp::rpc::Message>());
          return read;
        });
  }

  kj::Promise<void> writeMessage(kj::ArrayPtr<const int> fds, Segments segments) override {
    auto written = inner_.writeMessage(fds, segments);
    const size_t bytes = capnp::computeSerializedSizeInWords(segments) * sizeof(capnp::word);
    if (bytes > kUntimedBytesMax || calls_.size() + watches_.size() > 1) {
      written = commons_.timer.timeoutAfter(commons_.patience * (1 + bytes / limits::kMiB),
                                            kj::mv(written));
    }
    capnp::SegmentArrayMessageReader reader(segments);
    const auto message = reader.getRoot<capnp::rpc::Message>();
    if (!message.isReturn()) return written;
    return written.then([this, id = message.getReturn().getAnswerId()] { mark_answered(id); });
  }

  kj::Promise<void> writeMessages(kj::ArrayPtr<Segments> messages) override {
    if (messages.size() == 0) return kj::READY_NOW;
    return writeMessage(nullptr, messages[0]).then([this, messages]() mutable {
      return writeMessages(messages.slice(1, messages.size()));
    });
  }

  kj::Maybe<int> getSendBufferSize() override { return inner_.getSendBufferSize(); }
  kj::Promise<void> end() override { return inner_.end(); }

 private:
  size_t pipelined() const { return calls_.empty() ? 0 : calls_.size() - 1; }

  bool has_room() const {
    return watches_.size() < kWatchesMax &&
           (calls_.empty() ||
            (calls_.size() < kCallsMax && commons_.pipelined_calls < kPipelinedCallsMax));
  }

  void count(capnp::rpc::Message::Reader message) {
    if (!message.isCall()) return;
    const auto call = message.getCall();
    if (call.getMethodId() == kWatchMethod) return watches_.push_back(call.getQuestionId());
    if (!calls_.empty()) ++commons_.pipelined_calls;
    calls_.push_back(call.getQuestionId());
  }

  void mark_answered(uint32_t question) {
    commons_.pipelined_calls -= pipelined();
    std::erase(calls_, question);
    std::erase(watches_, question);
    commons_.pipelined_calls += pipelined();
    if (on_answer_.get() != nullptr) on_answer_->fulfill();
  }

  RpcCommons& commons_;
  capnp::AsyncIoMessageStream inner_;
  std::vector<uint32_t> calls_;  // Question ids, as in `watches_`.
  std::vector<uint32_t> watches_;
  kj::Own<kj::PromiseFulfiller<void>> on_answer_;
};

struct Connection {
  Connection(RpcCommons& commons, kj::Own<kj::AsyncIoStream> socket,
             capnp::Capability::Client service)
      : stream(kj::mv(socket)),
        paced(commons, *stream),
        network(paced, capnp::rpc::twoparty::Side::SERVER, request_limits()),
        rpc(capnp::makeRpcServer(network, kj::mv(service))) {
    // Safe from deadlock, because the daemon never calls a client back.
    rpc.setFlowLimit(limits::kRequestBytesMax / sizeof(capnp::word));
  }

  // The limit counts each reading of a field, and a request is read about twice.
  static capnp::ReaderOptions request_limits() {
    capnp::ReaderOptions options;
    options.traversalLimitInWords = 4 * limits::kRequestBytesMax / sizeof(capnp::word);
    return options;
  }

  kj::Own<kj::AsyncIoStream> stream;
  PacedStream paced;
  capnp::TwoPartyVatNetwork network;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc;
};

}  // namespace

kj::Promise<void> serve_rpc(RpcCommons& commons, kj::Own<kj::AsyncIoStream> stream,
                            capnp::Capability::Client service) {
  auto connection = kj::heap<Connection>(commons, kj::mv(stream), kj::mv(service));
  auto closed = connection->network.onDisconnect();
  return closed.attach(kj::mv(connection));
}

}  // namespace ctxvc
