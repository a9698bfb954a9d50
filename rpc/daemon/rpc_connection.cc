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

// The input of one message. Cap'n Proto reads all of a message's segments with one call, which this
// delays until the memory budget has room for them.
class ChargedInput final : public kj::AsyncInputStream {
 public:
  ChargedInput(RpcCommons& commons, kj::AsyncInputStream& inner)
      : commons_(commons), inner_(inner), charge_(commons.budget) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t bytes_min, size_t bytes_max) override {
    if (bytes_min < MemoryBudget::kUnitBytes) return inner_.tryRead(buffer, bytes_min, bytes_max);
    return commons_.timer.timeoutAfter(commons_.patience, wait_for_room(bytes_min)).then([=, this] {
      return read_in_steps(static_cast<char*>(buffer), bytes_min, 0);
    });
  }

 private:
  kj::Promise<void> wait_for_room(size_t bytes) {
    if (charge_.try_resize(commons_.budget.cost_of_request(bytes))) return kj::READY_NOW;
    return commons_.timer.afterDelay(10 * kj::MILLISECONDS).then([=, this] {
      return wait_for_room(bytes);
    });
  }

  // Each mebibyte has its own time-out, so that a peer that stalls soon gives its room back.
  kj::Promise<size_t> read_in_steps(char* buffer, size_t bytes, size_t done) {
    const size_t step = std::min(bytes - done, limits::kMiB);
    return commons_.timer.timeoutAfter(commons_.patience, inner_.tryRead(buffer + done, step, step))
        .then([=, this](size_t got) -> kj::Promise<size_t> {
          if (got < step || done + got == bytes) return done + got;
          return read_in_steps(buffer, bytes, done + got);
        });
  }

  RpcCommons& commons_;
  kj::AsyncInputStream& inner_;
  MemoryCharge charge_;
};

// Applies back-pressure: stops reading calls while too many answers have yet to be sent.
//
// Cap'n Proto's flow limit counts only requests, and a few bytes can ask for megabytes. Here a call
// counts from when it is read until its answer is written. Each connection may always have one
// call, and further ones come from a shared quota, so a stuck connection starves no other. Watches
// mostly wait, and are counted separately.
class PacedStream final : public capnp::MessageStream {
 public:
  PacedStream(RpcCommons& commons, kj::AsyncIoStream& stream)
      : commons_(commons), stream_(stream), inner_(stream) {}
  ~PacedStream() noexcept { commons_.pipelined_calls -= pipelined(); }

  const std::shared_ptr<MemoryCharge>& unsent_answers() const { return unsent_answers_; }

  kj::Promise<kj::Maybe<capnp::MessageReaderAndFds>> tryReadMessage(
      kj::ArrayPtr<kj::AutoCloseFd> fds, capnp::ReaderOptions options,
      kj::ArrayPtr<capnp::word> scratch) override {
    if (!has_room()) {
      auto [answered, fulfiller] = kj::newPromiseAndFulfiller<void>();
      on_answer_ = kj::mv(fulfiller);
      return answered.then([=, this] { return tryReadMessage(fds, options, scratch); });
    }
    auto input = kj::heap<ChargedInput>(commons_, stream_);
    auto read = capnp::tryReadMessage(*input, options, scratch);
    return read.then(
        [this, input = kj::mv(input)](kj::Maybe<kj::Own<capnp::MessageReader>> found) mutable
        -> kj::Maybe<capnp::MessageReaderAndFds> {
          KJ_IF_MAYBE (message, found) {
            count((*message)->getRoot<capnp::rpc::Message>());
            return capnp::MessageReaderAndFds{message->attach(kj::mv(input)), nullptr};
          }
          return nullptr;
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
    return written.then(
        [this, id = message.getReturn().getAnswerId(), bytes] { mark_answered(id, bytes); });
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

  void mark_answered(uint32_t question, size_t bytes) {
    commons_.pipelined_calls -= pipelined();
    std::erase(calls_, question);
    std::erase(watches_, question);
    commons_.pipelined_calls += pipelined();
    // A message is a little larger than its answer, and a cancelled call's answer is never sent.
    const size_t unsent = calls_.empty() && watches_.empty() ? 0 : unsent_answers_->bytes();
    unsent_answers_->force(unsent - std::min(unsent, bytes));
    if (on_answer_.get() != nullptr) on_answer_->fulfill();
  }

  RpcCommons& commons_;
  kj::AsyncIoStream& stream_;
  capnp::AsyncIoMessageStream inner_;
  std::shared_ptr<MemoryCharge> unsent_answers_ = std::make_shared<MemoryCharge>(commons_.budget);
  std::vector<uint32_t> calls_;  // Question ids, as in `watches_`.
  std::vector<uint32_t> watches_;
  kj::Own<kj::PromiseFulfiller<void>> on_answer_;
};

struct Connection {
  Connection(RpcCommons& commons, kj::Own<kj::AsyncIoStream> socket,
             const MakeService& make_service)
      : stream(kj::mv(socket)),
        paced(commons, *stream),
        network(paced, capnp::rpc::twoparty::Side::SERVER, request_limits()),
        rpc(capnp::makeRpcServer(network, make_service(paced.unsent_answers()))) {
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
                            const MakeService& make_service) {
  auto connection = kj::heap<Connection>(commons, kj::mv(stream), make_service);
  auto closed = connection->network.onDisconnect();
  return closed.attach(kj::mv(connection));
}

}  // namespace ctxvc
