#include "rpc/client/failover.h"

#include <capnp/dynamic.h>
#include <capnp/message.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>

#include "base/error.h"
#include "base/memory_budget.h"
#include "rpc/wire/operations.h"
#include "rpc/wire/text.h"

namespace ctxvc {
namespace {

using Context = capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer>;
using Outcome = wire::Outcome<capnp::AnyPointer>;
using Code = wire::Failure::Code;

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// Gives the request an id if it has none, and returns it.
std::string ensure_request_id(const wire::Member& member, capnp::DynamicStruct::Builder request) {
  auto holder = wire::holder_of(member, request);
  std::string id = wire::copy(holder.asReader().get(member.field).as<capnp::Text>());
  if (id.empty()) id = random_id();
  holder.set(member.field, wire::text(id));
  return id;
}

}  // namespace

// One call, which tries each daemon in turn.
class Failover::Call {
 public:
  Call(Failover& owner, capnp::InterfaceSchema::Method method, Context context)
      : owner_(owner), method_(method), context_(context), first_(owner.current_) {
    message_.getRoot<capnp::AnyPointer>().set(context.getParams());
    context.releaseParams();
    auto request = message_.getRoot<capnp::DynamicStruct>(method.getParamType());
    const wire::Operation operation(method);
    only_reads_ = operation.only_reads(request);
    if (!only_reads_ && operation.effect == wire::Effect::KEYED) {
      request_id_ = ensure_request_id(*operation.member("request_id"), request);
    }
    is_repeatable_ = operation.effect != wire::Effect::ONCE;
  }

  kj::Promise<void> attempt() {
    wire::Store::Client* store = nullptr;
    try {
      store = &owner_.daemons_[place()].store();
    } catch (const Error& error) {
      return move_on(Code::UNAVAILABLE, error.what());
    }
    const auto params = message_.getRoot<capnp::AnyPointer>().asReader();
    auto request = store->typelessRequest(capnp::typeId<wire::Store>(), method_.getOrdinal(),
                                          params.targetSize());
    request.set(params);
    return request.send().then(
        [this](capnp::Response<capnp::AnyPointer>&& response) { return take(response); },
        [this](kj::Exception&& exception) -> kj::Promise<void> {
          if (exception.getType() == kj::Exception::Type::OVERLOADED)
            return move_on(Code::OUTCOME_UNKNOWN, kMemoryBudgetIsFull);
          if (exception.getType() != kj::Exception::Type::DISCONNECTED) return kj::mv(exception);
          return move_on(Code::OUTCOME_UNKNOWN, "the daemon went away before it answered");
        });
  }

 private:
  size_t place() const { return (first_ + failures_) % owner_.daemons_.size(); }

  kj::Promise<void> take(capnp::AnyPointer::Reader response) {
    if (const auto outcome = response.getAs<Outcome>(); outcome.isFailure()) {
      const Code code = outcome.getFailure().getCode();
      if (code == Code::UNAVAILABLE || code == Code::OUTCOME_UNKNOWN) {
        return move_on(code, wire::copy(outcome.getFailure().getMessage()));
      }
    }
    context_.getResults(response.targetSize()).set(response);
    return kj::READY_NOW;
  }

  kj::Promise<void> move_on(Code code, const std::string& problem) {
    const size_t count = owner_.daemons_.size();
    // If several calls fail on the same daemon, only the first advances `current_`.
    if (owner_.current_ == place()) owner_.current_ = (place() + 1) % count;
    if (code == Code::OUTCOME_UNKNOWN && !only_reads_) doubt_ = problem;

    if (doubt_ && !is_repeatable_) {
      return give_up(Code::OUTCOME_UNKNOWN,
                     *doubt_ + "; this call takes no request id, so it was not sent again");
    }
    if (++failures_ < count) return attempt();
    if (doubt_) {
      return give_up(
          Code::OUTCOME_UNKNOWN,
          fmt::format("{}; the write may have happened, and repeating it {}is safe", *doubt_,
                      request_id_.empty() ? "" : "with the request id " + request_id_ + " "));
    }
    return give_up(
        Code::UNAVAILABLE,
        fmt::format("none of the {} daemons is available; the last: {}", count, problem));
  }

  kj::Promise<void> give_up(Code code, const std::string& message) {
    auto failure = context_.getResults().initAs<Outcome>().initFailure();
    failure.setCode(code);
    failure.setMessage(wire::text(message));
    return kj::READY_NOW;
  }

  Failover& owner_;
  capnp::InterfaceSchema::Method method_;
  Context context_;
  capnp::MallocMessageBuilder message_;
  bool only_reads_ = false;
  bool is_repeatable_ = false;
  std::string request_id_;
  size_t first_;
  size_t failures_ = 0;
  std::optional<std::string> doubt_;  // Set if an attempt may have taken effect: its error.
};

// A Cap'n Proto request is tied to the connection that made it, and doesn't expose its method. So
// requests are made on this local proxy, which learns the method and can send a copy to any daemon.
class Failover::Relay final : public capnp::Capability::Server {
 public:
  explicit Relay(Failover& owner) : owner_(owner) {}

  DispatchCallResult dispatchCall(uint64_t /*interface*/, uint16_t method,
                                  Context context) override {
    context.allowCancellation();
    auto call =
        kj::heap<Call>(owner_, capnp::Schema::from<wire::Store>().getMethods()[method], context);
    auto answered = call->attempt();
    return {answered.attach(kj::mv(call)), false};
  }

 private:
  Failover& owner_;
};

Failover::Failover(kj::AsyncIoContext& io, const std::vector<std::string>& paths)
    : relay_(capnp::Capability::Client(kj::heap<Relay>(*this)).castAs<wire::Store>()) {
  for (const std::string& path : paths) daemons_.emplace_back(io, path);
}

}  // namespace ctxvc
