#pragma once

#include <capnp/capability.h>
#include <kj/timer.h>

#include "rpc/service/dispatcher.h"
#include "rpc/service/monitor.h"
#include "rpc/service/watchers.h"
#include "rpc/wire/operations.h"
#include "rpc/wire/text.h"

namespace ctxvc {

struct ServiceParts {
  Database& database;
  Dispatcher& dispatcher;
  Watchers& watchers;
  kj::Timer& timer;
  Monitor& monitor;
};

template <typename Result>
using Answer = typename wire::Outcome<Result>::Builder;

void describe(const Error& error, wire::Failure::Builder failure);

// The context that a request names. Empty if it has no such member.
template <typename Request>
std::string_view context_of(Request request) {
  if constexpr (requires { request.getFact().getContext(); }) {
    return wire::view(request.getFact().getContext());
  } else if constexpr (requires { request.getContext(); }) {
    return wire::view(request.getContext());
  } else {
    return {};
  }
}

// What the service knows of where its calls come from.
struct CallOrigin {
  TraceId trace;  // The calls are logged under it, if it is given.
  CallerId caller;
  // If given, each large answer is added to it, and whoever sends the answer takes it off again.
  std::shared_ptr<MemoryCharge> unsent_answers;
};

// One call of the protocol. Use it only on the event loop's thread. Cap'n Proto keeps a call alive
// until its promise resolves, even if the caller has gone, so a worker can read the request and
// build the answer in place.
struct Call {
  template <typename Request>
  typename Request::Reader request() {
    return context.getParams().getAs<Request>();
  }
  template <typename Result>
  Answer<Result> answer() {
    return context.getResults().getAs<wire::Outcome<Result>>();
  }

  // The lane in which this call waits, by the operation's `$order` in the schema.
  std::string_view lane(std::string_view context_name) const;
  // Has the dispatcher run the work, turns its error into the answer, and tells the monitor.
  // Rejects as overloaded if the memory budget has no room for the answer. Only that frees the
  // answer, since a message of Cap'n Proto never shrinks.
  kj::Promise<void> run(Dispatcher::Work work);

  ServiceParts& parts;
  const wire::Operation& operation;
  capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer> context;
  CallOrigin origin;
};

// The handler of each operation in the schema.
class Handlers {
 public:
  using Serve = std::function<kj::Promise<void>(Call)>;

  // The usual kind: `handler` reads the request, calls the database and writes the answer. It
  // blocks, may throw `Error`, and runs on a worker. If `is_quick` says that it will take about a
  // millisecond at most, it runs on the event loop, which saves waking a thread.
  template <typename Reader, typename Builder>
  void add(std::string_view name, void (*handler)(Database&, Reader, Builder),
           bool (*is_quick)(Database&, std::type_identity_t<Reader>) = nullptr) {
    using Request = typename Reader::Reads;
    CHECK(operation(name).method.getParamType() == capnp::Schema::from<Request>());
    add_async(name, [handler, is_quick](Call call) {
      Database& database = call.parts.database;
      const Reader request = call.request<Request>();
      const Builder answer = call.context.getResults().getAs<typename Builder::Builds>();
      if constexpr (requires { request.getTraceId(); }) {
        TraceId& trace = call.origin.trace;
        if (trace.empty()) trace = TraceId::from_text(wire::view(request.getTraceId()));
      }
      return call.run({call.lane(context_of(request)),
                       [=, &database] { handler(database, request, answer); },
                       [&] { return is_quick != nullptr && is_quick(database, request); }});
    });
  }
  // Adds a handler that waits for something, or needs more than the database. It runs on the loop.
  void add_async(std::string_view name, Serve serve);

  // Rejects as unimplemented if the method is of a later release, or of a module that the build
  // lacks.
  kj::Promise<void> serve(ServiceParts& parts, uint16_t method, decltype(Call::context) context,
                          CallOrigin origin) const;

 private:
  const wire::Operation& operation(std::string_view name) const;

  std::vector<wire::Operation> operations_ = wire::list_operations();
  std::vector<Serve> by_method_{operations_.size()};
};

}  // namespace ctxvc
