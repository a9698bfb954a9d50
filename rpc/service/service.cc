#include "rpc/service/service.h"

namespace ctxvc {

namespace {

using UntypedCall = capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer>;

class Service final : public capnp::Capability::Server {
 public:
  Service(ServiceParts& parts, const Handlers& handlers, CallOrigin origin)
      : parts_(parts), handlers_(handlers), origin_(std::move(origin)) {}

  DispatchCallResult dispatchCall(uint64_t interface, uint16_t method, UntypedCall call) override {
    if (interface != capnp::typeId<wire::Store>()) return internalUnimplemented("Store", interface);
    return {handlers_.serve(parts_, method, call, origin_), false};
  }

 private:
  ServiceParts& parts_;
  const Handlers& handlers_;
  const CallOrigin origin_;
};

class OverloadedService final : public wire::Store::Server {
 public:
  DispatchCallResult dispatchCall(uint64_t, uint16_t, UntypedCall call) override {
    describe(Error(ErrorCode::kUnavailable, "the daemon has too many connections; try again later"),
             call.getResults().initAs<wire::Outcome<>>().initFailure());
    return {kj::READY_NOW, false};
  }
};

}  // namespace

capnp::Capability::Client make_service(ServiceParts& parts, const Handlers& handlers,
                                       CallOrigin origin) {
  return kj::heap<Service>(parts, handlers, std::move(origin));
}

capnp::Capability::Client make_overloaded_service() { return kj::heap<OverloadedService>(); }

}  // namespace ctxvc
