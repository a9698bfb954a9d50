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
  struct Answering {
    kj::Function<void()> make;
    capnp::AnyPointer::Builder answer;
    MemoryCharge charge;
    bool fits = true;
  };
  auto answering = kj::heap<Answering>(Answering{kj::mv(work.run), context.getResults(),
                                                 MemoryCharge(parts.database.memory_budget())});
  // The answer is counted as soon as it exists, or a burst of calls could all make theirs first.
  work.run = [&it = *answering] {
    it.make();
    const size_t bytes = it.answer.targetSize().wordCount * sizeof(capnp::word);
    it.fits = it.charge.try_resize(bytes);
    if (it.fits) return;
    it.charge.force(bytes);
    throw Error(ErrorCode::kUnavailable, kMemoryBudgetIsFull);
  };
  // Discarded answers are freed only once the loop has started all the calls that have arrived.
  if (parts.database.memory_budget().is_overdrawn()) work.is_quick = [] { return false; };
  work.caller = origin.caller;
  return parts.dispatcher.dispatch(kj::mv(work))
      .then([call = *this, start, answering = kj::mv(answering)](
                const std::optional<Error>& error) mutable -> kj::Promise<void> {
        auto answer = call.answer<capnp::AnyPointer>();
        if (error && answering->fits) describe(*error, answer.initFailure());
        call.parts.monitor.record({call.operation.name,
                                   error ? std::optional(error->code()) : std::nullopt,
                                   answer.isConflict(), std::chrono::steady_clock::now() - start,
                                   std::move(call.origin.trace)});
        if (!answering->fits) return wire::no_room_for_answer();
        const auto& unsent = call.origin.unsent_answers;
        if (unsent && answering->charge.bytes() >= MemoryBudget::kUnitBytes)
          unsent->force(unsent->bytes() + answering->charge.bytes());
        return kj::READY_NOW;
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
                                  decltype(Call::context) context, CallOrigin origin) const {
  if (method < by_method_.size() && by_method_[method]) {
    return by_method_[method]({parts, operations_[method], context, std::move(origin)});
  }
  return KJ_EXCEPTION(UNIMPLEMENTED, "this daemon doesn't have that operation", method);
}

}  // namespace ctxvc
