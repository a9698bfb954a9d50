#pragma once

#include <capnp/capability.h>
#include <kj/async-io.h>
#include <kj/timer.h>

namespace ctxvc {

// What all RPC connections share.
struct RpcCommons {
  kj::Timer& timer;
  kj::Duration patience;       // The time-out for sending an answer, plus as much per MiB.
  size_t pipelined_calls = 0;  // Unanswered calls, not counting each connection's first.
};

// Serves `service` over Cap'n Proto RPC until the peer goes. `commons` must outlive the promise.
kj::Promise<void> serve_rpc(RpcCommons& commons, kj::Own<kj::AsyncIoStream> stream,
                            capnp::Capability::Client service);

}  // namespace ctxvc
