#pragma once

#include <capnp/capability.h>
#include <kj/async-io.h>
#include <kj/timer.h>

namespace ctxvc {

// What all RPC connections share.
struct RpcCommons {
  kj::Timer& timer;
  kj::Duration patience;       // For a peer to take an answer, and again for each mebibyte of it.
  size_t pipelined_calls = 0;  // Unanswered, beyond the first of each connection.
};

// Serves `service` over Cap'n Proto RPC until the peer goes. `commons` must outlive the promise.
kj::Promise<void> serve_rpc(RpcCommons& commons, kj::Own<kj::AsyncIoStream> stream,
                            capnp::Capability::Client service);

}  // namespace ctxvc
