#pragma once

#include <capnp/dynamic.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/memory_budget.h"
#include "engine/repository/catalog/access_tokens.h"
#include "rpc/gateway/trace_id.h"
#include "rpc/gateway/worker_pool.h"
#include "rpc/wire/operations.h"

// The protocol in its JSON form, for HTTP and MCP. It makes the same calls as an RPC client, so
// the rules, errors and limits are the same, and a new method needs no code here.
namespace ctxvc::gateway {

using Request = capnp::Request<capnp::DynamicStruct, capnp::DynamicStruct>;
using Response = capnp::Response<capnp::DynamicStruct>;

// What the command prints for `--json`.
struct Answer {
  std::string json;
  bool conflict = false;
  std::optional<ErrorCode> failure;

  static Answer of(const Error& error);
  // One page, with its `next`.
  static Answer of(capnp::DynamicStruct::Reader outcome);
};

// Use it only on the event loop's thread. An empty `grant` means the operator, who has no limits.
class Gateway final : private kj::TaskSet::ErrorHandler {
 public:
  // Returns a capability for the store that counts its calls as this caller's, and logs them under
  // the trace id if that is not empty.
  using OpenStore = std::function<capnp::Capability::Client(const CallerId&, const TraceId&)>;

  // The budget must outlive the gateway. The operator's calls go to `store` unless they are traced.
  // Without `open_store`, all calls do.
  Gateway(capnp::Capability::Client store, MemoryBudget& budget, OpenStore open_store = {});

  const std::vector<wire::Operation>& operations() const { return operations_; }
  // Throws kNotFound, with a suggestion.
  const wire::Operation& operation(std::string_view name) const;
  const std::string& openapi();

  // A request from a JSON object, ready to send. Throws kInvalid or kDenied.
  Request prepare(const std::optional<Grant>& grant, const wire::Operation& operation,
                  std::string_view json, const TraceId& trace = {});

  // Prepares and sends a request. It joins all pages into one answer, unless the request has a
  // `page`. The promise never rejects. Large requests are parsed, and large answers printed, on
  // worker threads.
  kj::Promise<Answer> call(const std::optional<Grant>& grant, std::string_view name,
                           std::string_view json, const TraceId& trace = {});

 private:
  struct Call;
  Request new_request(const wire::Operation& operation, const CallerId& caller,
                      const TraceId& trace);
  kj::Promise<Answer> send(Call& call);
  kj::Promise<Answer> print(Call& call);
  void taskFailed(kj::Exception&&) override {}

  capnp::DynamicCapability::Client store_;
  MemoryBudget& budget_;
  OpenStore open_store_;
  std::vector<wire::Operation> operations_;
  std::string openapi_;
  kj::TaskSet calls_;  // Keeps each call alive until it ends, since a worker may be using it.
  WorkerPool workers_;
};

}  // namespace ctxvc::gateway
