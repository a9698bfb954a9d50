#pragma once

#include <capnp/capability.h>
#include <kj/async-io.h>
#include <kj/timer.h>

#include <functional>
#include <memory>

#include "base/memory_budget.h"

namespace ctxvc {

// What all RPC connections share.
struct RpcCommons {
  kj::Timer& timer;
  kj::Duration patience;  // The time-out for a large request or answer, plus as much per MiB.
  MemoryBudget& budget;
  size_t pipelined_calls = 0;  // Unanswered calls, not counting each connection's first.
};

// Makes a connection's service, which must add each large answer to the charge.
using MakeService = std::function<capnp::Capability::Client(std::shared_ptr<MemoryCharge>)>;

// Serves Cap'n Proto RPC until the peer goes. `commons` must outlive the promise.
kj::Promise<void> serve_rpc(RpcCommons& commons, kj::Own<kj::AsyncIoStream> stream,
                            const MakeService& make_service);

}  // namespace ctxvc
