#include "rpc/service/call.h"

#include <kj/debug.h>

#include "rpc/wire/error_code.h"

namespace ctxvc {

void describe(const Error& error, wire::Failure::Builder failure) {
  failure.setCode(wire::to_wire(error.code()));
  failure.setMessage(error.what());
}

std::string_view Call::lane(std::string_view context_name) const {
  if (operation.order == wire::Order::CLEANING) return "\xFF";  // Not UTF-8, so no context's name.
  return operation.order == wire::Order::CONTEXT ? context_name : "";
}

kj::Promise<void> Call::run(Dispatcher::Work work) {
  const auto start = std::chrono::steady_clock::now();
  return parts.dispatcher.dispatch(kj::mv(work))
      .then([call = *this, start](const std::optional<Error>& error) mutable {
        auto answer = call.answer<capnp::AnyPointer>();
        if (error) describe(*error, answer.initFailure());
        call.parts.monitor.record(
            {call.operation.name, error ? std::optional(error->code()) : std::nullopt,
             answer.isConflict(), std::chrono::steady_clock::now() - start, std::move(call.trace)});
      });
}

const wire::Operation& Handlers::operation(std::string_view name) const {
  const auto found = std::ranges::find(operations_, name, &wire::Operation::name);
  CHECK(found != operations_.end());
  return *found;
}

void Handlers::add_async(std::string_view name, Serve serve) {
  Serve& place = by_method_.at(operation(name).method.getOrdinal());
  CHECK(!place);
  place = std::move(serve);
}

kj::Promise<void> Handlers::serve(ServiceParts& parts, uint16_t method,
                                  decltype(Call::context) context, TraceId trace) const {
  if (method < by_method_.size() && by_method_[method]) {
    return by_method_[method]({parts, operations_[method], context, std::move(trace)});
  }
  return KJ_EXCEPTION(UNIMPLEMENTED, "this daemon doesn't have that operation", method);
}

}  // namespace ctxvc
